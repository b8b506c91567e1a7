"""Two X310s behind one `MultiUSRP`, with front ends: their settings, time and command queues.

Commands are judged late against the time of the last sample delivered and not against the wall
clock, so a busy computer delays a simulated radio without making it lose bursts.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from acquire.clocks.clock import Clock
from acquire.drivers.fr3.usrp import Vendor
from rigs.sections.fr3 import Fr3Setup
from sim.hardware.clock import DeviceClock
from sim.hardware.uhd_types import uhd_module
from sim.hardware.x310_streams import Carrier, ReceiveStreamer, TransmitStreamer

Fault = Literal["gone", "silent", "unlocked", "no_pps", "receiver_no_pps", "lo_unlocked", "mute"]
"""These last while they are in `X310Pair.faults`. A `mute` receiver sends no packets."""

GPIO_SETTLING_S, LO_SETTLING_S = 200e-6, 0.02
REQUEST_S = 0.005
FREQUENCY_RANGE, GAIN_RANGE = (10e6, 6e9), (0.0, 37.5)
"""A UBX daughterboard's."""
_PORTS = {"tx": ["TX/RX", "CAL"], "rx": ["TX/RX", "RX2", "CAL"]}


@dataclass(frozen=True)
class Tuning:
    """A front end's state from a device time on. Each retune gives its oscillator a new phase."""

    since: float
    settled: float
    band: int | None
    phase: float


