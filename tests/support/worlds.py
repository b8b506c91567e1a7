"""Simulated worlds with one take under way."""

from rigs import Rig, load_rig
from sim.world import Cue, World

LABORATORY = load_rig("laboratory")


def cued(trial, rig=LABORATORY, **cue):
    world = World(rig, 0)
    world.cue(Cue(trial=trial, since=-100, **cue))
    return world


def changed(rig, section, **values):
    data = rig.model_dump()
    return Rig.model_validate(data | {section: data[section] | values})
