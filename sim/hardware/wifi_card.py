"""What every simulated Wi-Fi card does between its antennas and its estimate of the channel.

The sizes of each card's flaws are chosen so that its logs resemble real ones.
docs/reference/benchmarks.md compares the two.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar

import numpy as np

from rigs import XgaitError
from rigs.sections.wifi import CARD_ANTENNAS
from sim.hardware.clock import DeviceClock
from sim.physics.phasors import phasors
from sim.seeds import SmoothNoise, complex_noise, generator
from sim.world import World

POWER_AT_1_M_DBM = -42.0
NOISE_DBM = -79.0
"""The noise on each subcarrier's estimate, including all that the receiver adds itself."""
SENSITIVITY_DBM = -88.0
OPEN_SOCKET_DB = -45.0
"""The gain of a socket that has no antenna."""
CHAIN_SPREAD_DB = 1.5
DETECTION_STEP_S = 25e-9
"""Packets are detected on a grid of this spacing, which is one sample at 40 MHz."""
MAINS_RIPPLE = 0.004
"""Lamps and power supplies modulate the channel by this share, at twice the mains frequency."""
RIPPLE_HZ = 100
GARBLED = 0.0006
"""The share of packets that survive a collision, with `GARBLED_NOISE` times the noise power."""
GARBLED_NOISE = 60
STALLS_PER_S = 0.5
MEAN_STALL_S = 0.004
MAX_STALL_S = 0.02
BURST_INTERVAL_S = 190e-6
"""After a stall, the injector sends the waiting packets this far apart."""


@dataclass(frozen=True)
class Flaws:
    """What sets one kind of card apart."""

    distortion: float
    """The noise that grows with the signal, as a share of its amplitude."""
    typical_value: float
    """The card scales each record so that its integers have about this magnitude."""
    gain_jitter: float
    """The standard deviation of the logarithm of that scale, from packet to packet."""
    loss: float
    """The share of packets that are lost on the air."""
    send_jitter_s: float
    """A packet leaves up to this late."""
    send_overhead_s: float = 0.0
    """What a sender that sleeps for one period after each packet adds to that period."""


@dataclass(frozen=True)
class Estimates:
    """What a card has measured of some packets, before it writes them down."""

    times: np.ndarray
    """Each packet's true time in seconds."""
    numbers: np.ndarray
    """The sender's count of packets."""
    values: np.ndarray
    """Complex (packet, antenna, stream, subcarrier), at the card's scale."""
    dbm: np.ndarray
    """(packet, antenna)."""


@dataclass(frozen=True)
class SimulatedPackets:
    """The packets that a card received in some stretch of time."""

    times: np.ndarray
    """Each packet's true time in seconds."""
    log: bytes
    """The records as the card's logger writes them."""

    def records(self) -> list[bytes]:
        """Return each record of a binary log, in which all have one size."""
        size = len(self.log) // max(len(self.times), 1)
        return [self.log[k * size : (k + 1) * size] for k in range(len(self.times))]


@lru_cache(8)
def _injected(seed: int, rate: float, jitter_s: float, second: int) -> np.ndarray:
    """Return the times at which the injector sends one second's packets, on its own clock."""
    rng = generator(seed, "injector", second)
    due = np.arange(np.ceil(second * rate), np.ceil((second + 1) * rate)) / rate
    times = due + rng.uniform(0, jitter_s, len(due))
    for began in second + rng.uniform(0, 0.9, rng.poisson(STALLS_PER_S)):
        waiting = due >= began
        resumed = began + min(rng.exponential(MEAN_STALL_S), MAX_STALL_S)
        burst = resumed + BURST_INTERVAL_S * np.arange(waiting.sum())
        times[waiting] = np.maximum(times[waiting], burst)
    return np.sort(times)


