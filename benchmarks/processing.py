"""The figures of tracking in docs/reference/benchmarks.md, beside the peers.

    python benchmarks/processing.py RECORDINGS [--peer SCRIPT] [--only PART]

RECORDINGS holds `witraj/`, `wivelo/` and `six-links/`. SCRIPT is an outside tracker, run as
`python SCRIPT SESSION TRACKS`; without one the peer is `--method paper`. csiread, librosa and
tftb are compared if they are installed. PART is accuracy, markers, pairs, lengths,
wander, ablation, speed or study.
"""

import argparse
import tempfile
from pathlib import Path

import processing_accuracy
import processing_speed
import tracking_accuracy
from threadpoolctl import threadpool_limits

from rigs import load_rig
from sessions.plan import Plan
from sim.offline import simulate_session

SEED = 2027
"""No default was chosen on these people or rooms."""
PARTS = ("accuracy", "markers", "pairs", "lengths", "wander", "ablation", "speed", "study")
USERS = {"laboratory": 3, "home": 5, "meeting-room": 5}


def simulate_rooms(work: Path) -> dict[str, Path]:
    for room, users in USERS.items():
        rig = load_rig(room)
        plan = Plan(users=tuple(range(1, users + 1)), paths=tuple(rig.paths), repetitions=2)
        simulate_session(rig, plan, work / room, seed=SEED, clocks=False, jobs=1)
    return {room: work / room for room in USERS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--peer", type=Path)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--keep", type=Path, help="keep the simulated sessions here for reuse")
    options = parser.parse_args()
    real = {name: options.recordings / name for name in ("witraj", "wivelo", "six-links")}
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        work = options.keep or Path(scratch)
        rooms = (
            {} if options.only in ("lengths", "wander", "speed", "study") else simulate_rooms(work)
        )
        if options.only in (None, "accuracy"):
            processing_accuracy.accuracy(real | rooms, options.peer, work)
            processing_accuracy.robustness(rooms, SEED)
            processing_accuracy.real_alignment(real["witraj"])
        if options.only in (None, "markers"):
            tracking_accuracy.markers(real | rooms, Path(scratch))
        if options.only in (None, "pairs"):
            tracking_accuracy.pairs(real["witraj"], rooms["laboratory"])
        if options.only in (None, "lengths"):
            tracking_accuracy.lengths(real["wivelo"], work, SEED)
        if options.only in (None, "wander"):
            tracking_accuracy.wander(work, SEED)
        if options.only in (None, "ablation"):
            processing_accuracy.ablation(real | rooms)
        if options.only in (None, "speed"):
            processing_speed.speed(real["six-links"], options.peer, Path(scratch))
        if options.only in (None, "study"):
            processing_speed.study(real["six-links"], Path(scratch))


if __name__ == "__main__":
    main()
