"""Changing band outside the X310s, which stay tuned to one intermediate frequency."""

import http.client
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import reduce
from operator import getitem, or_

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
        """Get ready for a take's first burst."""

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
        self._pair = pair
        self._words = setup.gpio_words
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

    def __init__(self, get: Callable[[str, str], bytes], setup: Fr3Setup) -> None:
        self._get = get
        self._setup = setup
        self._radios = {"tx": setup.transmitter, "rx": setup.receiver}
        self.stop()
        self._set_gain("rx", setup.receiver.front_end_gain)
        if setup.low_lo:
            self._tune_both("low_lo", setup.low_lo)
        self.select(0, 0)

    def start(self) -> None:
        self._set_gain("tx", self._setup.transmitter.front_end_gain)

    def select(self, band: int, tick: int) -> None:
        self._tune_both("high_lo", self._setup.high_los[band])

    def stop(self) -> None:
        # A gain that the rig does not give could not be put back, so it is left alone.
        self._set_gain("tx", self._setup.transmitter.front_end_gain and 0)

    def _set_gain(self, way: str, gain: float | None) -> None:
        radio = self._radios[way]
        if gain is None:
            return
        for channel in range(radio.antennas):
            path = f"/gain?trx={way}&chan={channel}&v={gain:g}"
            self._tell(radio, path, (way, str(channel)), gain)

    def _tune_both(self, oscillator: str, hertz: float) -> None:
        def tune(radio: Radio) -> None:
            self._tell(radio, f"/{oscillator}?freq={hertz:.0f}", ("frequency",), hertz)

        with ThreadPoolExecutor(2) as pool:
            list(pool.map(tune, self._radios.values()))

    def _tell(self, radio: Radio, path: str, keys: tuple[str, ...], value: float) -> None:
        """Make a request, and require the value at `keys` in the board's JSON answer."""
        answer = self._get(str(radio.front_end), path)
        with suppress(ValueError, LookupError, TypeError):
            if math.isclose(float(reduce(getitem, keys, json.loads(answer))), value, rel_tol=1e-6):
                return
        raise DeviceError(
            f"The front end at {radio.front_end} did not confirm {path}. It answered: "
            f"{answer[:80].decode(errors='replace') or 'nothing'}",
            "Check that it is a Pi-Radio, and that the value is within its range.",
        )


def http_get(host: str, path: str) -> bytes:
    """Return a board's answer. No proxy in the environment comes between."""
    name, _, port = host.partition(":")
    problem = "does not answer"
    connection = http.client.HTTPConnection(name, int(port or PI_RADIO_PORT), HTTP_TIMEOUT_S)
    with suppress(OSError, http.client.HTTPException), closing(connection):
        connection.request("GET", path)
        with connection.getresponse() as response:
            answer = response.read(4096)
            if response.status == http.HTTPStatus.OK:
                return answer
            problem = f"answers {response.status} to"
    raise DeviceError(
        f"The front end at {host} {problem} {path}.",
        "Check its power and cable, the rig's front_end, and that the value is within its range.",
    )
