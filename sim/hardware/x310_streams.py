"""The simulated X310s' streamers: timed bursts out, timed windows in, and what goes wrong.

Accidents: `overflow` (part of a burst, then 50 ms of nothing), `dropped_packet` (the network loses
a burst), `stall` (the host sleeps, so its next commands are late), `underflow` (a burst is sent
with a hole in it) and `send_timeout`.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from sim.hardware.x310 import X310Pair

MAX_COMMANDS = 32
RESTART_S = 0.05
STALL_S = 0.08


@dataclass(frozen=True)
class Flight:
    """Bursts in one band, each heard in a window of one length."""

    band: int
    true_times: np.ndarray
    sent: np.ndarray
    """complex64 (burst, transmit antenna, sample): placed as they lie in the window, and turned
    by the oscillators' phases. Zeros where nothing reaches the receiver."""
    gain_db: float


Carrier = Callable[[Flight], np.ndarray]
"""Gives what the receiver's converters see, (burst, receive antenna, sample)."""


@dataclass
class _Window:
    start: float
    count: int
    is_late: bool
    samples: np.ndarray | None = None


class TransmitStreamer:
    def __init__(self, pair: "X310Pair", channels: list[int] | None = None) -> None:
        self._pair, self.channels = pair, channels or []
        self.bursts: deque[tuple[float, np.ndarray]] = deque(maxlen=2 * MAX_COMMANDS)
        """The latest to have been accepted, with their device times."""
        self._events: deque[tuple[float, str]] = deque(maxlen=1000)

    def send(self, samples: np.ndarray, about: Any, timeout: float) -> int:
        pair = self._pair
        pair.answer()
        _check_buffer(samples, self.channels)
        if not about.has_time_spec:
            return samples.shape[1]
        start, accident = about.time_spec.get_real_secs(), _take(pair, "underflow", "send_timeout")
        if start < pair.now:
            self._events.append((start, "time_error"))
            return samples.shape[1]
        count = samples.shape[1] * 2 // 3 if accident else samples.shape[1]
        self.bursts.append((start, samples[:, :count]))
        self._events.append((start, "underflow" if accident == "underflow" else "burst_ack"))
        return count if accident == "send_timeout" else samples.shape[1]

    def recv_async_msg(self, about: Any, timeout: float) -> bool:
        if not self._events or self._events[0][0] > self._pair.now:
            return False
        types, (start, event) = self._pair.types, self._events.popleft()
        about.event_code = getattr(types.TXMetadataEventCode, event)
        about.has_time_spec, about.time_spec = True, types.TimeSpec(start)
        return True


class ReceiveStreamer:
    def __init__(self, pair: "X310Pair", channels: list[int] | None = None) -> None:
        self._pair, self.channels = pair, channels or []
        self._windows: deque[_Window] = deque()
        self._overflowed = False

    def issue_stream_cmd(self, command: Any) -> None:
        pair, start = self._pair, command.time_spec.get_real_secs()
        pair.answer()
        if command.stream_now or len(self._windows) >= MAX_COMMANDS:
            raise RuntimeError(f"The simulated radio takes up to {MAX_COMMANDS} timed commands")
        pair.streaming, is_late = True, max(pair.now, pair.busy_until[1]) > start
        self._windows.append(_Window(start, command.num_samps, is_late))

    def recv(self, samples: np.ndarray, about: Any, timeout: float) -> int:
        pair, windows = self._pair, self._windows
        _check_buffer(samples, self.channels)
        about.out_of_sequence = about.has_time_spec = False

        def failing(error: str) -> int:
            about.error_code = getattr(pair.types.RXMetadataErrorCode, error)
            return 0

        if self._overflowed:  # the report waits behind the good samples
            self._overflowed = False
            return failing("overflow")
        if windows and windows[0].samples is None:
            self._render()
        if pair.faults & {"mute", "gone"}:
            windows.clear()
        if not windows or windows[0].start > pair.now + timeout:
            pair.reach(pair.now + timeout)
            return failing("timeout")
        if (window := windows.popleft()).is_late or window.samples is None:
            return failing("late")
        pair.reach(window.start + window.count / pair.setup.sample_rate)
        count, accident = window.count, _take(pair, "overflow", "dropped_packet", "stall")
        if accident == "dropped_packet":
            about.out_of_sequence = True
            return failing("overflow")
        if accident == "stall":
            pair.reach(pair.now + STALL_S)
        if accident == "overflow":
            count, self._overflowed = int(pair.rng.integers(1, count + 1)), True
            restart = window.start + RESTART_S * pair.rng.uniform(0.1, 1.2)
            while windows and windows[0].start < restart:
                windows.popleft()
        samples[:, :count] = window.samples[:, :count]
        about.has_time_spec, about.time_spec = True, pair.types.TimeSpec(window.start)
        about.error_code = pair.types.RXMetadataErrorCode.none
        return count

    def _render(self) -> None:
        """All the windows that are queued, since many cost little more than one."""
        pair, rate = self._pair, self._pair.setup.sample_rate
        pair.watch()
        bursts = list(pair.sender.bursts)
        groups: dict[int, list[tuple[_Window, np.ndarray]]] = {}
        starts = np.array([start for start, _ in bursts])
        for window in (w for w in self._windows if w.samples is None):
            end = window.start + window.count / rate
            sent = np.zeros((len(pair.sender.channels), window.count), np.complex64)
            sending, hearing = (pair.tuning(board, window.start, end) for board in (0, 1))
            if sending and hearing and sending.band == hearing.band and "silent" not in pair.faults:
                for index in np.flatnonzero((starts >= window.start) & (starts < end)):
                    first = round((starts[index] - window.start) * rate)
                    burst = bursts[index][1][:, : window.count - first]
                    turn = np.complex64(np.exp(1j * (sending.phase - hearing.phase)))
                    sent[:, first : first + burst.shape[1]] = burst * turn
            groups.setdefault((hearing and hearing.band) or 0, []).append((window, sent))
        gain = pair.setting("tx", "gain", pair.sender.channels[0])
        gain += pair.setting("rx", "gain", self.channels[0])
        for band, members in groups.items():
            times = pair.true_time(np.array([window.start for window, _ in members]))
            heard = pair.carry(Flight(band, times, np.stack([sent for _, sent in members]), gain))
            for (window, _), samples in zip(members, heard, strict=True):
                window.samples = samples


def _take(pair: "X310Pair", *kinds: str) -> str | None:
    return pair.accidents.popleft() if pair.accidents and pair.accidents[0] in kinds else None


def _check_buffer(samples: np.ndarray, channels: list[int]) -> None:
    """The real binding checks none of this, and would corrupt or lose samples."""
    if (
        samples.dtype != np.complex64
        or not samples.flags.c_contiguous
        or len(samples) != len(channels)
    ):
        raise RuntimeError("A buffer must be contiguous complex64 (channel, sample)")
