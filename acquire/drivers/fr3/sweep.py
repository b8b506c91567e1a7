"""Queues timed bursts a little ahead, and receives each one or records why it was lost.

Nothing is ever queued further ahead than `AHEAD` slots, so transmission ends by itself within
tens of milliseconds if this process dies.
"""

from collections import Counter, deque
from dataclasses import dataclass, field

import numpy as np

from acquire.device import DeviceError
from acquire.drivers.fr3.sounder import LEAD, Sounder
from acquire.drivers.fr3.switching import Switch
from acquire.drivers.fr3.usrp import UsrpPair
from rigs.sections.fr3 import Fr3Setup

AHEAD = 16
"""A radio queues about 500 words of commands, and a slot takes up to 30."""
AHEAD_S = 0.1
START_S = 0.02
"""From reading the device's time to the first slot that can be met."""
GRACE_S = 0.1
ERROR_DELAY_S = 0.002
STAMP_TOLERANCE = 16
"""Samples by which a burst's timestamp may differ from the one asked for."""
HELD = 2
"""This many bursts are held until any transmit error could have arrived."""
MAX_RESTARTS = 5
"""Fresh starts in a row that bring no burst."""
MAX_EVENTS = 100


@dataclass(frozen=True)
class Burst:
    """What the receive antennas heard in one slot."""

    slot: int
    tick: int
    samples: np.ndarray


@dataclass
class StreamErrors:
    """Streaming errors. All are counted, and the first few are kept with their slots."""

    counts: Counter[str] = field(default_factory=Counter)
    first: list[tuple[str, int]] = field(default_factory=list)

    def note(self, kind: str, slot: int) -> None:
        self.counts[kind] += 1
        if len(self.first) < MAX_EVENTS:
            self.first.append((kind, slot))


