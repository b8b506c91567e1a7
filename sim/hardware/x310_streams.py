"""The simulated X310s' streamers: timed bursts out, timed windows in, and what goes wrong.

Accidents: `overflow` (part of a burst, then 50 ms of nothing), `dropped_packet` (the network loses
a burst), `stall` (the host sleeps, so its next commands are late), `underflow` (a burst is sent
with a hole in it) and `send_timeout`.
"""

from collections import deque
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from sim.hardware.x310 import MAX_COMMANDS, BurstBatch, X310Pair

RESTART_S = 0.05
"""How long a radio takes to stream again after an overflow, from UHD's source."""
STALL_S = 0.08
"""Twice as long as the driver queues ahead, so that a stall always makes it late."""


@dataclass
class _Window:
    start: float
    count: int
    is_late: bool
    samples: np.ndarray | None = None


class TransmitStreamer:
    """Stands in for UHD's `tx_streamer`."""

    def __init__(self, pair: X310Pair, types: Any, channels: list[int]) -> None:
        self._pair = pair
        self._types = types
        pair.transmit_channels = channels
        self._events: deque[tuple[float, str]] = deque(maxlen=1000)

    def send(self, samples: np.ndarray, metadata: Any, timeout: float) -> int:
        pair = self._pair
        pair.check_reachable()
        _check_buffer(samples, pair.transmit_channels)
        if not metadata.has_time_spec:
            return samples.shape[1]
        start = metadata.time_spec.get_real_secs()
        accident = _next_accident(pair, "underflow", "send_timeout")
        if start < pair.now:
            self._events.append((start, "time_error"))
            return samples.shape[1]
        count = samples.shape[1] * 2 // 3 if accident else samples.shape[1]
        pair.sent_bursts.append((start, samples[:, :count]))
        self._events.append((start, "underflow" if accident == "underflow" else "burst_ack"))
        return count if accident == "send_timeout" else samples.shape[1]

    def recv_async_msg(self, metadata: Any, timeout: float) -> bool:
        if not self._events or self._events[0][0] > self._pair.now:
            return False
        start, event = self._events.popleft()
        metadata.event_code = getattr(self._types.TXMetadataEventCode, event)
        metadata.has_time_spec = True
        metadata.time_spec = self._types.TimeSpec(start)
        return True


