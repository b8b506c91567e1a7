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
RATE_TOLERANCE = 1e-7
"""As a share of the sample rate."""
LOCK_POLL_S = 0.1
TUNING_LEAD_S = 0.2
"""How far ahead the timed tuning is set. It is twice what UHD's manual uses for two channels."""

_SUBDEVICES = {1: "A:0", 2: "A:0 B:0"}
_DEFAULT_PORTS = {"tx": "TX/RX", "rx": "RX2"}


@dataclass(frozen=True)
class Fr3Edge:
    """The vendors' software that the driver calls, or its stand-in."""

    uhd: Any
    """The `uhd` module."""
    http_get: Callable[[str, str], bytes]
    """Asks a front end, given as host or host:port, for a path."""


@dataclass(frozen=True)
class _Channel:
    """One daughterboard, in the direction that it is used in."""

    usrp: Any
    direction: str
    number: int
    role: str
    """One of `BOARDS`."""
    radio: Radio

    def call(self, method: str, *arguments: Any) -> Any:
        """Call the `MultiUSRP` method whose name has `{}` in place of `tx` or `rx`."""
        return getattr(self.usrp, method.format(self.direction))(*arguments, self.number)

    def is_locked(self) -> bool:
        if "lo_locked" not in self.call("get_{}_sensor_names"):
            return True
        return self.call("get_{}_sensor", "lo_locked").to_bool()


@contextmanager
def uhd_errors(doing: str) -> Iterator[None]:
    """Turn the RuntimeError that UHD's binding raises for every failure into a `DeviceError`."""
    try:
        yield
    except RuntimeError as error:
        raise DeviceError(
            f"UHD failed while {doing}: {' '.join(str(error).split()).rstrip('.')}.",
            "Check both X310s' power, cables and addresses, that no other program has them, and "
            "that their FPGA images match this UHD.",
        ) from None


