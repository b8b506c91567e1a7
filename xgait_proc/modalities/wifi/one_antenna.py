"""Signed Doppler spectra from a single antenna.

A moving echo arrives later than the direct wave, so it ripples across the band. Each aligned
packet's ripple is expanded in polynomials of frequency. Alignment takes away the phase of the
constant and the linear term, so the packet's level and its tilt are real: they show how fast an
echo moves, but not which way. The higher terms keep their phase and so show the direction, but
they favour late echoes, which came by way of a wall. The spectrum therefore takes its speeds from
all terms and its direction from the higher ones.

The constants were chosen on the witraj and wivelo walks, cut to one antenna.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from rigs import Link
from sessions.formats.csi import CsiLog
from xgait_proc.dsp.components import principal_components
from xgait_proc.dsp.filters import row_sums
from xgait_proc.dsp.link_spectrum import Baseband, LinkSpectrum, UnusableLinkError, link_spectrum
from xgait_proc.method import SpectrogramParameters
from xgait_proc.modalities.wifi.packet_alignment import PacketAligner
from xgait_proc.modalities.wifi.packets import block_slices, flow_rate
from xgait_proc.modalities.wifi.sampling import empty_sums, share_out

MIN_SUBCARRIERS = 8
TERMS_PER_HZ = 8 / 17.5e6
"""Eight terms across a 20 MHz channel hold the echoes that are up to about 100 ns late."""
MIN_TERMS = 6
MAX_TERMS = 24
SIGNED_COMPONENTS = 3

TILT_WEIGHT = 6.0
"""The tilt's power counts this many times, since the direct echo shows best in it."""
LEVEL_WEIGHT = 4.0
MAX_LEVEL_SHARE = 2.0
"""Gain control can move the level too. So it may have this many times the other terms' echo
power, which gain cannot reach, and never more noise than they have."""
NOISE_BAND = 0.7
"""Noise is measured beyond this share of the highest PLCR."""
NOISE_MARGIN = 2.0
"""Resampling leaves up to this many times more noise at low rates than in that band."""

DIRECTION_S = 0.2
DIRECTION_RATE = 0.24
"""The standard deviations, in seconds and in m/s, over which the direction is smoothed."""
DIRECTION_EXPONENT = 3.0
"""Each side's share of the power goes as its smoothed amplitude to this power."""

# The channels of `ripple_sums`. The signed terms follow them.
_MEASURED_LEVEL, _REPORTED_LEVEL, _TILT, _FIRST_SIGNED = range(4)
_NEPERS_PER_DB = np.log(10) / 20


def ripple_sums(log: CsiLog, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Expand each packet in polynomials, and share it between the two nearest samples.

    :param positions: each packet's time, in samples.
    :returns: complex sums as (sample, term), and each sample's total weight.
    """
    usable = log.usable_subcarriers
    hertz = log.subcarrier_hz[usable]
    if len(np.unique(hertz)) < MIN_SUBCARRIERS:
        raise UnusableLinkError(
            f"it holds one antenna and {len(np.unique(hertz))} subcarriers, and cancelling phase "
            f"noise takes a second antenna or {MIN_SUBCARRIERS} subcarriers"
        )
    antenna = log.present.sum(0).argmax()
    terms = min(int(np.clip(round(np.ptp(hertz) * TERMS_PER_HZ), MIN_TERMS, MAX_TERMS)), len(hertz))
    aligner = PacketAligner(hertz, flow_rate(log.times))
    sums, weights = empty_sums(positions, terms + 1)
    reported = log.power_dbm() * _NEPERS_PER_DB
    for which in block_slices(len(log)):
        csi = np.nan_to_num(log.select(which).csi()[:, usable, antenna, 0])
        if which.start == 0:
            aligner.settle(csi)
            basis = _polynomials(hertz, aligner.amplitude, terms)
        values = np.empty((len(csi), terms + 1), np.complex64)
        values[:, _TILT:] = aligner.departures(csi) @ basis[:, 1:]
        values[:, _TILT] = values[:, _TILT].real
        values[:, _MEASURED_LEVEL] = np.log(np.vecdot(csi, csi).real + 1e-30) / 2
        values[:, _REPORTED_LEVEL] = reported[which] - reported[0]
        values[:, :_TILT] *= np.sqrt(len(hertz))
        heard = csi.any(1)
        share_out(values[heard], positions[which][heard], sums, weights)
    return sums, weights


def _polynomials(hertz: np.ndarray, amplitude: np.ndarray, terms: int) -> np.ndarray:
    """Return orthonormal columns of the channel's amplitude times polynomials of rising degree."""
    across = np.interp(hertz, hertz[[0, -1]], [-1, 1])
    columns = amplitude[:, None] * np.polynomial.legendre.legvander(across, terms - 1)
    return np.linalg.qr(columns)[0].astype(np.complex64)


def signed_spectrum(
    echoes: np.ndarray, rate: float, link: Link, parameters: SpectrogramParameters
) -> LinkSpectrum:
    """Return the spectrum of the moving part of `ripple_sums`, given as (sample, term)."""

    def spectrum_of(channels: np.ndarray) -> LinkSpectrum:
        return link_spectrum(Baseband(channels, rate), link, parameters)

    higher = np.ascontiguousarray(echoes[:, _FIRST_SIGNED:])
    signed = spectrum_of(principal_components(higher, SIGNED_COMPONENTS))
    ripple = signed.power + TILT_WEIGHT * spectrum_of(echoes.T[[_TILT]]).power
    power = ripple
    for level in echoes.T[:_TILT]:
        if level.any():
            power = power + _trusted_level(spectrum_of(level[None]), ripple)
    spread = DIRECTION_S / signed.hop_s, DIRECTION_RATE / signed.rate_step
    side = ndimage.gaussian_filter(np.sqrt(signed.power), spread) ** DIRECTION_EXPONENT + 1e-30
    return replace(signed, power=(power + power[:, ::-1]) * (side / (side + side[:, ::-1])))


def _trusted_level(level: LinkSpectrum, ripple: np.ndarray) -> np.ndarray:
    """Return the level's power, turned down wherever it is the card's gain that moves it."""
    is_noise = np.abs(level.rates) > NOISE_BAND * level.rates[-1]
    noises = [row_sums(power[:, is_noise]) / is_noise.sum() for power in (ripple, level.power)]
    totals = [row_sums(ripple), row_sums(level.power)]
    frames = DIRECTION_S / level.hop_s
    ripple_noise, level_noise, ripple_total, level_total = ndimage.gaussian_filter1d(
        np.array([*noises, *totals], float), frames
    )
    ripple_motion = np.maximum(ripple_total - NOISE_MARGIN * len(level.rates) * ripple_noise, 0)
    by_noise = ripple_noise / (level_noise + 1e-30)
    # A level with a poorer signal-to-noise ratio than the ripple's would only bury it.
    by_noise *= np.minimum(by_noise * level_total / (ripple_total + 1e-30), 1)
    by_motion = MAX_LEVEL_SHARE * ripple_motion / (level_total + 1e-30)
    weight = np.minimum(np.minimum(by_noise, by_motion), LEVEL_WEIGHT)
    return level.power * weight.astype(np.float32)[:, None]
