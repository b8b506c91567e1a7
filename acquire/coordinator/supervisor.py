"""Keeps one device open, watches its health, measures its clock and runs its life cycle."""

import hashlib
import logging
import math
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from acquire.clocks.clock import Clock
from acquire.clocks.host_sync import ClockTracker
from acquire.coordinator.events import DeviceState, Event, Logged, SignalArrived
from acquire.device import Capture, Cue, Device, DeviceError, SpooledFile, Status, explain_failure
from acquire.kinds import DeviceSpec
from rigs.sections.quality import USUAL_LIMITS, QualitySetup
from sessions import layout
from sessions.names import TrialId
from sessions.records import ClockFit, FileEntry, Finding
from sessions.storage.atomic import replacing
from sessions.storage.staging import Stage

BURST_PROBES = 16
"""Clock probes before and after each take. With 1 ms of jitter the fastest has about 0.06 ms."""
CHUNK_BYTES = 1 << 22
FETCH_ATTEMPTS = 3
RESERVE_S = 60
RESERVE_BYTES = 10_000_000
"""A disk must have room for `RESERVE_S` of recording and this much more."""
PREVIEW_PERIOD_S = 0.1

# These are real seconds, whatever the rate of a simulated clock.
PROBE_PERIOD_S = 0.25
"""Between takes. During a take, the clock is probed on every pass of the watch loop."""
STATUS_PERIOD_S = 0.5
REOPEN_AFTER_S = 3.0
"""A device that reports a problem for this long is reopened."""
FIRST_SIGNAL_S = 2.0
"""How long a transmitter that has opened may take to be heard."""
MIN_BACK_OFF_S = 0.5
MAX_BACK_OFF_S = 15.0
RETRIEVE_TIMEOUT_S = 120.0
POLL_PERIOD_S = 0.02

Item = TypeVar("Item")
Result = TypeVar("Result")

