"""The console on the simulated rig, in real time: `python -m benchmarks.console keys|hands-free`.

keys        The real command on a pseudo-terminal: key press to the bytes that answer it, in a new
            session and in one that holds 540 trials, at two sizes.
hands-free  Walks in the three bundled rooms, scored against the simulated walker.
"""

import argparse
import asyncio
import random
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from acquire.coordinator.events import TakeAnnounced, TakeJudged
from operator_tui.connection import Launch
from rigs import load_rig
from sessions.plan import Plan, load_plan, schedule
from sessions.session import open_session
from sessions.storage.writer import SessionWriter, read_info
from sim.world import Cue, World
from tests.support.terminal import Terminal
from xgait_cli.console import build_console

PLAN = "users: [1, 2, 3, 4, 5, 6, 7]\npaths: [1, 2, 3, 4, 5, 6, 7, 8, 9]\nrepetitions: 10\n"
# Escape as terminals with the kitty protocol send it. Elsewhere it is one byte that could begin any
# other key, and Textual waits 100 ms to see.
ESCAPE, LONE_ESCAPE, DOWN = "\x1b[27u", "\x1b", "\x1b[B"
BACK = "Next user"
# Each key, with what it must make appear.
TOUR = [
    ("t", "PRACTICE"),
    ("t", "SIMULATED  [━─]"),
    ("p", "Paused"),
    ("p", "Space (starts|records)"),
    ("?", "Abandon"),
    (ESCAPE, BACK),
    ("v", "Review:"),
    ("f", r"Review: \d+ failed"),
    ("f", r"Review: \d+ takes"),
    (ESCAPE, BACK),
    ("j", "Jump to"),
    (DOWN, r"(pending|done|failed) +user"),
    (ESCAPE, BACK),
    ("n", "Note on"),
    ("z", "z  "),
    (ESCAPE, BACK),
]


def spread(values: list[float], scale: float = 1e3, unit: str = "ms") -> str:
    median, p95, most = np.percentile(values, [50, 95, 100]) * scale
    return f"n={len(values):<4} median {median:6.2f}  p95 {p95:6.2f}  max {most:6.2f} {unit}"


def operate(plan: Path, out: Path, size: tuple[int, int], trials: int, verbose: bool) -> None:
    times, draw = defaultdict(list), random.Random(0)
    command = ("console", "laboratory", "--plan", plan, "--out", out, "--sim")
    with Terminal(*command, size=size) as terminal:
        ready, _ = terminal.sees("Space starts")

        def press(key: str, answer: str) -> None:
            time.sleep(draw.uniform(0.2, 0.4))
            terminal.press(key)
            times[repr(key), answer].append(terminal.sees(answer)[0])

        verdicts, outcomes = [], Counter()
        for _ in range(trials):
            press(" ", "Arming")
            terminal.sees("Walk seen")
            time.sleep(6.5)
            press(" ", "Checking")
            # The track is drawn in the box that this title heads.
            seconds, title = terminal.sees(r"─ [✓✗] user")
            verdicts.append(seconds)
            outcomes[title[2]] += 1
            for key, answer in TOUR:
                press(key, answer)
        press("?", "Abandon")
        terminal.press(LONE_ESCAPE)
        lone_escape, _ = terminal.sees(BACK)
        terminal.press("q")
        terminal.sees("trials are recorded")
    print(f"  ready after {ready:.1f} s; {outcomes['✓']} of {trials} takes passed")
    print(f"  {'every key':26} {spread([time for each in times.values() for time in each])}")
    print(f"  {'space bar':26} {spread(times[repr(' '), 'Arming'] + times[repr(' '), 'Checking'])}")
    print(f"  {'stop to verdict and track':26} {spread(verdicts, 1, 's')}", flush=True)
    print(f"  {'escape as a lone byte':26} {lone_escape * 1e3:.0f} ms", flush=True)
    for (key, answer), values in times.items() if verbose else ():
        print(f"    {key:9}{answer:22} {spread(values)}")


