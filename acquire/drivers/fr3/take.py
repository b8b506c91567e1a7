"""One take's two threads: one serves the radio on time, and the other estimates and writes."""

import queue
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from acquire.device import DeviceError, explain_failure
from acquire.drivers.fr3.recording import BurstWriter
from acquire.drivers.fr3.sounder import Estimates
from acquire.drivers.fr3.sweep import Burst, Sweep
from acquire.drivers.fr3.switching import Switch
from acquire.drivers.fr3.usrp import uhd_errors
from rigs.sections.fr3 import Slots

BATCH_S = 0.08
BACKLOG_S = 4.0
"""How far writing may fall behind before bursts are dropped."""
PREVIEW_S = 2.0
MAX_TAKE_S = 3700
"""A little over the longest capture that a plan may ask for."""


class RunningTake:
    """Transmits from construction until `stop`, or until either thread fails.

    :param heard: told the device time of each burst as it arrives.
    """

    def __init__(
        self,
        sweep: Sweep,
        switch: Switch,
        recording: BurstWriter,
        slots: Slots,
        heard: Callable[[float], None],
    ) -> None:
        self.sweep = sweep
        self.recording = recording
        self.failure: DeviceError | None = None
        self.delivering = threading.Event()
        """Set once a pilot is heard, or there is no more hope of one."""
        self.recent: deque[tuple[np.ndarray, Estimates]] = deque(maxlen=round(PREVIEW_S / BATCH_S))
        """Each batch's slots and estimates."""
        self.sums = np.zeros((slots.bands, 4))
        """By band: bursts found, and their SNRs, frequency offsets and clippings added up."""
        self._switch = switch
        self._slots = slots
        self._heard = heard
        self._end_slot = sweep.first_slot + MAX_TAKE_S * slots.rate
        self._batches: queue.Queue[list[Burst] | None] = queue.Queue(round(BACKLOG_S / BATCH_S))
        self._threads = [
            threading.Thread(target=self._guarded, args=[work], name="fr3", daemon=True)
            for work in (self._serve, self._write)
        ]
        for thread in self._threads:
            thread.start()

    def stop(self, end_slot: int = 0) -> None:
        """Return once the slots before `end_slot` are written and the radio is silent."""
        self._end_slot = min(end_slot, self._end_slot)
        for thread in self._threads:
            thread.join()

    def _guarded(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self.failure = self.failure or DeviceError(*explain_failure(error))
        self.delivering.set()

    def _serve(self) -> None:
        batch: list[Burst] = []
        try:
            with uhd_errors("streaming"):
                while self.sweep.next_slot < self._end_slot and not self.failure:
                    batch += self.sweep.step()
                    self._heard(self.sweep.heard_tick / self._slots.sample_rate)
                    if len(batch) >= BATCH_S * self._slots.rate:
                        self._hand_over(batch)
                        batch = []
                batch += self.sweep.finish()
        finally:
            with suppress(DeviceError, RuntimeError):  # what cannot be reached was not told to send
                self._switch.stop()
            if batch:
                self._batches.put(batch)
            self._batches.put(None)

    def _hand_over(self, batch: list[Burst]) -> None:
        try:
            self._batches.put_nowait(batch)
        except queue.Full:
            self.sweep.errors.note("slow_disk", batch[0].slot)

    def _write(self) -> None:
        can_write = True
        while batch := self._batches.get():
            try:
                if can_write:
                    self._note(*self.recording.add(batch))
            except Exception as error:  # go on emptying the queue, or the radio's thread would hang
                can_write = False
                self._fail(error)

    def _note(self, slots: np.ndarray, estimates: Estimates) -> None:
        self.recent.append((slots, estimates))
        if (found := estimates.found).any():
            figures = np.column_stack(
                [found, estimates.snr, estimates.offset_hz, estimates.clipped]
            )
            np.add.at(self.sums, self._slots.band(slots[found]), figures[found])
            self.delivering.set()