class UsrpPair:
    """Construction sets both X310s up and reads their settings back. It transmits nothing."""

    def __init__(self, uhd: Any, setup: Fr3Setup, clock: Clock) -> None:
        self.types = uhd.types
        self._uhd = uhd
        self._setup = setup
        self._clock = clock
        self.usrp = uhd.usrp.MultiUSRP(
            f"type=x300,addr0={setup.transmitter.address},addr1={setup.receiver.address},"
            f"master_clock_rate={setup.master_clock_rate:.0f}"
        )
        self._share_time()
        self.usrp.set_tx_subdev_spec(
            uhd.usrp.SubdevSpec(_SUBDEVICES[setup.transmitter.antennas]), 0
        )
        self.usrp.set_rx_subdev_spec(uhd.usrp.SubdevSpec(_SUBDEVICES[setup.receiver.antennas]), 1)
        # Receive channels are numbered on from board 0's, which depend on its daughterboards.
        first = self.usrp.get_rx_num_channels() - setup.receiver.antennas
        sending = [
            _Channel(self.usrp, "tx", number, "transmitter", setup.transmitter)
            for number in range(setup.transmitter.antennas)
        ]
        receiving = [
            _Channel(self.usrp, "rx", number, "receiver", setup.receiver)
            for number in range(first, first + setup.receiver.antennas)
        ]
        for channel in sending + receiving:
            self._configure(channel)
        tuned_together = self._retune_together(sending + receiving)
        self.hardware = " and ".join(self.usrp.get_mboard_name(board) for board in (0, 1))
        self.settings: dict[str, JsonValue] = {
            "hardware": self.hardware,
            "master_clock_rate": self.usrp.get_master_clock_rate(0),
            "tuned_together": tuned_together,
            "transmit": [self._read_back(channel) for channel in sending],
            "receive": [self._read_back(channel) for channel in receiving],
        }
        self.transmit_stream = self.usrp.get_tx_stream(self._stream_args(sending))
        self.receive_stream = self.usrp.get_rx_stream(self._stream_args(receiving))

    def time_spec(self, tick: int) -> Any:
        return self.types.TimeSpec.from_ticks(tick, self._setup.sample_rate)

    def ticks(self, time_spec: Any) -> int:
        return time_spec.to_ticks(self._setup.sample_rate)

    def now(self) -> int:
        """Return the device time in samples, after any timed command that is queued has run."""
        return self.ticks(self.usrp.get_time_now(1))

    def check_synchronised(self) -> None:
        for board in (0, 1):
            if not self._is_locked(board):
                raise self._unlocked(board)
        # A pulse may fall between the two boards' readings once, but not in two tries in a row.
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
            except RuntimeError:  # An X3x0 waits for the lock itself, and raises without it.
                raise self._unlocked(board) from None
            if not self._wait_for(partial(self._is_locked, board)):
                raise self._unlocked(board)
        self.usrp.set_time_source("external")
        try:
            self.usrp.set_time_unknown_pps(self.types.TimeSpec(0.0))
        except RuntimeError:
            raise DeviceError(
                "The transmitter's X310 sees no PPS.", "Connect the shared PPS to its PPS TRIG IN."
            ) from None
        # The pulse that set the time may still be stamped with the old time.
        self._wait_for(self._pulses_agree)
        self.check_synchronised()

    def _is_locked(self, board: int) -> bool:
        return self.usrp.get_mboard_sensor("ref_locked", board).to_bool()

    def _unlocked(self, board: int) -> DeviceError:
        return DeviceError(
            f"The {BOARDS[board]}'s X310 is not locked to the 10 MHz reference.",
            "Connect the shared 10 MHz to its REF IN, and switch the source on.",
        )

    def _wait_for(self, test: Callable[[], bool]) -> bool:
        deadline = self._clock.now() + LOCK_WAIT_S
        while not test():
            if self._clock.now() >= deadline:
                return False
            self._clock.sleep(LOCK_POLL_S)
        return True

    def _configure(self, channel: _Channel) -> None:
        """Set a channel's port, rate, frequency and gain with untimed commands."""
        name = channel.role
        port = channel.radio.port or _DEFAULT_PORTS[channel.direction]
        ports = channel.call("get_{}_antennas")
        if port not in ports:
            raise DeviceError(
                f"The {name}'s daughterboard has no port '{port}'.",
                f"Set fr3.{name}.port to one of: {', '.join(ports)}.",
            )
        channel.call("set_{}_antenna", port)
        channel.call("set_{}_rate", self._setup.sample_rate)
        channel.call("set_{}_freq", self.types.TuneRequest(self._setup.intermediate_frequency))
        channel.call("set_{}_gain", channel.radio.gain)

    def _retune_together(self, channels: list[_Channel]) -> bool:
        """Tune all synthesisers again at one command time, and say whether that time was met.

        An untimed tuning leaves each daughterboard at a random phase. The digital converters keep
        their untimed setting, because a timed command to an idle one can jam an X310.
        """
        request = self.types.TuneRequest(self._setup.intermediate_frequency)
        request.dsp_freq_policy = self.types.TuneRequestPolicy.none
        due = self._clock.now() + TUNING_LEAD_S
        tick = self.now() + round(TUNING_LEAD_S * self._setup.sample_rate)
        self.usrp.set_command_time(self.time_spec(tick))
        try:
            for channel in channels:
                channel.call("set_{}_freq", request)
        finally:
            self.usrp.clear_command_time()
        was_in_time = self._clock.now() < due
        self.now()  # This returns once the tuning has run.
        return was_in_time

    def _read_back(self, channel: _Channel) -> JsonValue:
        """Return a channel's settings, and refuse them if they are not those of the rig."""
        setup = self._setup
        name = channel.role
        actual = {
            key: channel.call(f"get_{{}}_{key}") for key in ("rate", "freq", "gain", "antenna")
        }
        for key, setting, asked, tolerance in [
            ("rate", "sample_rate", setup.sample_rate, RATE_TOLERANCE * setup.sample_rate),
            ("freq", "intermediate_frequency", setup.intermediate_frequency, TUNING_TOLERANCE_HZ),
            ("gain", f"{name}.gain", channel.radio.gain, GAIN_TOLERANCE_DB),
        ]:
            if abs(actual[key] - asked) > tolerance:
                raise DeviceError(
                    f"The {name}'s X310 gives {actual[key]:.9g} for fr3.{setting}, "
                    f"not {asked:.9g}.",
                    "Write a value that its daughterboard and master clock can give.",
                )
        if not self._wait_for(channel.is_locked):
            raise DeviceError(
                f"The {name}'s daughterboard does not lock at {actual['freq']:.9g} Hz.",
                "Check the 10 MHz reference's level, or choose another intermediate_frequency.",
            )
        return actual

    def _stream_args(self, channels: list[_Channel]) -> Any:
        arguments = self._uhd.usrp.StreamArgs("fc32", "sc16")
        arguments.channels = [channel.number for channel in channels]
        return arguments
