"""Stands in for `uhd.usrp.MultiUSRP` and the front ends' web interface, over an `X310Pair`."""

import json
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from acquire.drivers.fr3.usrp import Fr3Edge
from sim.hardware.daughterboards import PER_X310, Direction
from sim.hardware.uhd_types import uhd_module
from sim.hardware.x310 import X310Pair
from sim.hardware.x310_streams import ReceiveStreamer, TransmitStreamer

# No vendor states these three times, so they are assumptions.
GPIO_SETTLING_S = 200e-6
LO_SETTLING_S = 0.02
HIGH_LO_RANGE_HZ = (6e9, 22e9)
REQUEST_S = 0.005

# A UBX daughterboard's limits.
FREQUENCY_RANGE_HZ = (10e6, 6e9)
GAIN_RANGE_DB = (0.0, 37.5)
GAIN_STEP_DB = 0.5
PORTS: dict[Direction, list[str]] = {"tx": ["TX/RX", "CAL"], "rx": ["TX/RX", "RX2", "CAL"]}

UNSHARED_PPS_OFFSET_S = 0.37
"""How far the receiver's time is off without the shared PPS. Any fraction of a second would do."""


def fr3_edge(pair: X310Pair, real_uhd: Any = None) -> Fr3Edge:
    """Return the driver's way to a simulated pair.

    :param real_uhd: The real binding, to use its value types.
    """
    uhd = uhd_module(real_uhd)
    uhd.usrp.MultiUSRP = partial(MultiUsrp, pair, uhd.types)
    return Fr3Edge(uhd, partial(_answer_http_get, pair))


