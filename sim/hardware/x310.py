"""The state of two simulated X310s and their front ends: time, tuning, faults and sent bursts.

`sim.hardware.multi_usrp` and `sim.hardware.x310_streams` put UHD's interface on it. Commands are
judged late against the time of the last sample delivered and not against the wall clock, so a busy
computer delays a simulated radio without making it lose bursts.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from acquire.clocks.clock import Clock
from rigs.sections.fr3 import Fr3Setup
from sim.hardware.clock import DeviceClock
from sim.hardware.daughterboards import Daughterboards

Fault = Literal["gone", "silent", "unlocked", "no_pps", "receiver_no_pps", "lo_unlocked", "mute"]
"""A lasting fault. A `mute` receiver sends no packets."""

MAX_COMMANDS = 32
"""The depth of a radio's queue of stream commands, from UHD's FPGA source."""
TUNINGS_KEPT = 128


@dataclass(frozen=True)
class BurstBatch:
    """Bursts in one band, each received in a window of one length."""

    band: int
    true_times: np.ndarray
    sent: np.ndarray
    """complex64 (burst, transmit antenna, sample), placed as they lie in the window and rotated
    by the oscillators' phases. It is zero where nothing reaches the receiver."""
    gain_db: float
    receive_phasors: np.ndarray | complex = 1
    """The rotation by each receive antenna's daughterboard, as (antenna, 1)."""


Propagation = Callable[[BurstBatch], np.ndarray]
"""Returns what the receiver's converters see, as (burst, receive antenna, sample)."""


@dataclass(frozen=True)
class Tuning:
    """A front end's state from a device time on. Each retune gives its oscillator a new phase."""

    since: float
    settled: float
    band: int | None
    phase: float


class X310Pair:
    """Board 0 is wired to transmit and board 1 to receive.

    :param seed: Chooses the hardware, whereas `rng` decides what differs from run to run.
    :param update_faults: Called now and then, to update `faults` and `accidents`.
    """

    def __init__(
        self,
        setup: Fr3Setup,
        propagate: Propagation,
        true_clock: Clock,
        crystal: DeviceClock,
        rng: np.random.Generator,
        *,
        seed: int = 0,
        update_faults: Callable[[], None] = lambda: None,
    ) -> None:
        self.setup = setup
        self.propagate = propagate
        self.rng = rng
        self.update_faults = update_faults
        self.daughterboards = Daughterboards(seed)
        self.faults: set[Fault] = set()
        self.accidents: deque[str] = deque()
        """Each happens once, to the next burst: see `sim.hardware.x310_streams`."""
        self.streaming = False
        """Whether there has been a stream command since the time was last read."""
        self.settings: dict[tuple[str, str, int], Any] = {}
        """By direction, name and channel."""
        self.transmit_channels: list[int] = []
        self.sent_bursts: deque[tuple[float, np.ndarray]] = deque(maxlen=2 * MAX_COMMANDS)
        """The latest bursts that the transmitter accepted, with their device times."""
        self.front_end_requests: deque[tuple[str, str]] = deque(maxlen=100)
        self._true_clock = true_clock
        self._crystal = crystal
        self.set_time(0.0)

    def set_time(self, device_s: float) -> None:
        """Restart the device time, which empties the command queues."""
        self._origin = self._crystal.read(self._true_clock.now()) - device_s
        self.now = device_s
        self.busy_until = [0.0, 0.0]
        """When each board will have run the commands that it has been given."""
        self.tunings = [deque([Tuning(-np.inf, 0, None, 0)], TUNINGS_KEPT) for _ in range(2)]

    def true_time(self, device_s: Any) -> Any:
        return self._crystal.true_time(device_s + self._origin)

    def follow_wall_clock(self) -> None:
        """Move the device time on to the present."""
        self.now = max(self.now, self._crystal.read(self._true_clock.now()) - self._origin)

    def wait_until(self, device_s: float) -> None:
        self.now = max(self.now, device_s)
        wait_s = self.true_time(self.now) - self._true_clock.now()
        if wait_s > 0:
            self._true_clock.sleep(wait_s)

    def queue_command(self, board: int, command_time: float | None) -> float:
        """Return the device time at which a command will run.

        A timed command holds back those behind it, and a late one runs at once with no error.
        """
        self.busy_until[board] = max(self.now, self.busy_until[board], command_time or 0.0)
        return self.busy_until[board]

    def retune_front_end(self, board: int, band: int | None, at: float, settling_s: float) -> None:
        phase = self.rng.uniform(0, 2 * np.pi)
        self.tunings[board].append(Tuning(at, at + settling_s, band, phase))

    def settled_tuning(self, board: int, start: float, end: float) -> Tuning | None:
        """Return a front end's state, if it is settled in one band from `start` to `end`."""
        tuning = next(each for each in reversed(self.tunings[board]) if each.since < end)
        if tuning.band is None or tuning.settled > start:
            return None
        return tuning

    def check_reachable(self) -> None:
        if "gone" in self.faults:
            raise RuntimeError("RfnocError: OpTimeout: Control operation timed out waiting for ACK")
