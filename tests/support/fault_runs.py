"""A two-trial collection with one fault at a seeded moment, and an audit of what it left.

The hosts and the coordinator are processes of their own, so that either can be killed.
"""

import errno
import json
import multiprocessing
import os
import random
import time
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from acquire.coordinator.coordinator import Coordinator
from acquire.coordinator.events import TakeAnnounced, TakeJudged
from acquire.coordinator.unattended import Unattended
from rigs import Rig, XgaitError, load_rig
from sessions.formats.cards import read_csi
from sessions.formats.wav import read_wav
from sessions.plan import Plan
from sessions.session import open_session
from sessions.storage.atomic import checksum
from sessions.storage.history import read_history
from sessions.storage.verify import verify
from sessions.storage.writer import SessionWriter
from sim.live.bench import FOLDER
from sim.live.launcher import SimulatedRig, simulated_devices
from xgait_proc import quality

WIFI, AUDIO = ["wifi/r1", "wifi/tx"], ["acoustic/r1", "acoustic/tx"]
FAULTS = {
    "coordinator killed": ("", [""]),
    "everything killed": ("", [""]),
    "agent killed": ("agent_killed", ["wifi/r1", *AUDIO, "video"]),
    "link cut": ("link_cut", [*WIFI, *AUDIO]),
    "logger exits": ("logger_exits", WIFI),
    "receiver silent": ("silent", ["wifi/r1", "acoustic/r1"]),
    "microphone unplugged": ("unplugged", ["acoustic/r1"]),
    "camera busy": ("busy", ["video"]),
    "camera gone": ("gone", ["video"]),
    "node's disk full": ("disk_full", ["wifi/r1", "acoustic/r1"]),
    "own disk full": ("", [""]),
    "node rebooted": ("node_rebooted", [*WIFI, *AUDIO]),
}
_OF_ANY_CARD = {
    "coordinator killed": ("", [""]),
    "everything killed": ("", [""]),
    "own disk full": ("", [""]),
    "agent killed": ("agent_killed", ["wifi/r1"]),
    "node's disk full": ("disk_full", ["wifi/r1"]),
    "receiver silent": ("silent", ["wifi/r1"]),
    "counter restarts": ("restarts", ["wifi/r1"]),
}
CARD_FAULTS = {
    "intel5300": FAULTS,
    "ax210": _OF_ANY_CARD
    | {
        "link cut": ("link_cut", WIFI),
        "node rebooted": ("node_rebooted", WIFI),
        "logger exits": ("logger_exits", WIFI),
        "card stalls": ("stalled", WIFI),
    },
    "esp32": _OF_ANY_CARD
    | {
        "link cut": ("link_cut", ["wifi/r1"]),
        "node rebooted": ("node_rebooted", ["wifi/r1"]),
        "board unplugged": ("unplugged", ["wifi/r1"]),
        "board stalls": ("stalled", ["wifi/r1"]),
        "lines cut": ("cut_lines", ["wifi/r1"]),
    },
}
TRIAL_S = 2.0
PLAN = Plan(users=[1], activities=["stand"], repetitions=2, duration=TRIAL_S)
MAX_RESUMES = 4


def small_rig(camera):
    """The laboratory with one receiver of each kind, and rates that are cheap to simulate."""
    data = load_rig("laboratory").model_dump(exclude_none=True)
    for section in ("wifi", "acoustic"):
        data[section]["receivers"] = {"r1": data[section]["receivers"]["r1"]}
    data["wifi"]["packet_rate"] = 250
    if camera:
        data["camera"] = {"position": (7.5, 2.25, 2.4), "resolution": (160, 90), "frame_rate": 5}
    return Rig.model_validate(data)


def small_card_rig(card):
    """The card's bundled rig with two receivers, at a rate that is cheap to simulate."""
    data = load_rig(f"{card}-lab").model_dump(exclude_none=True)
    del data["wifi"]["receivers"]["r3"]
    data["wifi"]["packet_rate"] = min(data["wifi"]["packet_rate"], 250)
    return Rig.model_validate(data)


@dataclass
class Outcome:
    fault: str
    device: str
    speed: float
    takes: int = 0
    recovered: int = 0
    resumes: int = 0
    lost: list = field(default_factory=list)
    damaged: list = field(default_factory=list)
    incomplete: list = field(default_factory=list)

    @property
    def sound(self):
        return not (self.lost or self.damaged or self.incomplete)


def coordinate(rig, out):
    """What `collect` does, but on hosts that outlive it. Its diary is a file."""

    def note(event):
        entry = None
        if isinstance(event, TakeAnnounced) and event.cue is None:
            entry = {"armed": event.take}
        elif isinstance(event, TakeJudged) and event.outcome == "accepted":
            files = {file.path: file.sha256 for file in event.trial.record.files}
            entry = {"accepted": event.take, "files": files, "recovered": event.stopped is None}
        if entry:
            write(entry)

    def write(entry):
        with (out.parent / "diary").open("a") as diary:
            diary.write(json.dumps(entry) + "\n")

    def sync(descriptor, real=os.fsync):
        if (out.parent / "full").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        real(descriptor)

    os.fsync = sync
    operator = Unattended(lambda line: write({"said": line}))
    try:
        with (
            SessionWriter.start(out, rig, PLAN, simulated=True) as session,
            simulated_devices(out / FOLDER, session.info.id) as device_set,
            Coordinator(
                session, rig, PLAN, device_set, quality.judge, None, [operator.listen, note]
            ) as it,
        ):
            operator.run(it)
    except XgaitError as error:
        write({"said": str(error)})
        raise SystemExit(1) from None


