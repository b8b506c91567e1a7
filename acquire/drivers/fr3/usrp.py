"""Two X310s as one `MultiUSRP`: board 0 transmits and board 1 receives."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import JsonValue

from acquire.clocks.clock import Clock
from acquire.device import DeviceError
from rigs.sections.fr3 import Fr3Setup, Radio

BOARDS = ("transmitter", "receiver")
LOCK_WAIT_S = 3.0
TUNING_TOLERANCE_HZ = 100.0
GAIN_TOLERANCE_DB = 1.0

_SLOTS = {1: "A:0", 2: "A:0 B:0"}
_DEFAULT_PORTS = {"tx": "TX/RX", "rx": "RX2"}


@dataclass(frozen=True)
class Vendor:
    """The driver's edge."""

    uhd: Any
    """The `uhd` module."""
    http_get: Callable[[str, str], None]
    """Asks a front end, given as host or host:port, for a path."""


@contextmanager
def uhd_errors(doing: str) -> Iterator[None]:
    """UHD's binding raises each of its exceptions as a RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        raise DeviceError(
            f"UHD failed while {doing}: {' '.join(str(error).split()).rstrip('.')}.",
            "Check both X310s' power, cables and addresses, that no other program has them, and "
            "that their FPGA images match this UHD.",
        ) from None


class UsrpPair:
    """Set up, checked and read back on construction. It sends nothing by itself."""

    def __init__(self, uhd: Any, setup: Fr3Setup, clock: Clock) -> None:
        self.types, self._uhd, self._setup, self._clock = uhd.types, uhd, setup, clock
        self.usrp = uhd.usrp.MultiUSRP(
            f"type=x300,addr0={setup.transmitter.address},addr1={setup.receiver.address},"
            f"master_clock_rate={setup.master_clock_rate:.0f}"
        )
        self._share_time()
        self.usrp.set_tx_subdev_spec(uhd.usrp.SubdevSpec(_SLOTS[setup.transmitter.antennas]), 0)
        self.usrp.set_rx_subdev_spec(uhd.usrp.SubdevSpec(_SLOTS[setup.receiver.antennas]), 1)
        # Receive channels are numbered on from board 0's, which depend on its daughterboards.
        first = self.usrp.get_rx_num_channels() - setup.receiver.antennas
        sending = list(range(setup.transmitter.antennas))
        receiving = list(range(first, first + setup.receiver.antennas))
        self.hardware = " and ".join(self.usrp.get_mboard_name(board) for board in (0, 1))
        self.settings: dict[str, JsonValue] = {
            "hardware": self.hardware,
            "master_clock_rate": self.usrp.get_master_clock_rate(0),
            "transmit": [self._tune("tx", channel, setup.transmitter) for channel in sending],
            "receive": [self._tune("rx", channel, setup.receiver) for channel in receiving],
        }
        self.sender = self.usrp.get_tx_stream(self._stream_args(sending))
        self.listener = self.usrp.get_rx_stream(self._stream_args(receiving))

    def time_spec(self, tick: int) -> Any:
        return self.types.TimeSpec.from_ticks(tick, self._setup.sample_rate)

    def ticks(self, time_spec: Any) -> int:
        return time_spec.to_ticks(self._setup.sample_rate)

    def now(self) -> int:
        """Device time in samples. The answer waits behind any timed command that is queued."""
        return self.ticks(self.usrp.get_time_now(1))

    def check_synchronised(self) -> None:
        for board in (0, 1):
            if not self._is_locked(board):
                raise self._unlocked(board)
        # A pulse may come between two readings, but not twice running.
        if not (self._pulses_agree() or self._pulses_agree()):
            raise DeviceError(
                "The X310s' times differ: they did not see their last PPS at the same moment.",
                "Feed both PPS inputs from one source through cables of equal length, then "
                "re-initialise the radio.",
            )

    def _pulses_agree(self) -> bool:
        return len({self.ticks(self.usrp.get_time_last_pps(board)) for board in (0, 1)}) == 1

    def _share_time(self) -> None:
        for board in (0, 1):
            try:
                self.usrp.set_clock_source("external", board)
            except RuntimeError:  # an X3x0 waits for the lock itself
                raise self._unlocked(board) from None
            if not self._comes_true(partial(self._is_locked, board)):
                raise self._unlocked(board)
        self.usrp.set_time_source("external")
        try:
            self.usrp.set_time_unknown_pps(self.types.TimeSpec(0.0))
        except RuntimeError:
            raise DeviceError(
                "The transmitter's X310 sees no PPS.", "Connect the shared PPS to its PPS TRIG IN."
            ) from None
        self._comes_true(self._pulses_agree)  # the pulse that set the time may bear the old one
        self.check_synchronised()

    def _is_locked(self, board: int) -> bool:
        return self.usrp.get_mboard_sensor("ref_locked", board).to_bool()

    def _unlocked(self, board: int) -> DeviceError:
        return DeviceError(
            f"The {BOARDS[board]}'s X310 is not locked to the 10 MHz reference.",
            "Connect the shared 10 MHz to its REF IN, and switch the source on.",
        )

    def _comes_true(self, test: Callable[[], bool]) -> bool:
        deadline = self._clock.now() + LOCK_WAIT_S
        while not (passed := test()) and self._clock.now() < deadline:
            self._clock.sleep(0.1)
        return passed

    def _tune(self, way: str, channel: int, radio: Radio) -> JsonValue:
        """Set a channel up once, untimed, and refuse it if the device does something else."""

        def call(method: str, *arguments: Any) -> Any:
            return getattr(self.usrp, method.format(way))(*arguments, channel)

        setup, name = self._setup, BOARDS[way == "rx"]
        port = radio.port or _DEFAULT_PORTS[way]
        if port not in (ports := call("get_{}_antennas")):
            raise DeviceError(
                f"The {name}'s daughterboard has no port '{port}'.",
                f"Set fr3.{name}.port to one of: {', '.join(ports)}.",
            )
        call("set_{}_antenna", port)
        call("set_{}_rate", setup.sample_rate)
        call("set_{}_freq", self.types.TuneRequest(setup.intermediate_frequency))
        call("set_{}_gain", radio.gain)
        actual = {key: call(f"get_{{}}_{key}") for key in ("rate", "freq", "gain", "antenna")}
        for key, setting, asked, tolerance in [
            ("rate", "sample_rate", setup.sample_rate, 1e-7 * setup.sample_rate),
            ("freq", "intermediate_frequency", setup.intermediate_frequency, TUNING_TOLERANCE_HZ),
            ("gain", f"{name}.gain", radio.gain, GAIN_TOLERANCE_DB),
        ]:
            if abs(actual[key] - asked) > tolerance:
                raise DeviceError(
                    f"The {name}'s X310 gives {actual[key]:.9g} for fr3.{setting}, "
                    f"not {asked:.9g}.",
                    "Write a value that its daughterboard and master clock can give.",
                )
        has_sensor = "lo_locked" in call("get_{}_sensor_names")
        if has_sensor and not self._comes_true(
            lambda: call("get_{}_sensor", "lo_locked").to_bool()
        ):
            raise DeviceError(
                f"The {name}'s daughterboard does not lock at {actual['freq']:.9g} Hz.",
                "Check the 10 MHz reference's level, or choose another intermediate_frequency.",
            )
        return actual

    def _stream_args(self, channels: list[int]) -> Any:
        arguments = self._uhd.usrp.StreamArgs("fc32", "sc16")
        arguments.channels = channels
        return arguments
