"""Makes the population that the default gait model starts from, out of simulated people alone.

    python -m benchmarks.gait_population [--people 400] [--out FILE] [--descriptors FILE.npy]

It takes about two minutes on one core. Run it again after changing the `gait-cycle` input.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.point_echoes import point_spectra
from benchmarks.styled_walkers import styled_cycle
from rigs import Rig, load_rig
from sim.seeds import generator
from sim.walker.mocap.cycle import GaitCycle
from sim.walker.mocap.walk import RecordedWalk, recorded_person
from sim.walker.person import SimulatedPerson, draw_person
from xgait_cli.progress import progress_bar
from xgait_proc.learning.inputs.gait_cycle.descriptor import describe_walk
from xgait_proc.learning.inputs.source import FOOT_RATE
from xgait_proc.learning.inputs.spec import GAIT_CYCLE, Parts
from xgait_proc.learning.models.gait.population import POPULATION_FILE, Population
from xgait_proc.method import DEFAULT
from xgait_proc.trackers import make_tracker

SEED = 7
FIRST_USER = 1000
"""No benchmark meets these people."""
WALKS = 5
ROOMS = ("laboratory", "laboratory", "laboratory", "home", "meeting-room")
START_UP_SHARES = (0.5, 1.0)
METHOD = DEFAULT.with_spectrograms(max_rate=FOOT_RATE)


def quick_descriptor(
    cycle: GaitCycle, person: SimulatedPerson, rig: Rig, path: int, rng: np.random.Generator
) -> Parts:
    """Walk a path in either direction before unsynchronised links, track it and describe it."""
    route = rig.paths[path].route(int(rng.integers(1, 3)))
    person = replace(person, start_up_s=person.start_up_s * rng.uniform(*START_UP_SHARES))
    walk = RecordedWalk(cycle, recorded_person(person, cycle), route, 0.4, rng)
    spectra = point_spectra(walk.joints, walk.end_s + 0.3, list(rig.links()), METHOD, rng)
    tracker = make_tracker(spectra, route[0], METHOD)
    shifts = tracker.align(np.zeros(len(spectra), bool)).shifts
    aligned = [each.shifted(shift) for each, shift in zip(spectra, shifts, strict=True)]
    return describe_walk(aligned, tracker.track(range(len(spectra))), METHOD)


def walks_of(user: int, rig: Rig) -> list[np.ndarray]:
    """Return one person's descriptors, each from another path."""
    descriptors = []
    for take, path in enumerate(generator("paths", user).permutation(list(rig.paths))[:WALKS]):
        person = draw_person(SEED, user, None, str(take))
        cycle = styled_cycle(person, user, take)
        parts = quick_descriptor(cycle, person, rig, int(path), generator("signals", user, take))
        descriptors.append(parts[GAIT_CYCLE][0, 0])
    return descriptors


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=400)
    parser.add_argument("--out", type=Path, default=POPULATION_FILE)
    parser.add_argument("--descriptors", type=Path, help="also keep every walk's descriptor here")
    arguments = parser.parse_args()
    np.empty(30 << 20, np.uint8)  # Freeing one large block teaches glibc to keep its heap.
    rigs = [load_rig(room) for room in ROOMS]
    people = []
    with progress_bar("People") as progress:
        for number in range(arguments.people):
            people.append(walks_of(FIRST_USER + number, rigs[number % len(rigs)]))
            progress(number + 1, arguments.people)
    if arguments.descriptors:
        np.save(arguments.descriptors, people)
    Population.fit(np.array(people)).save(arguments.out)
