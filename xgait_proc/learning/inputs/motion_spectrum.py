"""Descriptors of an activity from one antenna, such as a Raspberry Pi's or an ESP32's.

With no second antenna to refer to, a body shows only as a faint ripple across the band. Its
strength says more about where the person stands than about what they do, and a fan can be as
strong. So these descriptors measure against each capture's own background, and say how long the
movement lasts, how fast it is, and how still the person is before and after it.

The constants were chosen on 58 real Raspberry Pi captures of four people in two rooms.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, special

from xgait_proc.learning.inputs.motion import blurred, describe_channel, describe_links
from xgait_proc.learning.inputs.source import Source
from xgait_proc.learning.inputs.spec import Parts
from xgait_proc.modalities.wifi.ripple import RIPPLE_RATE, Ripple, ripple
from xgait_proc.modalities.wifi.slow_csi import CSI_RATE, SlowCsi


class View(NamedTuple):
    """The same act as another person in another place might have done it."""

    band: tuple[float, float] = (0, 1)
    """The share of the subcarriers. Each part of the band fades in its own way."""
    duration: float = 1.0
    strength: float = 1.0
    added_noise: float = 0.0
    """As a multiple of the capture's own."""


VIEWS = (
    View(),
    View(duration=0.87, strength=0.5, added_noise=3),
    View(duration=1.15, strength=2),
    View(band=(0, 0.65), strength=0.5),
    View(band=(0.35, 1), added_noise=3),
    View(band=(0.17, 0.83), strength=2),
)
TERMS = 7
"""Polynomials across the whole band. They hold the echoes of a room and little of the noise."""

WINDOW = np.hanning(26)[1:-1]
HOP = 5
"""In samples, so frames are half a second long and a tenth of a second apart."""
HERTZ = fft.fftfreq(32, 1 / RIPPLE_RATE)
LEVEL_EDGES_HZ = (0, 1.5, 3.5, 7, 12, 18, 26)
SPEED_EDGES_HZ = (0, 2, 4, 7, 10, 14, 19, 26)
STAGE_EDGES = np.array([-45, -30, -20, -13, -8, -4, 0, 4, 8, 13, 20, 30, 45])
"""In frames from the middle of the movement."""
BACKGROUND_PERCENTILE = 20
ECHO_OVER_BACKGROUND = 2.5
"""The factor of power above which a bin holds an echo."""
HALF_PRESENT = 4.0
"""An echo this many backgrounds strong counts half. Stronger ones all count about once."""

_MIN_SAMPLES = 100
_EFFORT_SHARES = (0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95)
_RANKS = np.array([0, 3, 6, 10, 15, 20, 27, 35, 50, 70])
_TO_MOTION_SCALE = 30.0
"""Brings a ripple to the size of the changes that `describe_channel` was designed for."""


def motion_spectrum(source: Source) -> Parts:
    """Return the descriptors of every link, side by side."""
    return describe_links(source, _views)


def _views(found: SlowCsi, spans: list[slice]) -> np.ndarray:
    """Return (window, view, value)."""
    if found.packets is None:
        return np.zeros((len(spans), len(VIEWS), _descriptor_count()))
    whole = ripple(found.packets)
    scale = len(whole.values) / len(found.values)
    windows = [whole.part(int(span.start * scale), int(span.stop * scale) + 1) for span in spans]
    return np.array([[describe_view(window, view) for view in VIEWS] for window in windows])


@cache
def _descriptor_count() -> int:
    return len(describe_view(Ripple(np.ones((2, 8), np.complex64), np.zeros(2)), VIEWS[0]))


def describe_view(measured: Ripple, view: View) -> np.ndarray:
    """Return the descriptors of one view of a capture."""
    count, subcarriers = measured.values.shape
    samples = np.arange(0, count, 1 / view.duration).astype(int)
    samples = np.pad(samples, (0, max(_MIN_SAMPLES - len(samples), 0)), "reflect")
    first, last = (round(share * subcarriers) for share in view.band)
    values = measured.values[samples, first : max(last, first + 1)]
    terms = values @ _polynomials(values.shape[1], round(TERMS * (view.band[1] - view.band[0])))
    standing = terms.mean(0)
    moving = _with_noise((terms - standing) * view.strength, view.added_noise)
    slow = np.arange(0, len(moving), RIPPLE_RATE / CSI_RATE).astype(int)
    state = (moving + standing)[slow] * _TO_MOTION_SCALE
    return np.r_[
        _describe_levels(moving),
        _describe_speeds(moving),
        describe_channel(state, measured.power_dbm[samples][slow]),
    ]


@cache
def _polynomials(subcarriers: int, terms: int) -> np.ndarray:
    columns = np.polynomial.legendre.legvander(np.linspace(-1, 1, subcarriers), terms - 1)
    return np.linalg.qr(columns)[0] / np.sqrt(subcarriers)


