"""The pilot burst, and the channel estimate made from hearing it.

A burst is one OFDM symbol sent twice for each transmit antenna. All antennas send all the time,
with signs that let the receiver tell them apart. Each band has its own symbol, so a burst is
never detected as another band's.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from rigs.sections.fr3 import Fr3Setup

PILOT_RMS = 0.2
"""Of full scale, on each antenna."""
REPEATS = 2
LEAD = 32
"""Samples listened to before a burst is due."""
SEARCH = 256
"""How late in the listening a burst may begin: the radios' filters delay it."""
FLUSH = 64
"""Zeros after a burst, which push its end through the transmitter's filters."""
MIN_MATCH = 18.0
"""The correlation peak's power, over what a signal as strong but unrelated would average."""
CLIPPING = 0.98

_SIGNS = np.array([[1, 1], [1, -1]], np.float32)


@dataclass(frozen=True)
class Estimates:
    """What was made of some bursts. All but `found` and `clipped` mean nothing where none was."""

    found: np.ndarray
    channel: np.ndarray
    """complex64 (burst, stream, subcarrier): the channel times `PILOT_RMS`."""
    snr: np.ndarray
    """Signal over noise power at the receive antennas, within the band."""
    offset_hz: np.ndarray
    clipped: np.ndarray


class Sounder:
    """Keeps each band's delay from burst to burst, so that estimates share one time reference."""

    def __init__(self, setup: Fr3Setup) -> None:
        self._size = setup.fft_size
        self._rate = setup.sample_rate
        self._prefix = setup.fft_size // 8
        self._numbers = setup.subcarrier_numbers
        senders = setup.transmitter.antennas
        self.mirrored = np.array([band.sideband == "lower" for band in setup.bands])
        self._signs = np.repeat(_SIGNS[:senders, :senders], REPEATS, axis=1)
        self._symbol_starts = np.arange(self._signs.shape[1]) * (self._size + self._prefix)
        self._pilots = np.array([self._pilot(band) for band in range(len(setup.bands))])

        spectra = np.zeros((len(self._pilots), self._size), np.complex64)
        spectra[:, self._numbers] = self._pilots
        self._gain = self._size / np.sqrt(len(self._numbers))
        symbols = fft.ifft(spectra) * np.float32(PILOT_RMS * self._gain)
        symbols = np.hstack([symbols[:, -self._prefix :], symbols])
        bursts = (self._signs[..., None] * symbols[:, None, None]).reshape(
            len(symbols), senders, -1
        )
        self.bursts = np.pad(bursts, ((0, 0), (0, 0), (0, FLUSH))).astype(np.complex64)
        """(band, transmit antenna, sample)."""
        self.window = bursts.shape[-1] + SEARCH
        """Samples to receive for each burst, from `LEAD` before it is sent."""

        self._span = fft.next_fast_len(symbols.shape[1] + SEARCH)
        unit = symbols / np.linalg.norm(symbols, axis=1, keepdims=True)
        self._matched = fft.fft(unit, self._span).conj().astype(np.complex64)
        self._delays: dict[int, int] = {}

    def estimate(self, heard: np.ndarray, bands: np.ndarray) -> Estimates:
        """Estimate by least squares from complex64 windows (burst, receive antenna, sample)."""
        clipped = abs(heard.view(np.float32)).max((1, 2)) >= CLIPPING
        found, delays = self._detect(heard, bands)
        # Starting early within the prefix leaves room for paths before the strongest, and after.
        starts = (delays + self._prefix * 5 // 8)[:, None] + self._symbol_starts
        frames = np.lib.stride_tricks.sliding_window_view(heard, self._size, axis=2)
        symbols = frames[np.arange(len(heard))[:, None], :, starts]

        # Repeats differ only by the oscillators' offset, which is measured from them and undone.
        repeats = symbols[:, 1::REPEATS] * symbols[:, ::REPEATS].conj()
        turn = (np.angle(repeats.sum((1, 2, 3))) / self._symbol_starts[1]).astype(np.float32)
        within = np.arange(self._size) - self._size / 2
        between = self._symbol_starts - self._symbol_starts.mean()
        spectra = fft.fft(symbols * _phasors(-turn, within)[:, None, None], overwrite_x=True)
        spectra = spectra[..., self._numbers] * _phasors(-turn, between)[..., None, None]

        noise = _power(spectra[:, 1::REPEATS] - spectra[:, ::REPEATS]) / 2
        snr = _power(spectra) / (noise + 1e-20) - 1
        shifts = delays - self._references(bands, found, delays) - self._prefix * 3 // 8
        undo = (
            _phasors(-2 * np.pi * shifts / self._size, self._numbers) * self._pilots[bands].conj()
        )
        undo /= self._gain * len(self._symbol_starts)
        channel = (self._signs @ spectra.swapaxes(1, 2)) * undo[:, None, None]
        channel = channel.reshape(len(heard), -1, len(self._numbers)).astype(np.complex64)
        mirrored = self.mirrored[bands]
        channel[mirrored] = channel[mirrored, :, ::-1].conj()
        return Estimates(found, channel, snr, turn * self._rate / (2 * np.pi), clipped)

    def _pilot(self, band: int) -> np.ndarray:
        """Return a Zadoff-Chu sequence over the subcarriers, with root 1, -1, 2, ... by band."""
        steps = np.arange(len(self._numbers))
        root = (band // 2 + 1) * (-1) ** band
        return np.exp(1j * np.pi * root * steps * (steps + 1) / (len(steps) + 1)).astype(
            np.complex64
        )

    def _detect(self, heard: np.ndarray, bands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return whether each window holds its band's burst, and the sample where it begins."""
        # Every antenna's first symbol, so that two transmitters that cancel in one are still heard.
        length = self._size + self._prefix + SEARCH
        parts = np.stack([heard[..., k : k + length] for k in self._symbol_starts[::REPEATS]], 1)
        matches = fft.ifft(fft.fft(parts, self._span) * self._matched[bands][:, None, None])
        matches = matches[..., : SEARCH + 1]
        power = (matches.real**2 + matches.imag**2).mean((1, 2))
        return power.max(1) > MIN_MATCH * _power(parts), power.argmax(1)

    def _references(self, bands: np.ndarray, found: np.ndarray, delays: np.ndarray) -> np.ndarray:
        """Return the delay at which each band was first heard, unless it has since jumped."""
        references = delays.copy()
        for burst in np.flatnonzero(found):
            band = int(bands[burst])
            delay = int(delays[burst])
            if abs(self._delays.setdefault(band, delay) - delay) > self._prefix // 2:
                self._delays[band] = delay
            references[burst] = self._delays[band]
        return references


def _phasors(rates: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return exp(j rate step) as complex64, (rate, step)."""
    phases = np.multiply.outer(rates, steps, dtype=np.float32)
    return np.cos(phases) + 1j * np.sin(phases)


def _power(values: np.ndarray) -> np.ndarray:
    """Return the mean power over all but the first axis."""
    parts = np.ascontiguousarray(values).reshape(len(values), -1).view(np.float32)
    return 2 * np.einsum("ij,ij->i", parts, parts) / parts.shape[1]
