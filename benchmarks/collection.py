"""Recording on the simulated rig: `python -m benchmarks.collection clocks|soak|wide`.

clocks  Real time. Error of each stream's place on the timeline, and stop to verdict.
soak    540 trials on a scaled clock. Memory and time per trial.
wide    Real time. 24 receivers.
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from acquire.coordinator.events import State, TakeAnnounced, TakeJudged
from acquire.coordinator.unattended import Unattended
from rigs import Rig, load_rig
from sessions import layout
from sessions.formats.cards import read_csi
from sessions.formats.wav import read_wav
from sessions.plan import Plan
from sessions.records import read_late_record
from sessions.storage.verify import verify
from sim.live.bench import FOLDER, Bench
from sim.standins import esp32
from sim.standins.acoustic import true_time
from tests.support.fault_runs import small_rig
from xgait_cli.wiring import open_coordinator

LABORATORY = load_rig("laboratory")


def edited(rig: Rig, **sections: dict) -> Rig:
    data = rig.model_dump(exclude_none=True)
    return Rig.model_validate(data | {key: data.get(key, {}) | sections[key] for key in sections})


def record(rig: Rig, plan: Plan, out: Path, listener, **options) -> None:
    operator = Unattended(retakes=20)
    with open_coordinator(
        rig, plan, out, sim=True, listeners=[listener, operator.listen], **options
    ) as coordinator:
        listener(coordinator)
        operator.run(coordinator)
    found = verify(out)
    if found.problems or found.trials != plan.size:
        raise SystemExit(f"The session does not verify: {found}")


def spread(values: list[float], unit: str = "ms") -> str:
    p50, p99, most = np.percentile(np.abs(values), [50, 99, 100]) * (1e3 if unit == "ms" else 1)
    return f"n={len(values):<5} median {p50:.3f}  p99 {p99:.3f}  max {most:.3f} {unit}"


def first_stamp_us(log) -> int:
    field = {"intel5300": "timestamp_low", "feitcsi": "microseconds", "esp32": "local_timestamp"}
    return log.headers[field[log.card]][0]


class Scorer:
    """Compares what each record says with the simulator's true clocks."""

    def __init__(self) -> None:
        self.errors: dict[str, list[float]] = defaultdict(list)
        self.latencies: list[float] = []
        self.outcomes: list[str] = []
        self.stopped: float | None = None
        self.takes: list[tuple[TakeJudged, float, float | None]] = []

    def __call__(self, event) -> None:
        if hasattr(event, "clock"):
            self.clock, self.folder = event.clock, event.folder / FOLDER
        elif isinstance(event, TakeAnnounced):
            self.cue = event.cue
        elif isinstance(event, TakeJudged):
            self.outcomes.append(event.outcome)
            if event.outcome == "accepted":
                self.stopped = event.stopped
                shots = sorted(self.folder.glob("disks/video/shots/*.json"))
                shot = json.loads(shots[-1].read_text())["start"] if shots else None
                self.takes.append((event, self.cue, shot))
        elif isinstance(event, State) and self.stopped and event.phase != "checking":
            self.latencies.append(self.clock.now() - self.stopped)
            self.stopped = None

    def score(self, out: Path) -> None:
        for judged, cue, shot in self.takes:
            trial = judged.trial
            signed = []
            for name, file in trial.files.items():
                bench, stream = (
                    Bench(self.folder, name.replace("/", "-")),
                    trial.record.streams[name],
                )
                if name.startswith("wifi"):
                    log = read_csi(file)
                    into = np.array([0, log.duration_s])
                    source = bench.own_clock("card")
                    when = int(first_stamp_us(log)) * 1e-6 + into
                    if log.card == "esp32":
                        source = bench.setup.true_clock
                        when = esp32.true_time(bench, name, when)
                else:
                    audio = read_wav(file)
                    into = np.array([0, audio.duration_s])
                    samples = stream.evidence["stream_sample"] + into * audio.rate
                    source, when = bench.setup.true_clock, true_time(bench, samples)
                truth = source.convert(when, self.clock) - cue
                errors = stream.timing.start_s + stream.timing.scale * into - truth
                self.add(name.partition("/")[0], errors)
                self.add("every stream", errors)
                signed.append(errors)
                self.errors["stated uncertainty"].append(stream.timing.uncertainty_s)
                ends = np.array([0, trial.record.duration_s])
                host = self.clock.convert(cue + ends, bench.host_clock)
                self.add(
                    "host clocks alone", stream.clock.offset_s + stream.clock.rate * ends - host
                )
            self.add("between streams", np.ptp(signed, axis=0))
            if shot is not None:
                late = read_late_record(out / layout.late_record_file(trial.id, "video"))
                truth = Bench(self.folder, "video").setup.true_clock.convert(shot, self.clock) - cue
                self.errors["camera"].append(late.stream.timing.start_s - truth)

    def add(self, group: str, at_both_ends: np.ndarray) -> None:
        self.errors[group].append(float(abs(at_both_ends).max()))