class X310Pair:
    """Stands in for `uhd.usrp.MultiUSRP`. Board 0 is wired to transmit and board 1 to receive.

    :param real_uhd: the real binding, to use its value types.
    :param watch: called now and then, to update `faults` and `accidents`.
    """

    def __init__(
        self,
        setup: Fr3Setup,
        carry: Carrier,
        true_clock: Clock,
        crystal: DeviceClock,
        rng: np.random.Generator,
        *,
        real_uhd: Any = None,
        watch: Callable[[], None] = lambda: None,
    ) -> None:
        self.setup, self.carry, self.true_clock, self.rng = setup, carry, true_clock, rng
        self.watch, self._crystal = watch, crystal
        self.faults: set[Fault] = set()
        self.accidents: deque[str] = deque()
        """Each happens once, to the next burst: see `sim.hardware.x310_streams`."""
        self.now = self._origin = 0.0
        self.streaming = False
        """Whether there has been a stream command since the time was last read."""
        self.busy_until = [0.0, 0.0]
        """When each board will have run the commands that it has been given."""
        self.tunings = [deque([Tuning(-np.inf, 0, None, 0)], 128) for _ in range(2)]
        self.front_end_requests: deque[tuple[str, str]] = deque(maxlen=100)
        self._settings: dict[tuple[str, str, int], Any] = {}
        self._gpio = [{"CTRL": 0xFFF, "DDR": 0, "OUT": 0} for _ in range(2)]
        self._command_time: float | None = None
        self._sources: dict[str, str] = {}
        self._master_clock = 200e6

        self._uhd = uhd_module(real_uhd)
        self._uhd.usrp.MultiUSRP, self.types = self._connect, self._uhd.types
        self.sender, self.listener = TransmitStreamer(self), ReceiveStreamer(self)
        for way in ("tx", "rx"):
            for key in ("rate", "freq", "gain", "antenna"):
                setattr(self, f"set_{way}_{key}", partial(self._set, way, key))
                setattr(self, f"get_{way}_{key}", partial(self.setting, way, key))
            setattr(self, f"get_{way}_antennas", lambda chan, way=way: _PORTS[way])
            setattr(self, f"get_{way}_sensor_names", lambda chan: ["lo_locked"])
            setattr(self, f"get_{way}_sensor", lambda name, chan: self._lock(name, "lo_unlocked"))
            setattr(self, f"set_{way}_subdev_spec", lambda spec, mboard: None)

    @property
    def vendor(self) -> Vendor:
        return Vendor(self._uhd, self._http_get)

    def setting(self, way: str, key: str, chan: int) -> Any:
        return self._settings[way, key, chan]

    def true_time(self, device_s: Any) -> Any:
        return self._crystal.true_time(device_s + self._origin)

    def reach(self, device_s: float) -> None:
        """Wait for a device time."""
        self.now = max(self.now, device_s)
        if (wait := self.true_time(self.now) - self.true_clock.now()) > 0:
            self.true_clock.sleep(wait)

    def tuning(self, board: int, start: float, end: float) -> Tuning | None:
        """A front end's state, if it is settled in a band throughout."""
        tuning = next(t for t in reversed(self.tunings[board]) if t.since < end)
        return tuning if tuning.band is not None and tuning.settled <= start else None

    def answer(self) -> None:
        if "gone" in self.faults:
            raise RuntimeError("RfnocError: OpTimeout: Control operation timed out waiting for ACK")

    def set_clock_source(self, source: str, mboard: int) -> None:
        self._sources["clock"] = source

    def set_time_source(self, source: str) -> None:
        self._sources["time"] = source

    def get_mboard_sensor(self, name: str, mboard: int) -> Any:
        self.watch()
        return self._lock(name, "unlocked" if mboard else None)

    def set_time_unknown_pps(self, time_spec: Any) -> None:
        if "no_pps" in self.faults:
            raise RuntimeError("RuntimeError: Board 0 may not be getting a PPS signal!")
        self._origin = self._crystal.read(self.true_clock.now()) - time_spec.get_real_secs()
        self.now, self.busy_until = time_spec.get_real_secs(), [0.0, 0.0]
        self.tunings = [deque([Tuning(-np.inf, 0, None, 0)], 128) for _ in range(2)]

    def get_time_now(self, mboard: int) -> Any:
        self.answer()
        self.reach(self.busy_until[mboard])
        if not self.streaming:
            self.now = max(self.now, self._crystal.read(self.true_clock.now()) - self._origin)
        self.streaming = False
        return self.types.TimeSpec(float(self.now))

    def get_time_last_pps(self, mboard: int) -> Any:
        shared = self._sources == {"clock": "external", "time": "external"}
        astray = mboard == 1 and (not shared or "receiver_no_pps" in self.faults)
        return self.types.TimeSpec(float(self.now // 1) + 0.37 * astray)

    def get_mboard_name(self, mboard: int) -> str:
        return "simulated X310"

    def get_master_clock_rate(self, mboard: int) -> float:
        return self._master_clock

    def get_rx_num_channels(self) -> int:
        return 4

    def get_tx_stream(self, arguments: Any) -> TransmitStreamer:
        self.sender = TransmitStreamer(self, list(arguments.channels))
        return self.sender

    def get_rx_stream(self, arguments: Any) -> ReceiveStreamer:
        self.listener = ReceiveStreamer(self, list(arguments.channels))
        return self.listener

    def set_command_time(self, time_spec: Any) -> None:
        self._command_time = time_spec.get_real_secs()

    def clear_command_time(self) -> None:
        self._command_time = None

    def set_gpio_attr(self, bank: str, attr: str, value: int, mask: int, mboard: int) -> None:
        self.answer()
        # A timed command holds back those behind it, and a late one runs at once without a word.
        when = max(self.now, self.busy_until[mboard], self._command_time or 0.0)
        self.busy_until[mboard], lines = when, self._gpio[mboard]
        lines[attr] = lines[attr] & ~mask | value & mask
        if self.setup.switching == "gpio" and bank == "FP0":
            word = lines["OUT"] & lines["DDR"] & ~lines["CTRL"]
            self._retune(mboard, word, self.setup.gpio_words, when, GPIO_SETTLING_S)

    def _connect(self, arguments: str) -> "X310Pair":
        self.watch()
        if "gone" in self.faults:
            raise RuntimeError(f"LookupError: KeyError: No devices found for {arguments}")
        self._master_clock = float(arguments.rpartition("master_clock_rate=")[2])
        return self

    def _set(self, way: str, key: str, value: Any, chan: int) -> None:
        if self._command_time is not None:
            raise RuntimeError("A timed command to an idle DDC or DUC has jammed the X310")
        if key == "rate":
            value = self._master_clock / round(self._master_clock / value)
        elif key == "freq":
            value = float(np.clip(value.target_freq, *FREQUENCY_RANGE))
        elif key == "gain":
            value = round(2 * float(np.clip(value, *GAIN_RANGE))) / 2
        self._settings[way, key, chan] = value

    def _lock(self, name: str, fault: Fault | None) -> Any:
        self.answer()
        return self.types.SensorValue(name, fault not in self.faults, "locked", "unlocked")

    def _http_get(self, host: str, path: str) -> None:
        self.front_end_requests.append((host, path))
        if (url := urlsplit(path)).path != "/high_lo":
            return
        self.reach(self.now + REQUEST_S)
        hertz = float(dict(parse_qsl(url.query))["freq"])
        for board, radio in enumerate((self.setup.transmitter, self.setup.receiver)):
            if str(radio.front_end) == host:
                self._retune(board, hertz, self.setup.high_los, self.now, LO_SETTLING_S)

    def _retune(self, board: int, value: float, known: tuple, when: float, settling: float) -> None:
        band = known.index(value) if value in known else None
        phase = self.rng.uniform(0, 2 * np.pi)
        self.tunings[board].append(Tuning(when, when + settling, band, phase))