class MultiUsrp:
    """The calls that the driver makes, under UHD's names."""

    def __init__(self, pair: X310Pair, types: Any, arguments: str) -> None:
        pair.update_faults()
        if "gone" in pair.faults:
            raise RuntimeError(f"LookupError: KeyError: No devices found for {arguments}")
        self._pair = pair
        self._types = types
        self._master_clock = float(arguments.rpartition("master_clock_rate=")[2])
        self._gpio = [{"CTRL": 0xFFF, "DDR": 0, "OUT": 0} for _ in range(2)]
        self._command_time: float | None = None
        self._sources: dict[str, str] = {}
        for direction in PORTS:
            methods: dict[str, Any] = {
                "set_{}_freq": partial(self._tune, direction),
                "get_{}_freq": partial(self._get, direction, "freq"),
                "get_{}_antennas": lambda chan, ports=PORTS[direction]: ports,
                "get_{}_sensor_names": lambda chan: ["lo_locked"],
                "get_{}_sensor": lambda name, chan: self._sensor(name, "lo_unlocked"),
                "set_{}_subdev_spec": lambda spec, mboard: None,
            }
            for key in ("rate", "gain", "antenna"):
                methods[f"set_{{}}_{key}"] = partial(self._set, direction, key)
                methods[f"get_{{}}_{key}"] = partial(self._get, direction, key)
            for name, method in methods.items():
                setattr(self, name.format(direction), method)

    def set_clock_source(self, source: str, mboard: int) -> None:
        self._sources["clock"] = source

    def set_time_source(self, source: str) -> None:
        self._sources["time"] = source

    def get_mboard_sensor(self, name: str, mboard: int) -> Any:
        self._pair.update_faults()
        return self._sensor(name, "unlocked" if mboard == 1 else None)

    def set_time_unknown_pps(self, time_spec: Any) -> None:
        if "no_pps" in self._pair.faults:
            raise RuntimeError("RuntimeError: Board 0 may not be getting a PPS signal!")
        self._pair.set_time(time_spec.get_real_secs())

    def get_time_now(self, mboard: int) -> Any:
        pair = self._pair
        pair.check_reachable()
        pair.wait_until(pair.busy_until[mboard])
        if not pair.streaming:
            pair.follow_wall_clock()
        pair.streaming = False
        return self._types.TimeSpec(float(pair.now))

    def get_time_last_pps(self, mboard: int) -> Any:
        seconds = float(self._pair.now // 1)
        is_shared = self._sources == {"clock": "external", "time": "external"}
        if mboard == 1 and (not is_shared or "receiver_no_pps" in self._pair.faults):
            seconds += UNSHARED_PPS_OFFSET_S
        return self._types.TimeSpec(seconds)

    def get_mboard_name(self, mboard: int) -> str:
        return "simulated X310"

    def get_master_clock_rate(self, mboard: int) -> float:
        return self._master_clock

    def get_rx_num_channels(self) -> int:
        return PER_X310 + self._pair.setup.receiver.antennas

    def get_tx_stream(self, arguments: Any) -> TransmitStreamer:
        return TransmitStreamer(self._pair, self._types, list(arguments.channels))

    def get_rx_stream(self, arguments: Any) -> ReceiveStreamer:
        return ReceiveStreamer(self._pair, self._types, list(arguments.channels))

    def set_command_time(self, time_spec: Any) -> None:
        self._command_time = time_spec.get_real_secs()

    def clear_command_time(self) -> None:
        self._command_time = None

    def set_gpio_attr(self, bank: str, attr: str, value: int, mask: int, mboard: int) -> None:
        pair = self._pair
        pair.check_reachable()
        runs_at = pair.queue_command(mboard, self._command_time)
        lines = self._gpio[mboard]
        lines[attr] = lines[attr] & ~mask | value & mask
        if pair.setup.switching == "gpio" and bank == "FP0":
            word = lines["OUT"] & lines["DDR"] & ~lines["CTRL"]
            band = _band_of(word, pair.setup.gpio_words)
            pair.retune_front_end(mboard, band, runs_at, GPIO_SETTLING_S)

    def _get(self, direction: str, key: str, chan: int) -> Any:
        return self._pair.settings[direction, key, chan]

    def _set(self, direction: str, key: str, value: Any, chan: int) -> None:
        if key == "rate":
            self._check_converter_is_untimed()
            value = self._master_clock / round(self._master_clock / value)
        elif key == "gain":
            value = GAIN_STEP_DB * round(float(np.clip(value, *GAIN_RANGE_DB)) / GAIN_STEP_DB)
        self._pair.settings[direction, key, chan] = value

    def _tune(self, direction: Direction, request: Any, chan: int) -> None:
        pair = self._pair
        if request.dsp_freq_policy.name != "none":
            self._check_converter_is_untimed()
        hertz = float(np.clip(request.target_freq, *FREQUENCY_RANGE_HZ))
        pair.settings[direction, "freq", chan] = hertz
        runs_at = pair.queue_command(0 if direction == "tx" else 1, self._command_time)
        met_time = self._command_time if runs_at == self._command_time else None
        pair.daughterboards.tune(direction, chan % PER_X310, met_time, pair.rng)

    def _check_converter_is_untimed(self) -> None:
        if self._command_time is not None:
            raise RuntimeError("A timed command to an idle DDC or DUC has jammed the X310")

    def _sensor(self, name: str, unlocking_fault: str | None) -> Any:
        self._pair.check_reachable()
        is_locked = unlocking_fault not in self._pair.faults
        return self._types.SensorValue(name, is_locked, "locked", "unlocked")


def _answer_http_get(pair: X310Pair, host: str, path: str) -> bytes:
    """Act as a Pi-Radio, which answers with the value that it has taken."""
    pair.front_end_requests.append((host, path))
    url = urlsplit(path)
    asked = dict(parse_qsl(url.query))
    if url.path == "/gain":
        return json.dumps({asked["trx"]: {asked["chan"]: float(asked["v"])}}).encode()
    frequency = float(asked["freq"])
    if url.path == "/high_lo":
        frequency = min(max(frequency, HIGH_LO_RANGE_HZ[0]), HIGH_LO_RANGE_HZ[1])
        pair.wait_until(pair.now + REQUEST_S)
        band = _band_of(frequency, pair.setup.high_los)
        for board, radio in enumerate((pair.setup.transmitter, pair.setup.receiver)):
            if str(radio.front_end) == host:
                pair.retune_front_end(board, band, pair.now, LO_SETTLING_S)
    return json.dumps({"frequency": frequency}).encode()


def _band_of(value: float, value_by_band: tuple[float, ...]) -> int | None:
    return value_by_band.index(value) if value in value_by_band else None