log = logging.getLogger(__name__)


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map a function with a thread for each item, so that a slow device delays no other."""
    items = list(items)
    with ThreadPoolExecutor(len(items) or 1) as pool:
        return list(pool.map(function, items))


def bytes_needed(bytes_per_second: float, seconds: float = 0) -> float:
    """Return the free space that a disk needs before it records for this long."""
    return RESERVE_BYTES + bytes_per_second * max(seconds, RESERVE_S)


class ChecksumMismatch(DeviceError):
    """A copy differs from the file on the node."""


class DeviceSupervisor:
    """Watches a device on a thread of its own, and reopens it when it fails.

    A take goes through `arm`, `stop`, `download`, `disarm` and `release`. Those that call the
    driver let its errors through, and `report_fault` turns such an error into a finding.

    :param emit: Is given the device's states, signals and log lines.
    :param on_health_change: Is called when `state.health` has changed.
    :param quality: Says which of the driver's findings only warn.
    """

    def __init__(
        self,
        spec: DeviceSpec,
        device: Device,
        clock: Clock,
        emit: Callable[[Event], None] = lambda event: None,
        on_health_change: Callable[[], None] = lambda: None,
        quality: QualitySetup = USUAL_LIMITS,
    ) -> None:
        self.spec = spec
        self.name = spec.name
        self.device = device
        self.state = DeviceState(spec.name, spec.required)
        self.lock = threading.RLock()
        """Held for each life-cycle call, since those must not overlap."""
        self.openings = 0
        self.is_open = False
        self.opened_at = -math.inf
        """When it was last opened, on `time.monotonic`."""
        self.transmitter: DeviceSupervisor | None = None
        """The device that this one listens to."""
        self._clock = clock
        self._emit = emit
        self._on_health_change = on_health_change
        self._quality = quality
        self._tracker = ClockTracker()
        self._clock_steps_at_arming: dict[str, int] = {}
        self._is_armed = False
        self._is_closing = False
        self._sends_signals = False
        self._burst_is_due = False
        self._reopen_at: float | None = 0.0
        self._back_off_s = MIN_BACK_OFF_S
        self._wake = threading.Event()
        self._cue_sender = ThreadPoolExecutor(1)
        self._thread = threading.Thread(target=self._watch, name=f"watch {spec.name}", daemon=True)

    @property
    def ready(self) -> bool:
        return self.state.health == "ready"

    @property
    def is_opening(self) -> bool:
        return self.state.health == "opening"

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._is_closing = True
        self._wake.set()
        self._cue_sender.shutdown(cancel_futures=True)
        self._thread.join()

    def reinitialise(self) -> None:
        self._publish(replace(self.state, health="opening", status=Status()))
        self.is_open = False
        self._reopen_at = 0.0
        self._wake.set()

    def send_signals(self, on: bool) -> None:
        """Start or stop emitting the device's live signal."""
        self._sends_signals = on

    def arm(self, take: str) -> None:
        """Start recording. Until `disarm`, the device is not reopened, even if this fails."""
        with self.lock:
            self._is_armed = True
            self._tracker.keep_since(self._clock.now())
            log.info("%s: arm %s", self.name, take)
            self.device.arm(take)
        self._clock_steps_at_arming[take] = self._tracker.steps
        self._request_burst()

    def cue(self, cue: Cue, moment: float) -> Future[Finding | None]:
        """Pass a cue on without waiting. The result is a finding if the device did not get it."""
        return self._cue_sender.submit(self._send_cue, cue, self._host_time(moment))

    def stop(self, take: str, end: float | None = None) -> Capture:
        """End a take once its data reaches `end` on our clock, and return what is held of it."""
        until = None
        if end is not None:
            self._request_burst()
            until = self._host_time(end)
        with self.lock:
            log.info("%s: stop %s", self.name, take)
            return self._with_device_name(self.device.stop(take, until))

    def retrieve(self, take: str) -> Capture:
        """Spend about 0.2 s on a take's late files."""
        with self.lock:
            log.debug("%s: retrieve %s", self.name, take)
            return self._with_device_name(self.device.retrieve(take))

    def wait_for_files(self, take: str, capture: Capture) -> Capture:
        """Retrieve a capture's late files, if it has any, until they are all on the node."""
        deadline = time.monotonic() + RETRIEVE_TIMEOUT_S
        while capture.pending:
            if time.monotonic() > deadline:
                raise DeviceError("It does not hand over its files.", "Restart it.")
            time.sleep(POLL_PERIOD_S)
            capture = self.retrieve(take)
        return capture

    def clock_fit(self, take: str, start: float, end: float) -> ClockFit | None:
        """Fit the host's clock over a take, or return None if it has jumped since arming."""
        if self._clock_steps_at_arming.get(take) != self._tracker.steps:
            return None
        return self._tracker.fit(start, end)

    def download(
        self, take: str, capture: Capture, trial: TrialId, stage: Stage
    ) -> tuple[FileEntry, ...]:
        """Copy a capture's files into a stage, under a trial's names. See `copy_file`."""
        entries = []
        for file in capture.files:
            path = layout.device_file(trial, self.name, file.suffix)
            self.copy_file(take, file, stage.folder / path)
            entries.append(FileEntry(path=str(path), size=file.size, sha256=file.sha256))
        return tuple(entries)

    def copy_file(self, take: str, file: SpooledFile, target: Path) -> None:
        """Copy one file from the node. The target appears only if its checksum matches.

        :raises DeviceError: if the device is at fault.
        :raises OSError: if our own disk is.
        """
        log.info("%s: fetch %s %s, %d bytes", self.name, take, file.suffix, file.size)
        for _ in range(FETCH_ATTEMPTS - 1):
            with suppress(ChecksumMismatch):
                self._copy_once(take, file, target)
                return
        self._copy_once(take, file, target)

    def disarm(self) -> None:
        """Allow the device to be reopened again, once a take's files have been fetched."""
        self._is_armed = False
        self._tracker.keep_since(None)

    def held(self) -> list[str]:
        """Return the takes that the node holds."""
        with self.lock:
            return self.device.held()

    def release(self, take: str) -> None:
        """Delete a take from the node."""
        with self.lock:
            log.info("%s: release %s", self.name, take)
            self.device.release(take)
        self._clock_steps_at_arming.pop(take, None)

    def finding(self, check: str, message: str, remedy: str | None = None) -> Finding:
        return self._own(Finding(check=check, message=message, remedy=remedy))

    def report_fault(self, error: Exception) -> Finding:
        """Mark the device as lost because a call failed, and describe that for the verdict."""
        self._mark_lost(error)
        return self.finding("device", *explain_failure(error, self.name))

    def _send_cue(self, cue: Cue, host_time: float) -> Finding | None:
        if not self.is_open:
            return self.finding("cue", f"It was not open to get the {cue} cue.")
        log.info("%s: cue %s at %.3f", self.name, cue, host_time)
        try:
            self.device.cue(cue, host_time)
        except Exception as error:
            problem, remedy = explain_failure(error, self.name)
            finding = self.finding("cue", f"It did not get the {cue} cue. {problem}", remedy)
            self._emit(Logged("warning", finding.summary))
            return finding
        return None

    def _with_device_name(self, capture: Capture) -> Capture:
        return capture.model_copy(update={"findings": tuple(map(self._own, capture.findings))})

    def _own(self, finding: Finding) -> Finding:
        """Give a finding this device's name, and make it a warning if the rig says so."""
        fatal = finding.fatal and not self._quality.only_warns(finding.check)
        return finding.model_copy(update={"device": self.name, "fatal": fatal})

    def _copy_once(self, take: str, file: SpooledFile, target: Path) -> None:
        digest = hashlib.sha256()
        with replacing(target) as stream:
            while stream.tell() < file.size:
                chunk = self._fetch(take, file.suffix, stream.tell())
                if not chunk:
                    break
                digest.update(chunk)
                stream.write(chunk)
            if digest.hexdigest() != file.sha256:
                raise ChecksumMismatch(
                    f"{target.name} does not match the node's checksum.",
                    "Check the node's disk; its copy is kept.",
                )

    def _fetch(self, take: str, suffix: str, offset: int) -> bytes:
        if self._is_closing:
            raise DeviceError("The download was stopped. It goes on when the session is resumed.")
        try:
            return self.device.fetch(take, suffix, offset, CHUNK_BYTES)
        except Exception as error:
            raise DeviceError(*explain_failure(error, self.name)) from error

    def _host_time(self, moment: float) -> float:
        offset, _ = self._tracker.offset() or (0.0, 0.0)
        return moment + offset

    def _request_burst(self) -> None:
        self._burst_is_due = True
        self._wake.set()

    def _probe_clock(self, count: int) -> None:
        for _ in range(count):
            sent = self._clock.now()
            reading = self.device.read_clock()
            self._tracker.add(sent, reading, self._clock.now())

    def _watch(self) -> None:
        probe_at = status_at = 0.0
        while not self._is_closing:
            now = time.monotonic()
            try:
                if self._reopen_at is not None and now >= self._reopen_at:
                    self._reopen()
                    status_at = 0.0
                if self.is_open and (now >= probe_at or self._burst_is_due or self._is_armed):
                    count = BURST_PROBES if self._burst_is_due else 1
                    self._burst_is_due = False
                    probe_at = now + PROBE_PERIOD_S
                    self._probe_clock(count)
                if self.is_open and (now >= status_at or not self.ready):
                    status_at = now + STATUS_PERIOD_S
                    self._check_status()
                if self.is_open and self._sends_signals:
                    self._send_signal()
            except Exception as error:
                self._mark_lost(error)
            self._wake.wait(PREVIEW_PERIOD_S / (self._clock.rate if self._sends_signals else 1))
            self._wake.clear()
        log.info("%s: close", self.name)
        with self.lock, suppress(Exception):
            self.device.close()

    def _reopen(self) -> None:
        with self.lock:
            if self._is_armed:
                return
            self.is_open = False
            self._reopen_at = None
            self._back_off_s = min(2 * self._back_off_s, MAX_BACK_OFF_S)
            if self.openings or not self.is_opening:
                self.device.close()
            log.info("%s: open", self.name)
            self.device.open()
            self._probe_clock(BURST_PROBES)
            self.openings += 1
            self.opened_at = time.monotonic()
            self.is_open = True

    def _send_signal(self) -> None:
        if signal := self.device.preview():
            start = signal.start - self._host_time(0)
            self._emit(SignalArrived(self.name, replace(signal, start=start)))

    def _check_status(self) -> None:
        status = self.device.status()
        if not self.is_open:  # Another thread found it broken meanwhile.
            return
        if status.hears_nothing and self.is_opening and self._awaits_transmitter():
            return
        if status.problem is None:
            self._reopen_at = None
            self._back_off_s = MIN_BACK_OFF_S
        elif self._reopen_at is None:
            self._reopen_at = time.monotonic() + max(REOPEN_AFTER_S, self._back_off_s)
        status = self._with_disk_problem(status)
        _, clock_error_s = self._tracker.offset() or (None, None)
        state = replace(self.state, health="ready", status=status, clock_error_s=clock_error_s)
        self._publish(replace(state, health="failing") if status.problem else state)

    def _awaits_transmitter(self) -> bool:
        """Tell whether silence is to be expected, since all devices open at once."""
        if self.transmitter is None:
            return False
        has_just_opened = time.monotonic() < self.transmitter.opened_at + FIRST_SIGNAL_S
        return self.transmitter.is_opening or has_just_opened

    def _with_disk_problem(self, status: Status) -> Status:
        rate = self.spec.bytes_per_second
        needed = bytes_needed(rate)
        if not rate or status.free_bytes is None or status.free_bytes >= needed:
            return status
        problem = f"Only {status.free_bytes / 1e6:.0f} MB are free where it records."
        remedy = f"Make room for at least {needed / 1e6:.0f} MB."
        return status.model_copy(update={"problem": problem, "remedy": remedy})

    def _mark_lost(self, error: Exception) -> None:
        problem, remedy = explain_failure(error, self.name)
        self.is_open = False
        self._reopen_at = time.monotonic() + self._back_off_s
        status = Status(problem=problem, remedy=remedy)
        self._publish(replace(self.state, health="lost", status=status, clock_error_s=None))

    def _publish(self, state: DeviceState) -> None:
        before = self.state.health
        self.state = state
        self._emit(state)
        if state.health == before:
            return
        if state.status.problem:
            text = f"{self.name}: {state.status.problem}"
            if state.health == "lost" and state.status.remedy:
                text += f" {state.status.remedy}"  # After a driver's crash, this names the log.
            self._emit(Logged("warning", text))
        elif state.health == "ready" and before != "opening":
            self._emit(Logged("info", f"{self.name} is working again."))
        self._on_health_change()
