"""Descriptors of an activity that do not depend on the room's standing channel.

At 20 packets a second a walker's Doppler shift aliases, but how far the channel travels in a given
time does not. Those distances, their rhythm and their course around the strongest movement say
what was done. The channel itself, which says where and when, is kept apart as the profile.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import fft, ndimage

from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.learning.inputs.shaping import cell_means, pool_bins, window_slices
from xgait_proc.learning.inputs.source import Source
from xgait_proc.learning.inputs.spec import PROFILE, Parts, links_for
from xgait_proc.modalities.wifi.slow_csi import ANTENNAS, CSI_RATE, SUBCARRIERS, SlowCsi
from xgait_proc.modalities.wifi.static_channel import steady_phase

LAGS = (1, 2, 4, 8, 16, 32)
RETURN_LAGS = (1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 19, 22, 26, 31, 41, 60)
RHYTHM_EDGES_HZ = (0.2, 0.5, 0.75, 1, 1.3, 1.7, 2.2, 2.8, 3.6, 5, 7, 10.1)
EVENT_EDGES = np.array([-140, -70, -40, -25, -15, -8, 0, 8, 15, 25, 40, 70, 140])
"""In samples from the middle of the strongest movement."""
PLCR_EDGES = np.array([-5, -2.5, -1.5, -0.8, -0.4, -0.1, 0.1, 0.4, 0.8, 1.5, 2.5, 5])
VIEWS = (
    ((0, 1, 2), slice(None)),
    ((0, 1), slice(None)),
    ((0, 2), slice(None)),
    ((1, 2), slice(None)),
    ((0, 1, 2), slice(15)),
    ((0, 1, 2), slice(15, None)),
)
"""Antennas and subcarriers. Each subset fades in its own way, like the same act in another room."""

_SETTLED = 30
"""Samples at each end of a capture that stand for how it began and ended."""
_PLACEHOLDER = SlowCsi(np.ones((4, ANTENNAS, SUBCARRIERS), np.complex64), np.zeros(4), False)
"""Gives the masked descriptors of a missing link their shape."""


def motion(source: Source) -> Parts:
    """Return the descriptors of every link, side by side."""
    return describe_links(source, _windows)


def describe_links(
    source: Source, describe_csi: Callable[[SlowCsi, list[slice]], np.ndarray]
) -> Parts:
    """Join each link's descriptors, its Doppler spectrum's where it has one, and its profile.

    :param describe_csi: gives (window, view, value) for a link's CSI and its windows.
    """
    spec = source.spec
    csi_links = links_for("csi", spec.links)
    packets = {link: found for link in csi_links if (found := source.packets(link))}
    wanted = [link for link, found in packets.items() if found.shows_doppler]
    wanted += [link for link in spec.links if link not in csi_links]
    spectra = source.spectra(wanted) if wanted else {}
    if not packets and not spectra:
        raise source.unusable()
    moving, profiles = [], []
    for link in csi_links:
        found = packets.get(link, _PLACEHOLDER)
        spans = window_slices(len(found.values), spec.windows)
        mask = 1 if link in packets else np.nan
        moving.append(mask * describe_csi(found, spans))
        profile = [[_profile(found.values[span])] * len(VIEWS) for span in spans]
        profiles.append(mask * np.array(profile))
    for link in spec.links:
        values = _doppler_descriptors(spectra.get(link), spec.windows)
        moving.append(np.repeat(values[:, None], len(VIEWS), 1))
    parts = {"motion": np.concatenate(moving, 2)}
    return parts | ({PROFILE: np.concatenate(profiles, 2)} if profiles else {})


def _windows(found: SlowCsi, spans: list[slice]) -> np.ndarray:
    return np.array([_views(found.values[span], found.power_dbm[span]) for span in spans])


def _views(csi: np.ndarray, power_dbm: np.ndarray) -> list[np.ndarray]:
    heard = np.isfinite(csi[0, :, 0])
    views = []
    for antennas, subcarriers in VIEWS:
        chosen = [antenna for antenna in antennas if heard[antenna]] or np.flatnonzero(heard)
        part = steady_phase(csi[:, chosen, subcarriers])
        power = np.mean(np.abs(part) ** 2, axis=(1, 2)) + 1e-9
        state = pool_bins(part, part.shape[2] // 3).reshape(len(part), -1)
        views.append(
            describe_channel(state / np.sqrt(power)[:, None], power_dbm + 10 * np.log10(power))
        )
    return views


def _profile(csi: np.ndarray) -> np.ndarray:
    amplitude = pool_bins(np.abs(csi), 10)
    return np.r_[amplitude.mean(0).ravel(), amplitude.std(0).ravel()]


def _across(values: np.ndarray, lag: int) -> np.ndarray:
    """Return the change over `lag` samples, centred on each sample."""
    lag = min(lag, len(values) - 1)
    changes = values[lag:] - values[: len(values) - lag]
    return changes.take(np.arange(len(values)) - lag // 2, axis=0, mode="clip")


def _power(values: np.ndarray) -> np.ndarray:
    return np.vecdot(values, values).real / values.shape[1]


def _log_power(values: np.ndarray) -> np.ndarray:
    return np.log10(_power(values) + 1e-4)


def _turning(state: np.ndarray, lag: int) -> np.ndarray:
    """Return how the channel's course bends. The imaginary part has the Doppler shift's sign."""
    now = np.arange(len(state))
    after, before = (state.take(now + step, axis=0, mode="clip") - state for step in (lag, -lag))
    turn = -np.vecdot(before, after) / state.shape[1]
    real, imag, size = blurred(
        np.array([turn.real, turn.imag, _power(after) + _power(before)]), 1.5
    )
    return (real + 1j * imag) / (size / 2 + 1e-3)


def describe_channel(state: np.ndarray, power_dbm: np.ndarray) -> np.ndarray:
    """Return the descriptors of a channel, given as complex (time, value) of unit power."""
    travel = np.array([_log_power(_across(state, lag)) for lag in LAGS])
    fading = np.array([_log_power(_across(np.abs(state), lag)) for lag in (1, 4)])
    anchors = state[:_SETTLED], state[-_SETTLED:], state
    away = np.array([_log_power(state - anchor.mean(0)) for anchor in anchors])
    near, far = _turning(state, 1), _turning(state, 2)
    turns = np.array([near.imag, near.real, far.imag, far.real])
    level = np.arcsinh((power_dbm - np.median(power_dbm)) / 2)
    flicker = np.log1p(np.abs(_across(power_dbm, 2)))

    # Differences of logarithms do not depend on how strongly this room reflects the body.
    ratios = [np.diff(travel, axis=0), fading - travel[[0, 2]], away - travel[3]]
    spread = _percentiles(np.vstack([travel, fading, away, turns, level, flicker]))
    returns = np.sqrt([_power(_across(state, lag)) for lag in RETURN_LAGS]).mean(1) + 1e-4
    durations, course = _event(
        10 ** (travel[1] / 2), np.vstack([travel[::2], away[:2], turns[:3], level])
    )
    strength, middle = course[:, :3], slice(len(course) // 2 - 1, len(course) // 2 + 1)
    columns = [
        spread,
        (spread[1:] - spread[0])[:, :6:2],
        _percentiles(np.vstack(ratios))[::2],
        np.log(returns / returns[5:].mean()),
        _rhythm(travel[0], travel[2], turns[0], level),
        durations,
        strength - strength[middle].mean(0),
        (strength[::-1] - strength)[: len(course) // 2],
        course[:, 3:-1],
        course[:, -1] - course[:2, -1].mean(),
    ]
    return np.concatenate([column.ravel() for column in columns])


def _percentiles(series: np.ndarray) -> np.ndarray:
    """Return percentiles of the smoothed series, as (percentile, series)."""
    ordered = np.sort(ndimage.uniform_filter1d(series, 5, axis=1), axis=1)
    ranks = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 0.98]) * (series.shape[1] - 1)
    return ordered[:, ranks.round().astype(int)].T


def _rhythm(*series: np.ndarray) -> np.ndarray:
    """Return each series' share of power in each band, and its peak's frequency and share."""
    swings = (series - blurred(np.array(series), 12)) * np.hanning(len(series[0]))
    size = max(swings.shape[1], 1024)
    power, hertz = np.abs(fft.rfft(swings, size)) ** 2 + 1e-12, fft.rfftfreq(size, 1 / CSI_RATE)
    bands = np.add.reduceat(power, np.searchsorted(hertz, RHYTHM_EDGES_HZ[:-1]), axis=1)
    beats = blurred(power, 3) * (hertz > 0.4)
    strongest = np.log([hertz[beats.argmax(1)], beats.max(1) / beats.sum(1)])
    return np.hstack([np.sqrt(bands / bands.sum(1, keepdims=True)), strongest.T]).ravel()


def blurred(values: np.ndarray, sigma: float, mode: str = "reflect") -> np.ndarray:
    """Smooth as `gaussian_filter1d` does, without making the kernel again on every call."""
    return ndimage.correlate1d(values, _gaussian(sigma), mode=mode)


@cache
def _gaussian(sigma: float) -> np.ndarray:
    half = int(4 * sigma + 0.5)
    kernel = np.exp(-0.5 * (np.arange(-half, half + 1) / sigma) ** 2)
    return kernel / kernel.sum()


def _event(speed: np.ndarray, series: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how long the strongest movement's phases last, and (stage, series) means near it."""
    now = np.arange(len(speed))
    peak = blurred(speed, 8, "constant").argmax()
    effort = np.maximum(speed - np.percentile(speed, 30), 1e-9) * np.exp(
        -(((now - peak) / 40) ** 4)
    )
    marks = np.interp(
        [0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95], np.cumsum(effort) / effort.sum(), now
    )
    reach = EVENT_EDGES[-1]
    padded = np.pad(series, ((0, 0), (reach, reach)), "reflect")
    edges = int(marks[3]) + reach + EVENT_EDGES
    course = np.add.reduceat(padded[:, : edges[-1]], edges[:-1], axis=1).T / np.diff(edges)[:, None]
    return np.log(np.r_[np.diff(marks), marks[5] - marks[1]] + 0.5), course


