"""The radio driver over the simulated X310s, joined by a cable in place of a room.

This needs neither numba nor the world, so it also runs under an interpreter that has UHD. There it
uses UHD's own value types and checks every call against the binding's signatures.
"""

import os
import re
from dataclasses import dataclass, field

import numpy as np

from acquire.clocks.clock import Clock
from acquire.drivers.fr3.driver import Fr3Driver
from acquire.kinds import Surroundings
from rigs.sections.fr3 import Fr3Setup
from sim.hardware.clock import DeviceClock
from sim.hardware.multi_usrp import fr3_edge
from sim.hardware.x310 import X310Pair

REAL_UHD = __import__("uhd") if os.environ.get("XGAIT_REAL_UHD") else None
CABLE = np.array([[[0.5, 0.2j], [-0.3, 0.4]], [[0.1, -0.25], [0.15j, 0.05]]], np.complex64)
"""(band, receive antenna, transmit antenna)."""
DELAY = 40
PI_RADIO_BANDS = [{"frequency": 10e9, "high_lo": 7e9}, {"frequency": 15e9, "high_lo": 12e9}]


def radio_setup(transmitter=(), receiver=(), **settings):
    ends = {
        "transmitter": {"position": (0, 0), "address": "192.0.2.1", "front_end": "tx.invalid"},
        "receiver": {"position": (4, 0), "address": "192.0.2.2", "front_end": "rx.invalid"},
    }
    ends["transmitter"].update(transmitter)
    ends["receiver"].update(receiver)
    if settings.get("switching") == "pi-radio":
        settings.setdefault("bands", PI_RADIO_BANDS)
    return Fr3Setup.model_validate(ends | settings)


def cable(batch):
    heard = CABLE[batch.band] @ np.roll(batch.sent, DELAY, -1) * batch.receive_phasors
    noise = np.random.default_rng(int(batch.true_times[0] * 1e6)).normal(0, 1e-3, heard.shape)
    return (heard * 10 ** (batch.gain_db / 20 - 1.5) + noise).clip(-1, 1).astype(np.complex64)


@dataclass(frozen=True)
class InstantClock(Clock):
    """Sleeping moves it on, and nothing else does."""

    elapsed: list = field(default_factory=lambda: [100.0])

    def now(self):
        return self.elapsed[0]

    def sleep(self, seconds):
        self.elapsed[0] += max(seconds, 0)


def x310s(setup, clock, propagate=cable):
    """The stand-in, and the edge that reaches it."""
    rng = np.random.default_rng(0)
    pair = X310Pair(setup, propagate, clock, DeviceClock(3, 20), rng)
    edge = fr3_edge(pair, REAL_UHD)
    if REAL_UHD:
        connect, real = edge.uhd.usrp.MultiUSRP, REAL_UHD.libpyuhd.usrp.multi_usrp

        def checked(arguments):
            assert REAL_UHD.types.DeviceAddr(arguments).to_dict().keys() >= {"addr0", "addr1"}
            return Checked(connect(arguments), real)

        edge.uhd.usrp.MultiUSRP = checked
    return pair, edge


def radio_driver(spool, setup=None, clock=None):
    setup, clock = setup or radio_setup(), clock or Clock()
    pair, edge = x310s(setup, clock)
    return pair, Fr3Driver(setup, Surroundings(edge, clock, spool))


class Checked:
    """Passes a call on only if the real class has a method that would take its arguments."""

    def __init__(self, stand_in, real):
        self._stand_in, self._real = stand_in, real

    def __getattr__(self, name):
        overloads = _overloads(getattr(self._real, name))

        def call(*arguments):
            assert any(_fit(arguments, overload) for overload in overloads), (name, arguments)
            result = getattr(self._stand_in, name)(*arguments)
            if name in ("get_rx_stream", "get_tx_stream"):
                return Checked(result, getattr(REAL_UHD.libpyuhd.usrp, f"{name[4:6]}_streamer"))
            return result

        return call


def _overloads(method):
    """Each as (type, is optional) pairs. pybind11 writes them into the docstring."""
    lists = re.findall(rf"{method.__name__}\(self: [\w.]+(.*)\) ->", method.__doc__)
    found = [re.findall(r", \w+: ([^,=]+)(=)?", text) for text in lists]
    return [[(kind.strip(), bool(default)) for kind, default in overload] for overload in found]


def _fit(arguments, overload):
    if len(arguments) > len(overload) or not all(opt for _, opt in overload[len(arguments) :]):
        return False
    return all(_is(value, kind) for value, (kind, _) in zip(arguments, overload, strict=False))


def _is(value, kind):
    if "Float" in kind or kind == "float":
        return isinstance(value, int | float)
    if "SupportsInt" in kind or kind == "int":
        return isinstance(value, int) and value >= 0
    plain = {"str": str, "bool": bool, "object": np.ndarray, "numpy.ndarray": np.ndarray}
    if kind in plain:
        return isinstance(value, plain[kind])
    name = re.split(r"[.:]", kind)[-1].removesuffix("_t")
    ours = {"rx_metadata": "RXMetadata", "async_metadata": "TXAsyncMetadata"}
    is_uhds = type(value).__module__.startswith("uhd")
    return type(value).__name__ == ours.get(name, name) and (is_uhds or name in ours)