def clocks(folder: Path, arguments: argparse.Namespace) -> None:
    small = {"position": (7.5, 2.25, 2.4), "resolution": (320, 180)}
    rig = load_rig(arguments.rig)
    if arguments.camera:
        rig = edited(rig, camera=small)
    errors, latencies, outcomes = defaultdict(list), [], []
    for seed in range(arguments.seeds):
        scorer, out = Scorer(), folder / str(seed)
        record(rig, Plan(users=[seed], paths=[1, 5, 8], repetitions=2), out, scorer, seed=seed)
        scorer.score(out)
        for group, values in scorer.errors.items():
            errors[group] += values
        latencies, outcomes = latencies + scorer.latencies, outcomes + scorer.outcomes
    print(f"{outcomes.count('accepted')} accepted of {len(outcomes)} takes")
    for group, values in errors.items():
        print(f"{group:20} {spread(values)}")
    print(f"{'stop to ready':20} {spread(latencies, 's')}")


def resident_mb() -> tuple[float, float]:
    """This process's memory, and that of all the simulated hosts together (Linux)."""

    def own(pid: str) -> float:
        status = Path(f"/proc/{pid}/status").read_text()
        return int(status.partition("RssAnon:")[2].split()[0]) / 1024 if "RssAnon" in status else 0

    def below(pid: str) -> float:
        files = Path(f"/proc/{pid}/task").glob("*/children")
        return sum(own(child) + below(child) for f in files for child in f.read_text().split())

    return own("self"), below("self")


def soak(folder: Path, arguments: argparse.Namespace) -> None:
    activities = [f"stand_{number}" for number in range(9)]
    plan = Plan(users=range(1, 11), activities=activities, repetitions=6, duration=1)
    samples, takes = [], []

    def sample(event) -> None:
        if isinstance(event, TakeJudged):
            takes.append(event.outcome)
            if event.outcome == "accepted":
                memory = resident_mb() if len(samples) % 90 == 89 else (0, 0)
                samples.append((time.monotonic(), time.process_time(), *memory))

    record(small_rig(camera=False), plan, folder, sample, speed=arguments.speed)
    print(f"{len(samples)} accepted of {len(takes)} takes")
    print("trials    s/trial  coordinator CPU s/trial  coordinator MB  hosts MB")
    for number, part in enumerate(np.array(samples).reshape(-1, 90, 4)):
        wall, cpu = np.median(np.diff(part[:, :2], axis=0), axis=0)
        print(
            f"{90 * number + 1:3}-{90 * number + 90:<3} {wall:9.3f} {cpu:24.3f} "
            f"{part[-1, 2]:15.0f} {part[-1, 3]:9.0f}"
        )


def wide(folder: Path, arguments: argparse.Namespace) -> None:
    rows = {
        modality: {f"r{n + 1}": {"position": (0.5 + n / 2, y, 0.8)} for n in range(12)}
        for modality, y in (("wifi", -0.3), ("acoustic", 4.5))
    }
    rig = edited(LABORATORY, **{modality: {"receivers": rows[modality]} for modality in rows})
    scorer, arming = Scorer(), []

    def listen(event) -> None:
        scorer(event)
        if isinstance(event, TakeAnnounced):
            arming.append(time.monotonic())

    record(rig, Plan(users=[1], paths=[4], repetitions=4), folder, listen)
    files = [len(judged.trial.files) for judged, *_ in scorer.takes]
    print(f"{len(files)} accepted of {len(scorer.outcomes)} takes, with {files} files")
    print(f"{'arming':20} {spread(np.diff(arming[-8:])[::2], 's')}")
    print(f"{'stop to ready':20} {spread(scorer.latencies, 's')}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=["clocks", "soak", "wide"])
    parser.add_argument("--seeds", type=int, default=8, help="clocks: runs of six walks")
    parser.add_argument("--rig", default="laboratory", help="clocks: a bundled rig")
    parser.add_argument("--camera", action="store_true", help="clocks: film as well")
    parser.add_argument("--speed", type=float, default=2, help="soak: of the clock")
    parsed = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        globals()[parsed.benchmark](Path(scratch), parsed)