def read_diary(out):
    with suppress(FileNotFoundError):
        lines = (out.parent / "diary").read_text().splitlines(keepends=True)
        return [json.loads(line) for line in lines if line.endswith("\n")]
    return []


def run(folder, fault, seed, speed, card="intel5300"):
    draw = random.Random(seed)
    injected, devices = CARD_FAULTS[card][fault]
    outcome, out = Outcome(fault, draw.choice(devices), speed), folder / "session"
    rig = small_rig(camera=outcome.device == "video" or (not injected and draw.random() < 0.5))
    if card != "intel5300":
        rig = small_card_rig(card)
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([__name__, "sim.standins.wifi", "acquire.drivers.camera.kind"])

    def start(simulator):
        simulator.wait_until_up()
        (process := processes.Process(target=coordinate, args=(rig, out), daemon=True)).start()
        return process

    def finish(simulator, process):
        process.join()
        while process.exitcode and outcome.resumes < MAX_RESUMES:
            outcome.resumes += 1
            (process := start(simulator)).join()
        outcome.incomplete += ["it never finished"] if process.exitcode else []

    with SimulatedRig(rig, out, seed=seed, speed=speed) as simulator:
        process = start(simulator)
        while process.is_alive() and not any("armed" in entry for entry in read_diary(out)):
            time.sleep(0.01)
        # From the first arming to about the end of the run: recording, checking and between.
        process.join(draw.uniform(0, 2 * ((TRIAL_S + 0.4) / speed + 0.3)))
        if injected:
            simulator.inject(injected, outcome.device)
            process.join(draw.uniform(0.3, 7) / speed)
            simulator.heal(injected, outcome.device)
        elif fault == "own disk full":
            (folder / "full").touch()
            process.join(draw.uniform(0.3, 7) / speed)
            (folder / "full").unlink()
        else:
            process.kill()
        if fault != "everything killed":
            finish(simulator, process)
    if fault == "everything killed":
        with SimulatedRig(rig, out, seed=seed, speed=speed) as simulator:
            finish(simulator, process)
    audit(out, outcome)
    return outcome


def audit(out, outcome):
    found, history, diary = verify(out), read_history(out), read_diary(out)
    outcome.takes = len(history)
    outcome.recovered = sum(entry.get("recovered", False) for entry in diary)
    folders = {take.take: take.folder for take in history}
    # A take whose clip failed is recorded again, and is then kept under rejected/.
    outcome.lost += [
        path
        for entry in diary
        for path, digest in entry.get("files", {}).items()
        if not (file := folders.get(entry["accepted"], out) / path).exists()
        or checksum(file) != digest
    ]
    outcome.lost += [e["armed"] for e in diary if "armed" in e and e["armed"] not in folders]
    outcome.incomplete += found.problems + found.pending
    outcome.incomplete += [f"{found.trials} trials"] if found.trials != PLAN.size else []
    left = [take for take in folders if any(out.glob(f"{FOLDER}/disks/**/{take}*"))]
    outcome.incomplete += [f"{take} is still on a node" for take in left]
    for trial in open_session(out):
        outcome.damaged += [f"{trial.id}: {flaw}" for flaw in flaws(trial)]


def flaws(trial):
    """Looks at every 0.2 s of the trial without the judge's code."""
    duration, streams = trial.record.duration_s, trial.record.streams
    edges = np.arange(0, duration + 0.01, 0.2)

    def into_file(name):
        return (edges - streams[name].timing.start_s) / streams[name].timing.scale

    if not np.histogram(read_csi(trial.found["wifi/r1"]).times, into_file("wifi/r1"))[0].all():
        yield "0.2 s without CSI"
    if not trial.rig.acoustic:
        return
    audio = read_wav(trial.found["acoustic/r1"])
    size = audio.rate // 5
    near_tone = abs(np.fft.rfftfreq(size, 1 / audio.rate) - trial.rig.acoustic.tone)
    for start in (into_file("acoustic/r1")[:-1] * audio.rate).astype(int):
        spectrum = abs(np.fft.rfft(audio.samples[max(start, 0) : start + size], size))
        if not spectrum[near_tone < 20].max() > 4 * np.median(spectrum[near_tone < 2000]):
            yield "0.2 s without the tone"
    if trial.rig.camera:
        import av

        with av.open(str(trial.found["video"])) as movie:
            if sum(1 for _ in movie.decode(video=0)) < duration * trial.rig.camera.frame_rate:
                yield "a short clip"
