"""One device as the coordinator holds it: watched, clocked, and reopened when it fails."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from acquire.clocks.clock import Clock
from acquire.clocks.host_sync import ClockTracker
from acquire.coordinator.events import DeviceState, Event, SignalArrived
from acquire.device import Capture, Cue, Device, DeviceError, Status, explain_failure
from acquire.kinds import DeviceSpec
from sessions import layout
from sessions.names import TrialId
from sessions.records import FileEntry, Finding
from sessions.storage.atomic import replacing
from sessions.storage.staging import Stage

BURST = 16
"""Probes before and after each take. With 1 ms of jitter the fastest has about 0.06 ms."""
CHUNK_BYTES = 1 << 22
FETCH_ATTEMPTS = 3
PREVIEW_PERIOD_S = 0.1
RESERVE_S, RESERVE_BYTES = 60, 10_000_000
"""A node must have room for this much."""

# Real seconds
PROBE_PERIOD_S = 0.25
"""Between takes. During one, each turn of the watch probes."""
STATUS_PERIOD_S = 0.5
REOPEN_AFTER_S = 3.0
MAX_BACK_OFF_S = 15.0

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """A thread for each item, so that a slow device delays no other."""
    items = list(items)
    with ThreadPoolExecutor(len(items) or 1) as pool:
        return list(pool.map(function, items))


class DeviceSupervisor:
    """Keeps a device open on a thread of its own."""

    def __init__(
        self, spec: DeviceSpec, device: Device, clock: Clock, emit: Callable[[Event], None]
    ) -> None:
        self.spec, self.device, self.name = spec, device, spec.name
        self.state = DeviceState(spec.name, spec.required)
        self.tracker = ClockTracker()
        self.lock = threading.RLock()
        """Held for each life-cycle call, since those must not overlap."""
        self.openings = 0
        self.is_open = False
        self.in_take = False
        """While set, the device is never reopened."""
        self.previewing = False
        self._clock, self._emit = clock, emit
        self._wake, self._closing = threading.Event(), False
        self._reopen_at: float | None = 0.0
        self._back_off, self._burst_due = 0.5, False
        self._cues = ThreadPoolExecutor(1)
        self._thread = threading.Thread(target=self._watch, name=f"watch {spec.name}", daemon=True)

    @property
    def ready(self) -> bool:
        return self.state.health == "ready"

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        self._wake.set()
        self._cues.shutdown(cancel_futures=True)
        self._thread.join()

    def reinitialise(self) -> None:
        self._publish(replace(self.state, health="opening", status=Status()))
        self.is_open, self._reopen_at = False, 0.0
        self._wake.set()

    def probe(self, count: int = 1) -> None:
        for _ in range(count):
            sent = self._clock.now()
            reading = self.device.read_clock()
            self.tracker.add(sent, reading, self._clock.now())

    def probe_soon(self) -> None:
        """A burst of probes that nobody waits for."""
        self._burst_due = True
        self._wake.set()

    def host_time(self, moment: float) -> float:
        offset, _ = self.tracker.offset() or (0.0, 0.0)
        return moment + offset

    def cue(self, cue: Cue, moment: float) -> None:
        """Pass a cue on without waiting. If that fails, the device's status soon shows why."""
        if self.is_open:
            self._cues.submit(self.device.cue, cue, self.host_time(moment))

    def fault(self, error: Exception) -> Finding:
        """Take note that a call failed, and describe it for the verdict."""
        self._lose(error)
        problem, remedy = explain_failure(error)
        return Finding(check="device", device=self.name, message=problem, remedy=remedy)

    def download(
        self, take: str, capture: Capture, trial: TrialId, stage: Stage
    ) -> tuple[FileEntry, ...]:
        """Copy a capture's files into a stage. Only those whose checksums match appear there.

        :raises DeviceError: if the device is at fault.
        :raises OSError: if our own disk is.
        """
        entries = []
        for file in capture.files:
            path = layout.device_file(trial, self.name, file.suffix)
            for attempts_left in reversed(range(FETCH_ATTEMPTS)):
                try:
                    with replacing(stage.folder / path) as stream:
                        digest = hashlib.sha256()
                        while stream.tell() < file.size and (
                            chunk := self._fetch(take, file.suffix, stream.tell())
                        ):
                            digest.update(chunk)
                            stream.write(chunk)
                        if digest.hexdigest() != file.sha256:
                            raise _Mismatch(
                                f"{path.name} does not match the node's checksum.",
                                "Check the node's disk; its copy is kept.",
                            )
                    break
                except _Mismatch:
                    if not attempts_left:
                        raise
            entries.append(FileEntry(path=str(path), size=file.size, sha256=file.sha256))
        return tuple(entries)

    def _fetch(self, take: str, suffix: str, offset: int) -> bytes:
        if self._closing:
            raise DeviceError("The download was stopped. It goes on when the session is resumed.")
        try:
            return self.device.fetch(take, suffix, offset, CHUNK_BYTES)
        except Exception as error:
            raise DeviceError(*explain_failure(error)) from error

    def _watch(self) -> None:
        probe_at = status_at = 0.0
        while not self._closing:
            now = time.monotonic()
            try:
                if self._reopen_at is not None and now >= self._reopen_at:
                    self._reopen()
                    status_at = 0.0
                if self.is_open and (now >= probe_at or self._burst_due or self.in_take):
                    count, self._burst_due = BURST if self._burst_due else 1, False
                    probe_at = now + PROBE_PERIOD_S
                    self.probe(count)
                if self.is_open and (now >= status_at or not self.ready):
                    status_at = now + STATUS_PERIOD_S
                    self._check()
                if self.is_open and self.previewing and (signal := self.device.preview()):
                    start = signal.start - self.host_time(0)
                    self._emit(SignalArrived(self.name, replace(signal, start=start)))
            except Exception as error:
                self._lose(error)
            self._wake.wait(PREVIEW_PERIOD_S / (self._clock.rate if self.previewing else 1))
            self._wake.clear()
        with self.lock, suppress(Exception):
            self.device.close()

    def _reopen(self) -> None:
        with self.lock:
            if self.in_take:
                return
            self.is_open, self._reopen_at = False, None
            self._back_off = min(2 * self._back_off, MAX_BACK_OFF_S)
            if self.openings or self.state.health != "opening":
                self.device.close()
            self.device.open()
            self.probe(BURST)
            self.openings += 1
            self.is_open = True

    def _check(self) -> None:
        status = self.device.status()
        if not self.is_open:  # another thread found it broken meanwhile
            return
        if status.problem is None:
            self._reopen_at, self._back_off = None, 0.5
        elif self._reopen_at is None:
            self._reopen_at = time.monotonic() + max(REOPEN_AFTER_S, self._back_off)
        needed = RESERVE_BYTES + RESERVE_S * self.spec.bytes_per_second
        if self.spec.bytes_per_second and status.free_bytes is not None:
            full = {
                "problem": f"Only {status.free_bytes / 1e6:.0f} MB are free where it records.",
                "remedy": f"Make room for at least {needed / 1e6:.0f} MB.",
            }
            status = status.model_copy(update=full) if status.free_bytes < needed else status
        _, error = self.tracker.offset() or (None, None)
        state = replace(self.state, health="ready", status=status, clock_error_s=error)
        self._publish(replace(state, health="failing") if status.problem else state)

    def _lose(self, error: Exception) -> None:
        problem, remedy = explain_failure(error)
        self.is_open, self._reopen_at = False, time.monotonic() + self._back_off
        status = Status(problem=problem, remedy=remedy)
        self._publish(replace(self.state, health="lost", status=status, clock_error_s=None))

    def _publish(self, state: DeviceState) -> None:
        self.state = state
        self._emit(state)


class _Mismatch(DeviceError):
    """A copy differs from the original."""