def _doppler_descriptors(spectrum: LinkSpectrum | None, windows: int) -> np.ndarray:
    """Return each speed band's level and the mean speed's course, as (window, value)."""
    if spectrum is None:
        return np.full((windows, _band_descriptor_count()), np.nan)
    frames = np.arange(spectrum.times[0], spectrum.times[-1], 1 / CSI_RATE)
    over_time = cell_means(spectrum.times, frames).T
    bands = over_time @ spectrum.power @ cell_means(spectrum.rates, PLCR_EDGES)
    bands = bands / (np.percentile(spectrum.power, 10) + 1e-30) + 0.1
    return np.array([_describe_bands(bands[span]) for span in window_slices(len(bands), windows)])


@cache
def _band_descriptor_count() -> int:
    return len(_describe_bands(np.ones((4, len(PLCR_EDGES) - 1))))


def _describe_bands(bands: np.ndarray) -> np.ndarray:
    centres = (PLCR_EDGES[1:] + PLCR_EDGES[:-1]) / 2
    shares = bands / bands.sum(1, keepdims=True)
    signed, speed, level = shares @ centres, shares @ np.abs(centres), np.log10(bands.sum(1))
    durations, course = _event(np.sqrt(bands @ centres**2), np.array([signed, speed, level]))
    spread = _percentiles(np.vstack([np.log10(bands.T), signed, speed]))[::2]
    return np.r_[spread.ravel(), _rhythm(signed, speed), durations, course.ravel()]
