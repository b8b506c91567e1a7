from dataclasses import replace

import numpy as np
import pytest

from benchmarks.gait_population import METHOD
from benchmarks.point_echoes import point_spectra
from rigs import load_rig
from sim.walker.body import place_joints
from sim.walker.person import draw_person
from sim.walker.stride import Walk
from xgait_proc.learning.inputs.gait_cycle import torso
from xgait_proc.learning.inputs.gait_cycle.descriptor import BLOCKS, describe_walk
from xgait_proc.learning.models.gait.population import bundled_population
from xgait_proc.trackers import make_tracker

LABORATORY = load_rig("laboratory")
PERSON = draw_person(0, 1, None, "a")


def observed(path, person=PERSON):
    rng = np.random.default_rng(path)
    route = LABORATORY.paths[path].route(1)
    walk = Walk(person, route, 0.4, rng)

    def joints(times):
        return place_joints(person, walk.posture(times))

    spectra = point_spectra(joints, walk.end_s, list(LABORATORY.links()), METHOD, rng)
    tracker = make_tracker(spectra, route[0], METHOD)
    shifts = tracker.align(np.zeros(6, bool)).shifts
    aligned = [each.shifted(shift) for each, shift in zip(spectra, shifts, strict=True)]
    return aligned, tracker.track(range(6))


def blocks(spectra, track):
    values = describe_walk(spectra, track, METHOD)["gait-cycle"][0, 0]
    return dict(zip(BLOCKS, np.split(values, np.cumsum(list(BLOCKS.values()))), strict=False))


@pytest.mark.parametrize("path", [1, 3, 7])
def test_the_pace_and_the_surge_are_the_walkers_on_any_path(path):
    found = blocks(*observed(path))
    cadence = 2 / PERSON.cycle_s(PERSON.speed)
    assert np.exp(found["pace"][:2]) == pytest.approx([PERSON.speed, cadence], rel=0.05)
    real, imaginary = np.split(found["torso"], 2)
    surge = np.hypot(real, imaginary)[torso.TERMS.index((torso.FORWARDS, 1))]
    assert surge == pytest.approx(2 * np.pi * cadence * PERSON.surge_m / PERSON.speed, rel=0.3)


def test_a_links_gain_leaves_no_mark():
    spectra, track = observed(1)
    louder = [replace(each, power=each.power * 10.0**n) for n, each in enumerate(spectra)]
    for name, values in blocks(louder, track).items():
        assert values == pytest.approx(blocks(spectra, track)[name], abs=1e-3), name


def test_the_mean_cadence_survives_a_track_of_the_wrong_speed():
    spectra, track = observed(3)
    wrong = blocks(spectra, replace(track, velocities=1.7 * track.velocities))
    cadence = 2 / PERSON.cycle_s(PERSON.speed)
    assert np.exp(wrong["track-free pace"][0]) == pytest.approx(cadence, rel=0.06)


def test_windows_are_finite_and_the_population_is_of_this_descriptor():
    parts = describe_walk(*observed(4), METHOD, windows=6)
    assert parts["gait-cycle"].shape == (6, 1, len(bundled_population().spread))
    assert all(np.isfinite(part).all() for part in parts.values())
