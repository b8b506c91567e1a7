"""From a microphone's recording of the tone to a link spectrum."""

from dataclasses import replace

import numpy as np
from scipy import fft, ndimage

from rigs import Link
from xgait_proc.dsp.filters import interpolate_rows, remove_static
from xgait_proc.dsp.link_spectrum import (
    Baseband,
    LinkSpectrum,
    UnusableLinkError,
    check_duration,
    link_spectrum,
)
from xgait_proc.method import DEFAULT, AcousticParameters
from xgait_proc.modalities.acoustic.demodulation import (
    MIN_TONE_DB,
    HeardTone,
    Sound,
    find_carrier,
    phasors,
)
from xgait_proc.modalities.acoustic.other_tones import find_other_tones

STATIC_RATE = 0.07
"""The PLCR in metres per second below which an echo counts as standing still."""
LOWEST_TONE_HZ = 15_000
"""Where no rig gives the tone, it is sought above this, clear of speech."""
TONE_SEARCH_S = 4

ALIASING_REACH = 2.0
"""Tones within this many times the band's sample rate are notched, since they alias into it."""
TONE_ERROR_HZ = 12.0
"""`find_other_tones` and the rig give frequencies to within this."""
FAST_TORSO_RATE = 3.0
"""Metres per second of PLCR. A tone's strong echoes stay within this of it."""
MIN_ECHO_SIMILARITY = 0.2
"""Tones of one speaker have spectra at least this alike. A whine, which has no echoes, gives 0."""
_SIMILARITY_SMOOTHING = (4, 1)
"""Frames and bins. Smoothing averages out each tone's own fading."""


def acoustic_spectrum(
    sound: Sound, link: Link, *, tone_hz: float, parameters: AcousticParameters = DEFAULT.acoustic
) -> LinkSpectrum:
    """Return the Doppler spectrum of the echoes around a tone.

    Where the speaker plays a row of tones, each one's echoes fall into its neighbours' bands. The
    highest tone has no neighbour above it and the lowest none below, so they show the fast echoes.

    :raises UnusableLinkError: if the recording is too short or the tone is not in it.
    """
    check_duration(sound.duration_s)
    if tone_hz >= sound.rate / 2:
        raise UnusableLinkError(f"{sound.rate} samples/s cannot hold the rig's {tone_hz:g} Hz tone")
    band_hz = parameters.spectrogram.max_rate / link.wavelength
    heard = sound.around(tone_hz, band_hz)
    if not heard.height_db >= MIN_TONE_DB:
        cause = f"it holds no tone at {tone_hz:g} Hz" if sound.samples.any() else "it is silent"
        raise UnusableLinkError(f"{cause}; check the microphone and the rig's 'tone'")
    others = find_other_tones(sound.samples, sound.rate, tone_hz=tone_hz)
    spectrum = _tone_spectrum(heard, others.steady, link, parameters)
    power = spectrum.power
    for side in (-1, 1):
        if not (run := others.outermost(side, 2 * band_hz)):
            continue
        nearest_hz, farthest_hz = run
        outer_hz = tone_hz + side * farthest_hz
        rest = np.append(others.steady, 0) - side * farthest_hz
        outer_link = replace(link, wavelength=link.wavelength * tone_hz / outer_hz)
        outer = _tone_spectrum(
            sound.around(outer_hz, band_hz), rest[rest != 0], outer_link, parameters
        )
        outer_power = _on_rates(outer, spectrum.rates)
        if _similarity(outer_power, spectrum.power) >= MIN_ECHO_SIMILARITY:
            clear_hz = max(nearest_hz - FAST_TORSO_RATE / link.wavelength, 0)
            is_shared = side * spectrum.doppler_hz > clear_hz
            power = np.where(is_shared, outer_power, power)
    if parameters.notch_hz:
        power[:, np.abs(spectrum.doppler_hz) <= parameters.notch_hz] = 0
    return replace(spectrum, power=power)


def _tone_spectrum(
    heard: HeardTone, others_hz: np.ndarray, link: Link, parameters: AcousticParameters
) -> LinkSpectrum:
    """Return the spectrum around one tone, without that tone or the others at these offsets."""
    rate = heard.baseband.rate
    samples = heard.baseband.samples[0]
    corner_hz = STATIC_RATE / link.wavelength
    near_hz = others_hz[np.abs(others_hz) < ALIASING_REACH * rate]
    if len(near_hz):
        samples = _without_tones(samples, rate, near_hz, corner_hz)
    if parameters.measure_carrier:
        samples = samples * phasors(-heard.offset_hz / rate, len(samples))
    echoes = remove_static(samples[:, None], rate, corner_hz)
    return link_spectrum(replace(heard.baseband, samples=echoes.T), link, parameters.spectrogram)


def _without_tones(
    samples: np.ndarray, rate: float, offsets_hz: np.ndarray, corner_hz: float
) -> np.ndarray:
    """Notch out the tones that lie near these offsets, and the one near 0."""
    rotations = []
    for offset_hz in (0, *offsets_hz):
        nearly = samples * phasors(-offset_hz / rate, len(samples))
        error_hz = find_carrier(Baseband(nearly[None], rate), within_hz=TONE_ERROR_HZ)[0]
        rotations.append(phasors((offset_hz + error_hz) / rate, len(samples)))
    # The constant part of every tone goes first, or it would upset the others' notches at the ends.
    window = np.hanning(len(samples)).astype(np.float32)
    for turns in rotations:
        samples = samples - turns * (np.vdot(turns, window * samples) / window.sum())
    for turns in rotations[1:]:
        samples = remove_static((samples * turns.conj())[:, None], rate, corner_hz)[:, 0] * turns
    return samples


def _on_rates(spectrum: LinkSpectrum, rates: np.ndarray) -> np.ndarray:
    places = (rates - spectrum.rates[0]) / spectrum.rate_step
    return interpolate_rows(np.ascontiguousarray(spectrum.power.T), places).T


def _similarity(first: np.ndarray, second: np.ndarray) -> float:
    """Return the correlation between two spectrograms on one grid."""
    smooth = [ndimage.gaussian_filter(np.sqrt(p), _SIMILARITY_SMOOTHING) for p in (first, second)]
    # What fills a whole frame, as any movement does to some degree, is no likeness.
    first, second = (each - each.mean(1, keepdims=True) for each in smooth)
    return float(np.vdot(first, second) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-30))


def strongest_tone(
    samples: np.ndarray, rate: int, band_hz: tuple[float, float] = (LOWEST_TONE_HZ, np.inf)
) -> float:
    """Return the frequency in hertz of the strongest high tone in the first seconds."""
    check_duration(len(samples) / rate)
    start = samples[: TONE_SEARCH_S * rate]
    hertz = fft.rfftfreq(len(start), 1 / rate)
    magnitude = np.where((hertz >= band_hz[0]) & (hertz <= band_hz[1]), np.abs(fft.rfft(start)), 0)
    if not magnitude.any():
        raise UnusableLinkError(f"it holds no tone above {band_hz[0]:g} Hz")
    return float(hertz[magnitude.argmax()])
