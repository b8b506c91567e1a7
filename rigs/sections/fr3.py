"""The `fr3` section of a rig: two USRP X310s that take turns between bands."""

from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rigs.document import StrictModel
from rigs.geometry.links import SPEED_OF_LIGHT, Link
from rigs.sections.nodes import Position

MAX_BANDS = 8
MAX_SLOT_RATE = 4000
DEFAULT_GUARD_S = {"gpio": 0.001, "pi-radio": 0.1}
"""The time allowed for a change of band, by the way of switching (chosen, not measured)."""

Slot = TypeVar("Slot", int, np.ndarray)
_HOST = r"[0-9A-Za-z][0-9A-Za-z.-]{0,252}"
_LOWER_CASE = BeforeValidator(lambda word: str(word).lower())


def _check_hertz(hertz: float) -> float:
    if not 1e7 <= hertz <= 3e11:
        raise ValueError(f"{hertz:g} is not a radio frequency in hertz; write 10 GHz as 10e9")
    return hertz


Hertz = Annotated[float, AfterValidator(_check_hertz)]


class Band(StrictModel):
    """One carrier. A bare number is its frequency."""

    frequency: Hertz
    sideband: Annotated[Literal["upper", "lower"], _LOWER_CASE] = "upper"
    """Which side of their oscillator the front ends use. The lower one mirrors the spectrum."""
    gpio: int | None = Field(default=None, ge=1, le=0xFFF)
    """The lines of bank FP0 that select it, as a number. Default: line 0, line 1, ... in order."""
    high_lo: Hertz | None = None
    """What a Pi-Radio's first oscillator is tuned to. Recording with Pi-Radios needs it."""

    @model_validator(mode="before")
    @classmethod
    def _from_number(cls, data: Any) -> Any:
        return {"frequency": data} if isinstance(data, str | int | float) else data

    @property
    def wavelength(self) -> float:
        return SPEED_OF_LIGHT / self.frequency


class Radio(StrictModel):
    """One X310 and the front end that takes its intermediate frequency to the bands."""

    position: Position
    """Where the antennas are, in metres: [x, y] or [x, y, z]."""
    address: str | None = Field(default=None, pattern=rf"^{_HOST}$")
    """The X310's IP address. Only recording needs it."""
    antennas: int = Field(default=2, ge=1, le=2)
    gain: float = Field(default=15.0, ge=0, le=90)
    """The X310's gain in decibels."""
    port: str | None = Field(default=None, pattern=r"^[0-9A-Za-z/]{1,12}$")
    """The daughterboards' connector. Default: TX/RX to transmit and RX2 to receive."""
    front_end: str | None = Field(
        default=None, pattern=rf"^{_HOST}(:[0-5]?[0-9]{{1,4}}|:6[0-4][0-9]{{3}})?$"
    )
    """A Pi-Radio's host, or host:port."""
    front_end_gain: float | None = Field(default=None, ge=0, le=100)
    """In the Pi-Radio's own units. Default: left as it is."""


class Slots(StrictModel):
    """The time-division plan. Slot n begins n * `ticks` samples after the device's time zero."""

    sample_rate: float = Field(gt=0)
    ticks: int = Field(ge=1)
    bands: int = Field(ge=1, le=MAX_BANDS)
    dwell: int = Field(default=1, ge=1, le=1_000_000)
    """How many slots in a row serve one band."""
    idle: int = Field(default=0, ge=0)
    """Slots at the start of each dwell that are left for retuning."""

    @property
    def rate(self) -> float:
        return self.sample_rate / self.ticks

    @property
    def per_frame(self) -> int:
        """Interleaved bands share a frame. Bands that dwell have frames to themselves."""
        return self.bands if self.dwell == 1 else 1

    def band(self, slot: Slot) -> Slot:
        return slot // self.dwell % self.bands

    def is_sounded(self, slot: Slot) -> Any:
        return slot % self.dwell >= self.idle


class Fr3Link(Link):
    """The FR3 link. A rig has only one, so its name is the modality's."""

    @property
    def name(self) -> str:
        return self.modality