class ReceiveStreamer:
    """Stands in for UHD's `rx_streamer`."""

    def __init__(self, pair: X310Pair, types: Any, channels: list[int]) -> None:
        self._pair = pair
        self._types = types
        self._channels = channels
        self._windows: deque[_Window] = deque()
        self._overflowed = False
        self._was_late = False

    def issue_stream_cmd(self, command: Any) -> None:
        pair = self._pair
        start = command.time_spec.get_real_secs()
        pair.check_reachable()
        if command.stream_now or len(self._windows) >= MAX_COMMANDS:
            raise RuntimeError(f"The simulated radio takes up to {MAX_COMMANDS} timed commands")
        pair.streaming = True
        is_late = max(pair.now, pair.busy_until[1]) > start
        self._windows.append(_Window(start, command.num_samps, is_late))

    def recv(self, samples: np.ndarray, metadata: Any, timeout: float) -> int:
        pair = self._pair
        windows = self._windows
        _check_buffer(samples, self._channels)
        metadata.out_of_sequence = metadata.has_time_spec = False

        def fail_with(error: str) -> int:
            metadata.error_code = getattr(self._types.RXMetadataErrorCode, error)
            return 0

        if self._overflowed:  # The report comes after the good samples.
            self._overflowed = False
            return fail_with("overflow")
        if windows and windows[0].samples is None:
            pair.update_faults()
        if pair.faults & {"mute", "gone"}:
            windows.clear()
        while windows and windows[0].is_late:
            windows.popleft()
            self._was_late = True
        if not windows or windows[0].start > pair.now + timeout:
            pair.wait_until(pair.now + timeout)
            # UHD looks for a late command only once it has waited for samples in vain.
            error = "late" if self._was_late else "timeout"
            self._was_late = False
            return fail_with(error)
        if windows[0].samples is None:
            self._render()
        window = windows.popleft()
        pair.wait_until(window.start + window.count / pair.setup.sample_rate)
        count = window.count
        accident = _next_accident(pair, "overflow", "dropped_packet", "stall")
        if accident == "dropped_packet":
            metadata.out_of_sequence = True
            return fail_with("overflow")
        if accident == "stall":
            pair.wait_until(pair.now + STALL_S)
        if accident == "overflow":
            count = int(pair.rng.integers(1, count + 1))
            self._overflowed = True
            restart = window.start + RESTART_S * pair.rng.uniform(0.1, 1.2)
            while windows and windows[0].start < restart:
                windows.popleft()
        samples[:, :count] = cast(np.ndarray, window.samples)[:, :count]
        metadata.has_time_spec = True
        metadata.time_spec = self._types.TimeSpec(window.start)
        metadata.error_code = self._types.RXMetadataErrorCode.none
        return count

    def _render(self) -> None:
        """Render all queued windows at once, since many cost little more than one."""
        pair = self._pair
        bursts = list(pair.sent_bursts)
        starts = np.array([start for start, _ in bursts])
        by_band: dict[int, list[tuple[_Window, np.ndarray]]] = {}
        for window in self._windows:
            if window.samples is None:
                band, sent = self._sent_during(window, bursts, starts)
                by_band.setdefault(band, []).append((window, sent))
        gain_db = pair.settings["tx", "gain", pair.transmit_channels[0]]
        gain_db += pair.settings["rx", "gain", self._channels[0]]
        for band, members in by_band.items():
            times = pair.true_time(np.array([window.start for window, _ in members]))
            sent = np.stack([sent for _, sent in members])
            sent *= pair.daughterboards.phasors("tx", len(pair.transmit_channels), times[0])
            receive_phasors = pair.daughterboards.phasors("rx", len(self._channels), times[0])
            received = pair.propagate(BurstBatch(band, times, sent, gain_db, receive_phasors))
            for (window, _), samples in zip(members, received, strict=True):
                window.samples = samples

    def _sent_during(
        self, window: _Window, bursts: list[tuple[float, np.ndarray]], starts: np.ndarray
    ) -> tuple[int, np.ndarray]:
        """Return the receiver's band during a window, and what is transmitted in that band."""
        pair = self._pair
        rate = pair.setup.sample_rate
        end = window.start + window.count / rate
        sent = np.zeros((len(pair.transmit_channels), window.count), np.complex64)
        sending, receiving = (pair.settled_tuning(board, window.start, end) for board in (0, 1))
        if receiving is None or receiving.band is None:
            return 0, sent
        if sending and sending.band == receiving.band and "silent" not in pair.faults:
            rotation = np.complex64(np.exp(1j * (sending.phase - receiving.phase)))
            for index in np.flatnonzero((starts >= window.start) & (starts < end)):
                first = round((starts[index] - window.start) * rate)
                burst = bursts[index][1][:, : window.count - first]
                sent[:, first : first + burst.shape[1]] = burst * rotation
        return receiving.band, sent


def _next_accident(pair: X310Pair, *kinds: str) -> str | None:
    """Take the next accident off the queue, if it is of one of these kinds."""
    return pair.accidents.popleft() if pair.accidents and pair.accidents[0] in kinds else None


def _check_buffer(samples: np.ndarray, channels: list[int]) -> None:
    """Refuse a buffer with which the real binding would silently corrupt or lose samples."""
    if (
        samples.dtype != np.complex64
        or not samples.flags.c_contiguous
        or len(samples) != len(channels)
    ):
        raise RuntimeError("A buffer must be contiguous complex64 (channel, sample)")