def fill(source: Path, plan_file: Path, out: Path, count: int) -> None:
    """A session whose first trials are copies of one that was really recorded."""
    rig, model = load_rig("laboratory"), next(iter(open_session(source)))
    plan = load_plan(plan_file, rig)
    with SessionWriter.start(out, rig, plan, simulated=True) as session:
        for trial in schedule(plan, rig)[:count]:
            stage = session.stage()
            for file in model.files.values():
                name = file.name.replace(str(model.id), str(trial.id))
                stage.path(f"user{trial.id.user}/{file.parent.name}/{name}").hardlink_to(file)
            session.accept(stage, model.record.model_copy(update={"trial": str(trial.id)}))


def keys(folder: Path, arguments: argparse.Namespace) -> None:
    (plan := folder / "plan.yaml").write_text(PLAN)
    for size in [(80, 24), (160, 48)][arguments.skip_small :]:
        new, full = folder / f"new{size[0]}", folder / f"full{size[0]}"
        print(f"{size[0]}x{size[1]}, new session")
        operate(plan, new, size, arguments.trials, arguments.verbose)
        fill(new, plan, full, 540)
        print(f"{size[0]}x{size[1]}, 540 trials held")
        operate(plan, full, size, arguments.trials, arguments.verbose)


async def walk_room(room: str, plan: Plan, out: Path) -> list[dict]:
    """Press `h`, and then only what the console asks for."""
    console, events = build_console(Launch(out, room, plan, sim=True)), []
    async with console.run_test(size=(120, 40)) as pilot:
        while not (console.collect and console.collect.state.phase == "ready"):
            await asyncio.sleep(0.1)
        console.connection.coordinator._listeners.append(events.append)
        await pilot.press("h")
        while (phase := console.collect.state.phase) != "done":
            await asyncio.sleep(0.2)
            if phase in ("failed", "changeover"):
                events.append(None)  # the operator's time is not overhead
                await pilot.press("space")
                await asyncio.sleep(0.5)

    world, takes = World(load_rig(room), read_info(out).seed or 0), []
    for event in events:
        if isinstance(event, TakeAnnounced) and event.cue is not None:
            if takes and "held" not in takes[-1]:
                takes[-1]["next_cue"] = event.cue - takes[-1]["cue"]
            cue = Cue(
                trial=str(event.trial.id), at=0, labels=event.trial.labels, take=event.attempt
            )
            scene = world.scene(cue)
            takes.append({"cue": event.cue, "began": scene.walk_start_s, "ended": scene.walk_end_s})
        elif isinstance(event, TakeJudged) and event.stopped:
            takes[-1] |= {"stop": event.stopped - takes[-1]["cue"], "outcome": event.outcome}
            if event.outcome != "accepted":
                print(f"  {event.trial.id}: {event.verdict.reason}")
        elif event is None:
            takes[-1]["held"] = True
    return takes


def hands_free(folder: Path, arguments: argparse.Namespace) -> None:
    every = []
    for room, users in {
        "laboratory": (1, 2, 3),
        "home": (4, 5),
        "meeting-room": (6, 7, 8),
    }.items():
        if arguments.room in (None, room):
            plan = Plan(users=users, paths=tuple(load_rig(room).paths), repetitions=2)
            takes = asyncio.run(walk_room(room, plan, folder / room))
            report(room, takes)
            every += takes
    report("all", every)


def report(name: str, takes: list[dict]) -> None:
    margins = np.array([take["stop"] - take["ended"] for take in takes])
    accepted = sum(take["outcome"] == "accepted" for take in takes)
    print(f"{name}: {accepted} accepted of {len(takes)} takes, {sum(margins < 0)} cut short")
    print(f"  {'last movement to stop':30} {spread(margins, 1, 's')}, least {margins.min():.2f} s")
    overheads = [take["next_cue"] - take["ended"] for take in takes if "next_cue" in take]
    print(f"  {'last movement to next cue':30} {spread(overheads, 1, 's')}")
    print(
        f"  {'cue to first movement':30} {spread([t['began'] for t in takes], 1, 's')}", flush=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["keys", "hands-free"])
    parser.add_argument("--trials", type=int, default=8, help="keys: in each session")
    parser.add_argument("--skip-small", action="store_true", help="keys: the large size only")
    parser.add_argument("--verbose", action="store_true", help="keys: each key's own figures")
    parser.add_argument("--room", help="hands-free: this one only")
    parsed = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        globals()[parsed.benchmark.replace("-", "_")](Path(scratch), parsed)