class WifiCard(ABC):
    """One receiver. Ask it for consecutive stretches of true time."""

    flaws: ClassVar[Flaws]
    suffix: ClassVar[str]
    """The ending of its logs' names."""

    def __init__(
        self,
        world: World,
        receiver: str,
        clock: DeviceClock | None = None,
        streams: int | None = None,
        packet_rate: float | None = None,
    ) -> None:
        if not (setup := world.rig.wifi):
            raise XgaitError(f"Rig '{world.rig.name}' has no 'wifi' section. Add one.")
        self._world = world
        self._setup = setup
        self._link = f"wifi/{receiver}"
        self.streams = streams or setup.streams
        self._offsets_hz = world.physics(self._link, self.streams).offsets_hz
        self.clock = clock or world.clock(self._link)
        self.packet_rate = packet_rate or setup.packet_rate
        self.loss = 0.0
        """The share of packets that are lost on the air, beyond the card's usual share."""
        sockets = CARD_ANTENNAS[setup.recording_card]
        connected = np.arange(sockets) < setup.receivers[receiver].antennas
        self.antenna_gains_db = np.where(connected, 0, OPEN_SOCKET_DB)
        self._injector = world.clock("wifi/tx")

        rng = generator(world.seed, "card", self._link)
        chain_gains = 10 ** (rng.normal(0, CHAIN_SPREAD_DB, sockets) / 20)
        self._chains = chain_gains * np.exp(2j * np.pi * rng.random(sockets))
        # The receive filter droops and bends the phase towards the edges of the band.
        edge = self._offsets_hz / self._offsets_hz.max()
        self._filter = (1 - 0.3 * edge**4) * np.exp(0.5j * edge**3)
        self._mains = MAINS_RIPPLE * complex_noise(rng, sockets)[:, None, None]
        self._gain_drift = SmoothNoise(rng, 0.02, 0.3, 1)

    @abstractmethod
    def _encode(self, estimates: Estimates, microseconds: np.ndarray) -> bytes:
        """Return at least one packet's records, given the card's own time of each."""

    def receive(self, start: float, stop: float) -> SimulatedPackets:
        """Return the packets received in [start, stop) of true time."""
        flaws = self.flaws
        rng = generator(self._world.seed, "packets", self._link, self.clock, start)
        sent, numbers = self._sent(start, stop)
        arrives = rng.random(len(sent)) >= flaws.loss + self.loss
        channel = self._at_the_antennas(sent[arrives])
        power = (abs(channel) ** 2).mean((2, 3))
        heard = power.max(1, initial=0) > 10 ** (SENSITIVITY_DBM / 10)
        times = sent[arrives][heard]
        channel = channel[heard]
        power = power[heard]
        if not len(times):
            return SimulatedPackets(times, b"")

        total = power.mean(1)
        noise = 10 ** (NOISE_DBM / 10) + flaws.distortion**2 * power
        noise[rng.random(len(times)) < GARBLED] *= GARBLED_NOISE
        deviation = (noise**0.5).astype(np.float32)
        channel += complex_noise(rng, *channel.shape) * deviation[..., None, None]

        # The oscillators and the moment of detection differ for each packet, alike on all antennas.
        late = DETECTION_STEP_S * (rng.integers(0, 3, len(times)) + self._sampling_offset(times))
        phases = rng.uniform(0, 2 * np.pi, (len(times), 1))
        phases = phases - 2 * np.pi * late[:, None] * self._offsets_hz
        gain = flaws.typical_value / np.sqrt(total + noise.mean(1))
        gain *= np.exp(rng.normal(0, flaws.gain_jitter, len(times)))
        channel *= (phasors(phases) * gain.astype(np.float32)[:, None])[:, None, None]

        dbm = 10 * np.log10(power * self.streams + 10 ** (NOISE_DBM / 10 - 1.5))
        dbm += rng.normal(0, 0.25, dbm.shape) + 0.2 * self._gain_drift(times)
        estimates = Estimates(times, numbers[arrives][heard], channel, dbm)
        microseconds = np.floor(self.clock.read(times) * 1e6)
        return SimulatedPackets(times, self._encode(estimates, microseconds))

    def _sent(self, start: float, stop: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the true times and the numbers of the packets sent in [start, stop)."""
        rate = self.packet_rate / (1 + self.flaws.send_overhead_s * self.packet_rate)
        first, last = (int(np.floor(self._injector.read(time))) for time in (start, stop))
        seconds = [
            _injected(self._world.seed, rate, self.flaws.send_jitter_s, second)
            for second in range(first - 1, last + 1)
        ]
        times = np.sort(self._injector.true_time(np.concatenate(seconds)))
        numbers = int(np.ceil((first - 1) * rate)) + np.arange(len(times))
        wanted = (times >= start) & (times < stop)
        return times[wanted], numbers[wanted]

    def _at_the_antennas(self, times: np.ndarray) -> np.ndarray:
        """Return the signal (packet, antenna, stream, subcarrier), in square-root milliwatts."""
        decibels = POWER_AT_1_M_DBM + self.antenna_gains_db
        chains = self._chains * 10 ** (decibels / 20) / np.sqrt(self.streams)
        channel = self._world.response(self._link, times, self.streams)
        channel *= np.complex64(chains[:, None, None] * self._filter)
        ripple = np.sin(2 * np.pi * RIPPLE_HZ * times).astype(np.float32)
        channel *= 1 + self._mains * ripple[:, None, None, None]
        return channel

    def _sampling_offset(self, times: np.ndarray) -> np.ndarray:
        """Return where the sender's samples fall between the receiver's: a sawtooth from 0 to 1."""
        return (times * (self.clock.ppm - self._injector.ppm) * 1e-6 / DETECTION_STEP_S) % 1
