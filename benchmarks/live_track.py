"""How closely the console's live track follows a simulated walker, and what it costs.

    python -m benchmarks.live_track [--walks 12] [--free-walks 3] [--seed 31]

Signals are delivered as the coordinator delivers them, and the track is drawn as often as the
console draws it. The error is the distance from the drawn walker to the real one at that moment,
while they walk. The age is how long before that moment the newest signal in the track was taken.
"""

import argparse
import time
from collections import defaultdict

import numpy as np
from threadpoolctl import threadpool_limits

from acquire.coordinator.walk_detection import joined
from operator_tui.doppler import TRACKING_PERIOD_S
from rigs import load_rig
from sim.world import World
from tests.support.takes import SimulatedTake
from xgait_proc.quality import LiveSpectra, Waterfall, live_tracker

ROOMS = ("laboratory", "home", "meeting-room")
FREE_WALK_S = 40.0


def follow(take: SimulatedTake) -> dict[str, float]:
    path = take.rig.paths.get(take.id.path)
    tracker = live_tracker(take.rig, path.start(take.id.repetition) if path else None)
    spectra, waterfall = LiveSpectra(take.rig), Waterfall()
    waiting = list(take.previews())[::-1]
    errors, ages, undrawn = [], [], 0
    spent = tracking = 0.0
    for now in np.arange(0.013, take.end, TRACKING_PERIOD_S):
        signals = defaultdict(list)
        while waiting and waiting[-1][0] <= now:
            _, device, signal = waiting.pop()
            signals[device].append(signal)
        began = time.process_time()
        for device, pieces in signals.items():
            for signal in joined(pieces):
                if frames := spectra.feed(device, signal):
                    waterfall.columns(frames)
                    tracker.feed(frames)
        fed = time.process_time()
        track = tracker.update()
        ended = time.process_time()
        spent += ended - began
        tracking += ended - fed
        if not take.scene.walk_start_s <= now <= take.scene.walk_end_s:
            continue
        if track is None:
            undrawn += 1
            continue
        # The picture stays on the screen until the next one.
        shown = now + ended - began + np.linspace(0, TRACKING_PERIOD_S, 3)
        drawn = track.position_at(shown[1])
        errors += np.hypot(*(take.scene.floor_track(shown) - drawn).T).tolist()
        ages.append(shown[-1] - track.times[-1])
    return {
        "error, m": np.median(errors) if errors else np.inf,
        "greatest age, s": max(ages, default=np.inf),
        "share not drawn": undrawn / (undrawn + len(ages)),
        "core, with waterfalls": spent / take.end,
        "core, fit alone": tracking / take.end,
    }


def report(name: str, rows: list[dict[str, float]]) -> None:
    print(f"{name}, {len(rows)} walks (median / worst)")
    for key in rows[0] if rows else ():
        values = [row[key] for row in rows]
        print(f"  {key:24}{np.median(values):.3f} / {np.max(values):.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walks", type=int, default=12, help="in each room")
    parser.add_argument("--free-walks", type=int, default=3, help="in each room")
    parser.add_argument("--seed", type=int, default=31)
    options = parser.parse_args()
    every = []
    with threadpool_limits(1):
        follow(SimulatedTake(World(load_rig(ROOMS[0]), 0), "user1-0-1", duration_s=5))  # compiles
        for room in ROOMS:
            world = World(load_rig(room), options.seed)
            paths = list(world.rig.paths)
            names = [f"user{n + 1}-{paths[n % len(paths)]}-1" for n in range(options.walks)]
            every += (rows := [follow(SimulatedTake(world, name)) for name in names])
            report(room, rows)
            names = [f"user{n + 1}-0-1" for n in range(options.free_walks)]
            takes = (SimulatedTake(world, name, duration_s=FREE_WALK_S) for name in names)
            report(f"{room}, no marker", [follow(take) for take in takes])
    report("all rooms", every)


if __name__ == "__main__":
    main()