class Sweep:
    """One take's transmission. Call `step` until done, then `finish`."""

    def __init__(self, pair: UsrpPair, switch: Switch, setup: Fr3Setup, sounder: Sounder) -> None:
        self._pair = pair
        self._switch = switch
        self._sounder = sounder
        self._slots = setup.slots
        self._guard_s = setup.guard_s
        self._shape = setup.receiver.antennas, sounder.window
        self._ahead = int(np.clip(AHEAD_S * self._slots.rate, 1, AHEAD))
        self.errors = StreamErrors()
        self._queued: deque[int] = deque()
        self._held: deque[Burst] = deque()
        self._spoilt: deque[int] = deque(maxlen=4 * AHEAD)
        self._band: int | None = None
        self._restarts = 0
        self._explained_losses = 0
        self._receive_metadata = pair.types.RXMetadata()
        self._transmit_metadata = pair.types.TXAsyncMetadata()
        self.next_slot = 0
        """The first that has not been queued or given up."""
        self.heard_tick = 0
        """The latest device time that has reached the host."""
        self._extra_wait_s = 0.0
        switch.start()
        self._catch_up(0)
        self.first_slot = self.next_slot

    def step(self) -> list[Burst]:
        """Queue what is due, wait for one burst, and return those now known to be intact."""
        self._fill()
        self._listen()
        return self._release(HELD)

    def finish(self) -> list[Burst]:
        """Receive all that is queued, since an error can wait behind good samples."""
        while self._queued:
            self._listen()
        self._drain(ERROR_DELAY_S)
        return self._release(0, ERROR_DELAY_S)

    def _catch_up(self, wait_s: float) -> None:
        """With nothing queued, skip to the first slot that can still be met."""
        slots = self._slots
        now = self._pair.now()
        self.heard_tick = now
        lead_s = max(wait_s, START_S + self._guard_s * self._switch.timed)
        reachable = -(-(now + round(lead_s * slots.sample_rate)) // slots.ticks)
        self.next_slot = max(self.next_slot, reachable)
        self._extra_wait_s = (self.next_slot + slots.idle) / slots.rate - now / slots.sample_rate

    def _fill(self) -> None:
        slots = self._slots
        while len(self._queued) < self._ahead:
            slot = self.next_slot
            band = slots.band(self.next_slot)
            if band != self._band and not self._switch.timed:
                if self._queued:
                    return
                self._switch.select(band, 0)
                self._band = band
                # Half of the guard is for the requests, and half for the oscillators to settle.
                self._catch_up(self._guard_s / 2)
                if self.next_slot >= slot + slots.dwell > slot + 1 and slot != self.first_slot:
                    raise DeviceError(
                        "Retuning the front ends takes longer than a dwell.",
                        "Check the network to them, or lengthen fr3.guard.",
                    )
                continue
            self.next_slot += 1
            if slots.is_sounded(slot):
                self._queue(slot, band)

    def _queue(self, slot: int, band: int) -> None:
        """Queue a slot's change of band and then its burst. A board runs them in that order."""
        pair = self._pair
        types = self._pair.types
        tick = slot * self._slots.ticks
        if band != self._band:
            self._switch.select(band, tick - LEAD)
            self._band = band
        command = types.StreamCMD(types.StreamMode.num_done)
        command.num_samps = self._sounder.window
        command.stream_now = False
        command.time_spec = pair.time_spec(tick - LEAD)
        pair.receive_stream.issue_stream_cmd(command)
        self._queued.append(slot)

        metadata = types.TXMetadata()
        burst = self._sounder.bursts[band]
        metadata.start_of_burst = metadata.end_of_burst = metadata.has_time_spec = True
        metadata.time_spec = pair.time_spec(tick)
        if pair.transmit_stream.send(burst, metadata, GRACE_S) < burst.shape[1]:
            self.errors.note("send_timeout", slot)
            self._spoilt.append(slot)
            metadata.start_of_burst = metadata.has_time_spec = False
            pair.transmit_stream.send(np.zeros((len(burst), 1), np.complex64), metadata, GRACE_S)

    def _listen(self) -> None:
        due = self._queued[0]
        metadata = self._receive_metadata
        error = self._receive(self._extra_wait_s + self._ahead / self._slots.rate + GRACE_S)
        self._extra_wait_s = 0.0
        if error == "none":
            return
        if error == "overflow" and metadata.out_of_sequence:
            self.errors.note("dropped_packet", due)  # the network's loss: the queue is intact
            self._explained_losses += 1
            return
        self.errors.note(error, due)
        if error == "late" and self._held:
            self._held.pop()  # its change of band may have come too late to settle
        self._restarts += 1
        if self._restarts >= MAX_RESTARTS:
            raise DeviceError(
                f"The receiver's X310 delivers no samples ({error}).",
                "Check the network to it, then re-initialise the radio.",
            )
        # What the radio still has queued is unknown now. Hear it out, then start afresh.
        self._drain((self._ahead + 1) / self._slots.rate + ERROR_DELAY_S)
        self._band = None if self._switch.timed else self._band
        self._catch_up(0)

    def _receive(self, timeout_s: float) -> str:
        """Call `recv` once and return its error. Only a burst's timestamp decides its slot."""
        samples = np.empty(self._shape, np.complex64)
        metadata = self._receive_metadata
        count = self._pair.receive_stream.recv(samples, metadata, timeout_s)
        if (error := metadata.error_code.name) != "none":
            return error
        tick = self._pair.ticks(metadata.time_spec) if metadata.has_time_spec else -1
        slot = round((tick + LEAD) / self._slots.ticks)
        is_whole = count == samples.shape[1]
        if is_whole and abs(tick + LEAD - slot * self._slots.ticks) <= STAMP_TOLERANCE:
            if slot in self._queued:
                self._note_skipped(slot)
                self._held.append(Burst(slot, tick, samples))
                self._restarts = 0
                self.heard_tick = tick + count
        else:
            self.errors.note("part_burst", slot)
        while self._queued and self._queued[0] <= slot:
            self._queued.popleft()
        return error

    def _note_skipped(self, slot: int) -> None:
        """Account for bursts that were due before this one and never came.

        UHD reports a late command only once a `recv` times out, which it never does while later
        bursts arrive.
        """
        skipped = [queued for queued in self._queued if queued < slot][self._explained_losses :]
        self._explained_losses = 0
        for late in skipped:
            self.errors.note("late", late)
        if skipped:
            # The changes of band on either side may have come too late to settle.
            self._spoilt.append(slot)
            self._spoilt += [burst.slot for burst in self._held][-1:]

    def _release(self, keep: int, wait_s: float = 0.0) -> list[Burst]:
        metadata = self._transmit_metadata
        while self._pair.transmit_stream.recv_async_msg(metadata, wait_s):
            if (event := metadata.event_code.name) != "burst_ack":
                recent = [burst.slot for burst in self._held] or [self.next_slot]
                if metadata.has_time_spec:
                    recent = [round(self._pair.ticks(metadata.time_spec) / self._slots.ticks)]
                self.errors.note("late_burst" if event == "time_error" else event, recent[-1])
                self._spoilt += recent
        ready = [self._held.popleft() for _ in range(len(self._held) - keep)]
        return [burst for burst in ready if burst.slot not in self._spoilt]

    def _drain(self, timeout_s: float) -> None:
        for _ in range(4 * AHEAD):
            if (error := self._receive(timeout_s)) == "timeout":
                break
            if error != "none":
                self.errors.note(error, self.next_slot)
        self._queued.clear()
        self._explained_losses = 0
