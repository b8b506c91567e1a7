"""From a microphone's recording of the tone to a link spectrum."""

from functools import lru_cache

import numpy as np
from scipy import fft

from rigs import Link
from xgait_proc.dsp.filters import quantile, remove_static
from xgait_proc.dsp.link_spectrum import (
    Baseband,
    LinkSpectrum,
    UnusableLinkError,
    check_duration,
    link_spectrum,
)
from xgait_proc.method import DEFAULT, AcousticParameters

CLOCK_ERROR = 500e-6
"""How far apart two sound cards' clocks may be, and so how far the tone is sought."""
MIN_TONE_DB = 20.0
"""The tone's least height above its surroundings; noise alone reaches about 12 dB."""
STATIC_RATE = 0.07
"""The PLCR in metres per second below which an echo counts as standing still."""
LOWEST_TONE_HZ = 15_000
"""Where no rig gives the tone, it is sought above this, clear of speech."""

_OVERSAMPLING = 1.4
_TAPS_PER_PHASE = 8


def acoustic_spectrum(
    samples: np.ndarray,
    rate: int,
    link: Link,
    *,
    tone_hz: float,
    parameters: AcousticParameters = DEFAULT.acoustic,
) -> LinkSpectrum:
    """Return the Doppler spectrum of the echoes around a tone.

    :param samples: float32 (sample,).
    :raises UnusableLinkError: if the recording is too short or the tone is not in it.
    """
    check_duration(len(samples) / rate)
    if tone_hz >= rate / 2:
        raise UnusableLinkError(f"{rate} samples/s cannot hold the rig's {tone_hz:g} Hz tone")
    band_hz = parameters.spectrogram.max_rate / link.wavelength
    mixed = demodulate(samples, rate, tone_hz=tone_hz, band_hz=band_hz)
    offset_hz, height_db = find_carrier(mixed, within_hz=tone_hz * CLOCK_ERROR)
    if not height_db >= MIN_TONE_DB:
        cause = "it is silent" if not samples.any() else f"it holds no tone at {tone_hz:g} Hz"
        raise UnusableLinkError(f"{cause}; check the microphone and the rig's 'tone'")
    centred = mixed.samples[0]
    if parameters.measure_carrier:
        centred = centred * _phasors(-offset_hz / mixed.rate, len(centred))
    echoes = remove_static(centred[:, None], mixed.rate, STATIC_RATE / link.wavelength)
    baseband = Baseband(echoes.T, mixed.rate, mixed.start_s)
    spectrum = link_spectrum(baseband, link, parameters.spectrogram)
    if parameters.notch_hz:
        spectrum.power[:, np.abs(spectrum.doppler_hz) <= parameters.notch_hz] = 0
    return spectrum


def strongest_tone(samples: np.ndarray, rate: int) -> float:
    """Return the frequency in hertz of the strongest high tone in the first four seconds."""
    check_duration(len(samples) / rate)
    start = samples[: 4 * rate]
    hertz = fft.rfftfreq(len(start), 1 / rate)
    magnitude = np.where(hertz >= LOWEST_TONE_HZ, np.abs(fft.rfft(start)), 0)
    if not magnitude.any():
        raise UnusableLinkError(f"it holds no tone above {LOWEST_TONE_HZ} Hz")
    return float(hertz[magnitude.argmax()])


def demodulate(samples: np.ndarray, rate: int, *, tone_hz: float, band_hz: float) -> Baseband:
    """Band-pass, mix down and decimate in one polyphase step. A full-scale tone becomes 1.

    Only outputs whose filter lies wholly inside the recording are kept, since the tone is so much
    stronger than its echoes that a cut edge would swamp them.
    """
    factor = max(int(rate / (2 * _OVERSAMPLING * band_hz)), 1)
    rows = len(samples) // factor
    partial = samples[: rows * factor].reshape(rows, factor) @ _filter_bank(factor, tone_hz / rate)
    partial = partial.view(np.complex64)
    count = rows - _TAPS_PER_PHASE + 1
    summed = partial[:count, 0].copy()
    for tap in range(1, _TAPS_PER_PHASE):
        summed += partial[tap : tap + count, tap]
    summed *= _phasors(-tone_hz * factor / rate, count)
    return Baseband(summed[None], rate / factor, (_TAPS_PER_PHASE * factor - 1) / 2 / rate)


def find_carrier(baseband: Baseband, *, within_hz: float) -> tuple[float, float]:
    """Return the direct path's offset from the nominal tone in hertz, and its height in dB."""
    samples = baseband.samples[0]
    size = fft.next_fast_len(len(samples), real=True)
    hann = 1 - _phasors(1 / len(samples), len(samples)).real
    magnitude = np.abs(fft.fft(samples * hann, size))
    reach = min(int(within_hz / baseband.rate * size) + 1, size // 2 - 2)
    peak = int(magnitude[np.arange(-reach, reach + 1)].argmax()) - reach
    left, top, right = np.log(magnitude[[peak - 1, peak, peak + 1]].astype(float) + 1e-30)
    refined = peak + np.clip(0.5 * (right - left) / max(2 * top - left - right, 1e-9), -1, 1)
    floor = np.log(quantile(magnitude[:: size // 256 + 1], 0.5) + 1e-30)
    return float(refined / size * baseband.rate), float((top - floor) * 20 / np.log(10))


@lru_cache(maxsize=16)
def _filter_bank(factor: int, cycles_per_sample: float) -> np.ndarray:
    """Return a Kaiser low-pass shifted to the tone, as (sample in row, tap and real or imag)."""
    n = np.arange(_TAPS_PER_PHASE * factor)
    lowpass = np.sinc((n - n.mean()) / factor) * np.kaiser(len(n), 7)
    taps = 2 * lowpass / lowpass.sum() * np.exp(-2j * np.pi * cycles_per_sample * n)
    return np.ascontiguousarray(taps.reshape(-1, factor).T, np.complex64).view(np.float32)


def _phasors(cycles_per_sample: float, count: int) -> np.ndarray:
    """Return exp(2 pi j f n). An outer product of two short tables needs far fewer sines."""
    fine = np.exp(2j * np.pi * cycles_per_sample * np.arange(128))
    coarse = np.exp(2j * np.pi * cycles_per_sample * np.arange(0, count, 128))
    return (coarse.astype(np.complex64)[:, None] * fine.astype(np.complex64)).ravel()[:count]
