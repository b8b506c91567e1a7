"""Devices that cost nothing, for testing what lies above the drivers."""

import queue
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from acquire.clocks.clock import Clock
from acquire.coordinator.coordinator import Coordinator
from acquire.coordinator.events import Logged, TakeJudged
from acquire.device import Capture, DeviceError, Status
from acquire.device_set import DeviceSet
from acquire.kinds import DeviceSpec
from acquire.spool import SpoolingDevice
from rigs import load_rig
from sessions.live import Signal
from sessions.plan import Plan
from sessions.records import Finding, Timing, Verdict
from sessions.storage.writer import SessionWriter
from tests.support.openssh import wait_until

RIG = load_rig("laboratory")
SPEED = 20


class Toy(SpoolingDevice):
    """Records the take's name. `broken` names the hooks that fail."""

    def __init__(self, spool, clock, late=False):
        super().__init__(spool, clock)
        self.late, self.broken, self.cues, self.opened, self.is_on = late, set(), [], 0, False
        self.findings, self.free_bytes, self.can_download = (), None, True

    def attempt(self, hook):
        if hook in self.broken:
            raise DeviceError(f"It cannot {hook}.", "Plug it in.")

    def ensure_open(self):
        self.attempt("open")
        self.opened, self.is_on = self.opened + 1, True

    def ensure_closed(self):
        self.is_on = False

    def check(self):
        self.attempt("check")
        if "hear" in self.broken:
            return Status(problem="Nothing arrives.", hears_nothing=True)
        return Status(readings={"level": 1}, free_bytes=self.free_bytes)

    def preview(self):
        return Signal(self.clock.now(), 10, np.arange(3, dtype=np.complex64), np.arange(3) / 10)

    def cue(self, cue, at):
        self.cues.append(cue)

    def begin(self, folder):
        self.began = self.clock.now()
        self.attempt("begin")
        (folder / ("card" if self.late else "data.bin")).write_text(folder.name)

    def end(self, folder, until):
        self.attempt("end")
        timing = Timing(start_s=self.began, uncertainty_s=0)
        return Capture(
            timing=timing, pending=self.late, findings=() if self.late else self.findings
        )

    def download(self, folder, capture):
        if not self.can_download:
            self.clock.sleep(0.2)
            return capture
        (folder / "card").rename(folder / "data.bin")
        return capture.model_copy(update={"pending": False, "findings": self.findings})

    def fetch(self, take, suffix, offset, size):
        data = super().fetch(take, suffix, offset, size)
        return data.upper() if "fetch" in self.broken else data


FAILED = Verdict(findings=[Finding(check="walk", message="No walk was seen.")])


@dataclass
class Lab:
    """A session, toy devices on clocks of their own, and what a coordinator said."""

    folder: object
    devices: dict = field(default_factory=dict)
    specs: dict = field(default_factory=dict)
    verdicts: list = field(default_factory=list)
    events: list = field(default_factory=list)
    judged: queue.SimpleQueue = field(default_factory=queue.SimpleQueue)

    def __post_init__(self):
        self.session = self.folder / "session"
        self.add("toy/a")
        self.add("toy/b")

    def add(self, name, required=True, late=False):
        clock = Clock(100 * len(self.devices), SPEED * 1.00005)
        self.specs[name] = DeviceSpec(name=name, kind="toy", required=required, bytes_per_second=9)
        self.devices[name] = Toy(self.folder / "nodes" / name, clock, late)
        return self.devices[name]

    def judge(self, trial):
        verdict = self.verdicts.pop(0) if self.verdicts else Verdict()
        return verdict(trial) if callable(verdict) else verdict

    def listen(self, event):
        self.events.append(event)
        if isinstance(event, TakeJudged):
            self.judged.put(event)

    @contextmanager
    def running(self, *listeners, detector=None, second_copy=None, **plan):
        plan = Plan(**{"users": [1], "paths": [1], "repetitions": 2, "transition": 0} | plan)
        rack = DeviceSet(
            Clock(0, SPEED), [(self.specs[n], device) for n, device in self.devices.items()]
        )
        with SessionWriter.start(self.session, RIG, plan, second_copy=second_copy) as self.writer:
            listeners = [self.listen, *listeners]
            self.coordinator = Coordinator(
                self.writer, RIG, plan, rack, self.judge, detector, listeners
            )
            with self.coordinator:
                yield self.coordinator

    def reach(self, phase):
        return wait_until(lambda: (state := self.coordinator.state).phase == phase and state)

    def hear(self, text):
        wait_until(lambda: any(isinstance(e, Logged) and text in e.text for e in self.events[:]))

    def held(self):
        return [take for device in self.devices.values() for take in device.held()]

    def outcomes(self):
        return [(str(take.trial), take.outcome) for take in self.coordinator.history()]