def _with_noise(moving: np.ndarray, multiple: float) -> np.ndarray:
    if not multiple:
        return moving
    steps = np.diff(moving, axis=0)
    quiet = np.percentile(blurred(np.vecdot(steps, steps).real, 5), 10)
    noise = np.random.default_rng(0).normal(size=(*moving.shape, 2)) @ [1, 1j]
    return moving + multiple * np.sqrt(quiet / (4 * moving.shape[1])) * noise


def _spectrogram(moving: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the power as (bin, frame), and each bin's background as (bin, 1)."""
    frames = sliding_window_view(moving, len(WINDOW), axis=0)[::HOP]
    frames = frames - (frames @ WINDOW / WINDOW.sum())[..., None]
    power = (np.abs(fft.fft(frames * WINDOW, len(HERTZ))) ** 2).sum(1).T / WINDOW.sum() ** 2 + 1e-10
    return power, np.percentile(blurred(power, 1.5), BACKGROUND_PERCENTILE, axis=1, keepdims=True)


@cache
def _bands(edges_hz: tuple[float, ...]) -> np.ndarray:
    """Return which bins are in each band, as (band, bin)."""
    return (np.digitize(np.abs(HERTZ), edges_hz) == np.arange(1, len(edges_hz))[:, None]) * 1.0


class _Movement:
    """The main movement of a capture, given how active each frame is."""

    def __init__(self, activity: np.ndarray) -> None:
        self.frames = np.arange(len(activity))
        # Whoever starts and stops a capture moves at its ends.
        self.inner = np.minimum(np.minimum(self.frames + 2, self.frames[::-1] + 9) / 16, 1)
        peak = blurred(activity * self.inner, 6, "nearest").argmax()
        self.near = np.exp(-(((self.frames - peak) / 27) ** 4)) * self.inner
        effort = (activity + 1e-5) * self.near
        self.weights = effort / effort.sum()
        self.marks = np.interp(_EFFORT_SHARES, np.cumsum(self.weights), self.frames)
        self.middle = round(self.marks[3])

    def durations(self) -> np.ndarray:
        spans = self.marks[:3:-1] - self.marks[:3]
        return np.log(np.r_[np.diff(self.marks), spans] + 0.5)

    def course(self, series: np.ndarray) -> np.ndarray:
        """Return the means of (series, frame) in each stage. A capture's last second goes on."""
        last = len(self.frames) - 1
        wanted = self.middle + np.arange(STAGE_EDGES[0], STAGE_EDGES[-1])
        beyond = np.where(wanted < 0, -wanted % 10, last - (wanted - last - 1) % 10)
        frames = np.where((wanted < 0) | (wanted > last), beyond, wanted).clip(0, last)
        sums = np.add.reduceat(series[:, frames], STAGE_EDGES[:-1] - STAGE_EDGES[0], axis=1)
        return sums / np.diff(STAGE_EDGES)


def _after_less_before(course: np.ndarray) -> np.ndarray:
    return (course[:, ::-1] - course)[:, : course.shape[1] // 2]


def _frames_over(excess: np.ndarray) -> np.ndarray:
    """Return the logarithm of a soft count of the frames in which each series is positive."""
    return np.log1p(special.expit(8 * excess).sum(-1))


def _describe_levels(moving: np.ndarray) -> np.ndarray:
    """Describe the power in each band: its spread, its duration and its course."""
    power, background = _spectrogram(moving)
    bands = _bands(LEVEL_EDGES_HZ) / _bands(LEVEL_EDGES_HZ).sum(1, keepdims=True)
    levels = np.log10(blurred(bands @ power, 0.7))
    raised = np.log10(blurred(bands @ (power / background), 0.7))
    total = np.log10(blurred(power.sum(0), 1))
    activity = blurred(raised[1:].mean(0), 1)
    movement = _Movement(np.maximum(activity - np.percentile(activity, 30), 0) ** 2)

    shape = levels - levels.mean(0)
    echoes = np.array([np.maximum(power - background, 0) + 1e-11, np.log1p(power / background)])
    speeds = blurred(np.abs(HERTZ) @ echoes / echoes.sum(1), 1)
    wide = blurred(levels.reshape(3, 2, -1).mean(1), 1)
    over = wide - np.percentile(wide, 15, axis=1, keepdims=True)
    drifts = _drifts(moving, movement.frames)
    course = movement.course(
        np.vstack([drifts - np.percentile(drifts, 15, axis=1, keepdims=True), over])
    )
    spread = np.percentile(np.vstack([levels, total, speeds]), (10, 30, 50, 70, 90, 98), axis=1)
    shift = _lasting_shift(moving, movement)
    columns = [
        spread,
        np.percentile(raised, (50, 70, 90, 98), axis=1),
        np.log10(bands @ background / background.mean()),
        np.log([background[2:-1].max() / np.median(background)]),
        np.vstack([shape, np.diff(raised, axis=0), speeds]) @ movement.weights,
        shape[:, [blurred(levels[-2], 1).argmax(), total.argmax()]],
        movement.durations(),
        _frames_over(over - np.array([0.3, 0.6, 1, 1.5, 2.2])[:, None, None]),
        _frames_over(wide - wide.max(1)[:, None] + np.array([0.3, 0.6, 1, 1.6])[:, None, None]),
        _frames_over(3 * over / (over.max(1)[:, None] + 1e-6) - np.c_[[0.75, 1.5, 2.25]][:, None]),
        course,
        _after_less_before(course),
        shift - np.array([0, total @ movement.weights, drifts[1] @ movement.weights]),
    ]
    return np.concatenate([column.ravel() for column in columns])


def _drifts(moving: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Return how far the channel goes in 0.2 s and 0.8 s. Standing sways more than sitting."""
    smooth = blurred(moving.T, 2).T
    centres = frames * HOP + len(WINDOW) // 2
    drifts = []
    for reach in (5, 20):
        after, before = (smooth.take(centres + step, 0, mode="clip") for step in (reach, -reach))
        drifts.append(np.log10(np.vecdot(after - before, after - before).real + 1e-9))
    return blurred(np.array(drifts), 2)


def _lasting_shift(moving: np.ndarray, movement: _Movement) -> float:
    """Return how much the channel in the second after the movement differs from that before."""
    ends = (movement.marks[[0, -1]] + [-3, 3]) * HOP + len(WINDOW) // 2
    start, stop = ends.clip(10, len(moving) - 10).astype(int)
    second = int(RIPPLE_RATE)
    shift = moving[stop : stop + second].mean(0) - moving[max(start - second, 0) : start].mean(0)
    return float(np.log10(np.vdot(shift, shift).real + 1e-9))


def _evened(moving: np.ndarray) -> np.ndarray:
    """Turn down the strongest direction of change, so that weaker echoes show their speeds too."""
    steps = np.diff(moving, axis=0)
    sizes = blurred(np.linalg.norm(steps, axis=1), 3) + 1e-12
    # A body that crosses the direct path would otherwise decide every direction alone.
    steps /= np.maximum(sizes, np.median(sizes))[:, None]
    powers, directions = np.linalg.eigh(steps.T @ steps.conj() / len(steps))
    return moving @ directions.conj() / np.sqrt(np.abs(powers) + abs(powers[:2].max()) + 1e-12)


def _describe_speeds(moving: np.ndarray) -> np.ndarray:
    """Describe how long the echoes stay at each Doppler shift, however strong they are."""
    power, background = _spectrogram(_evened(moving))
    raised = blurred(power / np.minimum(background, 3 * np.median(background)), 0.5)
    echoes = np.maximum(raised - ECHO_OVER_BACKGROUND, 0)
    lines = echoes / (echoes.max(0) + HALF_PRESENT)
    presence = lines.max(0)
    shares = presence * echoes / (echoes.sum(0) + 1e-9)
    speed = np.abs(HERTZ) @ shares
    signed = HERTZ @ shares
    fastest = ((lines > 0.25) * np.abs(HERTZ)[:, None]).max(0)
    movement = _Movement(np.sqrt(speed * np.log1p((np.abs(HERTZ) > 3) @ echoes / len(HERTZ))))

    bands = _bands(SPEED_EDGES_HZ)
    dwell = bands @ shares @ movement.near
    series = np.array([speed, fastest, presence])
    ranked = -np.sort(-blurred(series, 1) * movement.inner)
    levels = np.log10([raised.mean(0), raised[np.abs(HERTZ) < 2].mean(0)])
    course = movement.course(np.vstack([series, levels / levels.max(1, initial=0.3)[:, None]]))
    net = signed @ movement.near
    columns = [
        np.sqrt(dwell),
        np.cumsum(dwell)[:-1] / (dwell.sum() + 1e-6),
        np.sqrt(bands @ lines @ movement.inner),
        np.sqrt([series @ movement.near, series @ movement.inner]),
        ranked.take(_RANKS, axis=1, mode="clip"),
        movement.durations(),
        course,
        _after_less_before(course),
        movement.course(signed[None]),
        bands * np.sign(HERTZ) @ shares @ movement.near,
        np.array([net, abs(net), net / (speed @ movement.near + 1), abs(signed) @ movement.near]),
        _describe_peak(movement, levels[0], speed),
    ]
    return np.concatenate([column.ravel() for column in columns])


def _describe_peak(movement: _Movement, level: np.ndarray, speed: np.ndarray) -> np.ndarray:
    """Say how sharp the movement's strongest and fastest moments are, and when they come."""
    weights = movement.weights
    peaks = np.array(
        [(level * movement.inner).argmax(), blurred(speed * movement.near, 2).argmax()]
    )
    swings = np.array([level - level @ weights, speed - speed @ weights])
    return np.r_[
        swings[:, peaks[0]],
        (peaks - movement.marks[0]) / (movement.marks[-1] - movement.marks[0] + 1),
        swings @ (weights * (movement.frames - movement.middle)),
        np.sqrt(swings**2 @ weights),
    ]