class Fr3Setup(StrictModel):
    """A channel sounder that serves its bands in turn."""

    transmitter: Radio
    receiver: Radio
    host: str | None = None
    """The machine that both X310s are attached to."""
    required: bool = True
    bands: tuple[Band, ...] = Field(
        default=(Band(frequency=10e9), Band(frequency=15e9)), min_length=1, max_length=MAX_BANDS
    )
    frame_rate: float = Field(default=200.0, ge=1, le=MAX_SLOT_RATE)
    """Frames per second in each band, while it is that band's turn."""
    sample_rate: float = Field(default=40e6, ge=1e6, le=200e6)
    master_clock_rate: float = 200e6
    """200e6 or 184.32e6. The sample rate must divide it."""
    intermediate_frequency: Hertz = 3e9
    """What the X310s are tuned to, once."""
    fft_size: int = Field(default=512, ge=256, le=2048)
    subcarriers: int = Field(default=250, ge=64)
    switching: Annotated[Literal["gpio", "pi-radio"], _LOWER_CASE] = "gpio"
    guard: float | None = Field(default=None, gt=0, le=10)
    """Seconds allowed for a change of band. Real front ends need it; simulated ones take 0.001
    by GPIO and 0.1 by Pi-Radio."""
    dwell: float = Field(default=0.4, gt=0, le=60)
    """With Pi-Radios: seconds of sounding in one band before the next."""
    low_lo: Hertz | None = None
    """With Pi-Radios: their second oscillator. Default: left as it is."""
    raw_iq: bool = False
    """Keep every received burst as well as the channel estimates."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Refuse settings that an X310 cannot run."""
        if self.master_clock_rate not in (200e6, 184.32e6):
            raise ValueError(
                f"master_clock_rate {self.master_clock_rate:g} is not 200e6 or 184.32e6"
            )
        divisor = self.master_clock_rate / self.sample_rate
        step = 1 if divisor <= 128 else 2  # above 128, an X310 decimates by even numbers only
        nearest = max(round(divisor / step), 1) * step
        if abs(divisor - nearest) > 1e-6 * divisor:
            raise ValueError(
                f"an X310 cannot run at sample_rate {self.sample_rate:g}; the nearest that "
                f"master_clock_rate allows is {self.master_clock_rate / nearest:.8g}"
            )
        if self.fft_size & (self.fft_size - 1):
            raise ValueError(f"fft_size {self.fft_size} is not a power of two, such as 256")
        if self.subcarriers % 2 or self.subcarriers > self.fft_size - 2:
            raise ValueError(
                f"subcarriers {self.subcarriers} must be even and at most {self.fft_size - 2}"
            )
        for key, values in ("frequency", self.frequencies), ("gpio", self.gpio_words):
            if len(set(values)) < len(values):
                raise ValueError(f"two bands have the same {key}; give each its own")
        # A burst and the time listened around it never take more than eight symbols.
        needed = 8 * self.fft_size / self.sample_rate
        if self.switching == "gpio":
            needed += self.guard_s
        if (most := min(1 / needed, MAX_SLOT_RATE)) < self.slots.rate:
            raise ValueError(
                f"frame_rate {self.frame_rate:g} leaves no time for each burst and its guard; "
                f"use at most {int(most / self.slots.per_frame)}, or shorten the guard"
            )
        return self

    @property
    def frequencies(self) -> tuple[float, ...]:
        return tuple(band.frequency for band in self.bands)

    @property
    def gpio_words(self) -> tuple[int, ...]:
        return tuple(band.gpio or 1 << index for index, band in enumerate(self.bands))

    @property
    def high_los(self) -> tuple[float, ...]:
        """The Pi-Radios' oscillator for each band that gives one."""
        return tuple(band.high_lo for band in self.bands if band.high_lo)

    @property
    def occupied_share(self) -> float:
        """The share of the sample rate that the pilots span."""
        return (self.subcarriers + 1) / self.fft_size

    @property
    def guard_s(self) -> float:
        return DEFAULT_GUARD_S[self.switching] if self.guard is None else self.guard

    @property
    def link(self) -> Link:
        """The link at the lowest band, whose Doppler shifts alias least."""
        ends = self.transmitter.position, self.receiver.position
        return Fr3Link("fr3", "rx", *ends, max(band.wavelength for band in self.bands))

    @property
    def streams(self) -> int:
        return self.transmitter.antennas * self.receiver.antennas

    @property
    def subcarrier_numbers(self) -> np.ndarray:
        """The subcarriers in ascending order, without the centre, where the oscillators leak."""
        half = self.subcarriers // 2
        return np.r_[-half:0, 1 : half + 1]

    @property
    def slots(self) -> Slots:
        count = len(self.bands)
        rate = self.sample_rate
        if self.switching == "gpio" or count == 1:
            return Slots(sample_rate=rate, ticks=round(rate / self.frame_rate / count), bands=count)
        idle, sounded = (max(round(s * self.frame_rate), 1) for s in (self.guard_s, self.dwell))
        ticks = round(rate / self.frame_rate)
        return Slots(sample_rate=rate, ticks=ticks, bands=count, dwell=idle + sounded, idle=idle)
