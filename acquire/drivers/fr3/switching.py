"""Changing band outside the X310s, which stay tuned to one intermediate frequency."""

import http.client
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import reduce
from operator import or_

from acquire.device import DeviceError
from acquire.drivers.fr3.usrp import UsrpPair
from rigs.sections.fr3 import Fr3Setup, Radio

BANK = "FP0"
PI_RADIO_PORT = 5111
HTTP_TIMEOUT_S = 2.0


class Switch(ABC):
    """Both front ends."""

    timed: bool
    """Whether a change can be queued ahead. If not, `select` is called with nothing in the air."""

    @abstractmethod
    def start(self) -> None:
        """Before a take's first burst."""

    @abstractmethod
    def select(self, band: int, tick: int) -> None:
        """Be in a band by a device time, if there is still time."""

    @abstractmethod
    def stop(self) -> None:
        """Leave the front ends as quiet as they can be."""


class GpioSwitch(Switch):
    """Lines of each X310's front-panel connector, written at exact device times."""

    timed = True

    def __init__(self, pair: UsrpPair, setup: Fr3Setup) -> None:
        self._pair, self._words = pair, setup.gpio_words
        self._mask = reduce(or_, self._words)
        self._guard = round(setup.guard_s * setup.sample_rate)
        self._write("OUT", 0)
        self._write("CTRL", 0)
        self._write("DDR", self._mask)

    def start(self) -> None:
        """The first `select` does all there is to do."""

    def select(self, band: int, tick: int) -> None:
        self._pair.usrp.set_command_time(self._pair.time_spec(tick - self._guard))
        try:
            self._write("OUT", self._words[band])
        finally:
            self._pair.usrp.clear_command_time()

    def stop(self) -> None:
        self._write("OUT", 0)

    def _write(self, register: str, value: int) -> None:
        for board in (0, 1):
            self._pair.usrp.set_gpio_attr(BANK, register, value, self._mask, board)


class PiRadioSwitch(Switch):
    """Pi-Radio's two-channel boards, retuned by HTTP requests whose timing is the host's."""

    timed = False

    def __init__(self, get: Callable[[str, str], None], setup: Fr3Setup) -> None:
        self._get, self._setup = get, setup
        self._radios = {"tx": setup.transmitter, "rx": setup.receiver}
        self.stop()
        self._set_gain("rx", setup.receiver.front_end_gain)
        if setup.low_lo:
            self._tell_both(f"/low_lo?freq={setup.low_lo:.0f}")
        self.select(0, 0)

    def start(self) -> None:
        self._set_gain("tx", self._setup.transmitter.front_end_gain)

    def select(self, band: int, tick: int) -> None:
        self._tell_both(f"/high_lo?freq={self._setup.high_los[band]:.0f}")

    def stop(self) -> None:
        # A gain that the rig does not give could not be put back, so it is left alone.
        self._set_gain("tx", self._setup.transmitter.front_end_gain and 0)

    def _set_gain(self, way: str, gain: float | None) -> None:
        radio = self._radios[way]
        for channel in range(radio.antennas if gain is not None else 0):
            self._tell(radio, f"/gain?trx={way}&chan={channel}&v={gain:g}")

    def _tell_both(self, path: str) -> None:
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda radio: self._tell(radio, path), self._radios.values()))

    def _tell(self, radio: Radio, path: str) -> None:
        self._get(str(radio.front_end), path)


def http_get(host: str, path: str) -> None:
    """Straight to the board: a proxy in the environment must not come between."""
    name, _, port = host.partition(":")
    problem = "does not answer"
    connection = http.client.HTTPConnection(name, int(port or PI_RADIO_PORT), HTTP_TIMEOUT_S)
    with suppress(OSError, http.client.HTTPException), closing(connection):
        connection.request("GET", path)
        with connection.getresponse() as response:
            response.read(4096)
            if response.status == http.HTTPStatus.OK:
                return
            problem = f"answers {response.status} to"
    raise DeviceError(
        f"The front end at {host} {problem} {path}.",
        "Check its power and cable, the rig's front_end, and that the value is within its range.",
    )
