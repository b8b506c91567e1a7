"""Which of a Nexmon capture's subcarriers hold signal.

The firmware gives every bin of the channel that it listens to. A narrower frame fills only part
of them, and the nulls hold junk that is often larger than the signal.
"""

from functools import cache

import numpy as np

from sessions.formats.readers import subcarriers
from sessions.formats.readers.packed import Layout, sampled, values_at, without_empty_tones

BAND_BINS = 64
"""The bins in a band of 20 MHz."""
EMPTY_BAND_DB = 12.0
"""Empty bands lie 20-45 dB below the frame in real captures. Fading does not lower 20 MHz so."""

_PROBES = np.array([-22, -15, -9, -3, 4, 10, 16, 23])
"""The tones, from a band's centre, on which its level is measured."""
_DOUBTFUL_PROBES = 5
_INNER_TONES = subcarriers.either_side(np.arange(1, 26))
_WIDEST_TONES = {1: subcarriers.HT20, 2: subcarriers.HT40, 4: subcarriers.VHT80}
"""By the number of bands."""


def _band_centres(bins: int) -> np.ndarray:
    return np.arange(BAND_BINS // 2, bins, BAND_BINS) - bins // 2


def occupied_bands(data: np.ndarray, first_bits: np.ndarray, bins: int, coding: int) -> np.ndarray:
    """Return 8 times the number of bands that each frame fills, plus the first of them."""
    bands = bins // BAND_BINS
    if bands == 1:
        return np.full(len(first_bits), 8)

    def values(rows: np.ndarray | slice, tones: np.ndarray) -> np.ndarray:
        offsets = 32 * ((_band_centres(bins)[:, None] + tones).ravel() % bins)
        return values_at(data, first_bits[rows], offsets, coding).reshape(-1, bands, len(tones))

    probed = values(slice(None), _PROBES)
    occupied = _filled_bands(np.vecdot(probed, probed).real)
    # A burst from a neighbouring channel has power too, but it differs from one tone to the next.
    unusual = np.flatnonzero(occupied != np.bincount(occupied).argmax())
    if len(unusual):
        whole = values(unusual, _INNER_TONES)
        occupied[unusual] = _filled_bands(np.abs(np.vecdot(whole[..., 1:], whole[..., :-1])))
    return occupied


def _filled_bands(levels: np.ndarray) -> np.ndarray:
    power = np.ascontiguousarray(levels.T)
    is_filled = power >= power.max(0) * 10 ** (-EMPTY_BAND_DB / 10)
    strongest = power.argmax(0)
    occupied = np.full(len(levels), 8 * len(power))
    if len(power) == 4:
        in_one_half = is_filled[:2].any(0) != is_filled[2:].any(0)
        occupied = np.where(in_one_half, 8 * 2 + (strongest & 2), occupied)
    return np.where(is_filled.sum(0) == 1, 8 + strongest, occupied)


@cache
def _tone_classes(bins: int, occupied: int, has_status: bool) -> tuple[np.ndarray, ...]:
    """Return the tones that may hold signal, those that legacy frames leave out, and neighbours."""
    count, first = divmod(occupied, 8)
    tones = np.arange(bins) - bins // 2
    centres = _band_centres(bins)[first : first + count]
    possible = np.isin(tones, _WIDEST_TONES[count] + int(centres.mean()))
    possible &= np.isin(tones, _WIDEST_TONES[bins // BAND_BINS])
    if has_status:
        possible &= tones != (28 if bins == BAND_BINS else 2)
    is_sure = possible & np.isin(tones, centres[:, None] + subcarriers.LEGACY)
    sure = np.flatnonzero(is_sure)
    doubtful = np.flatnonzero(possible & ~is_sure)
    return possible, doubtful, sure[np.abs(doubtful[:, None] - sure).argmin(1)]


def nexmon_layout(
    data: np.ndarray,
    first_bits: np.ndarray,
    *,
    bins: int,
    occupied: int,
    coding: int,
    has_status: bool,
    carrier_hz: float | None,
) -> Layout:
    """Return the layout of the frames that begin at `first_bits`.

    :param has_status: whether this firmware writes its status over one real subcarrier.
    """
    tones = np.arange(bins) - bins // 2
    offsets = 32 * (tones % bins)
    sample = values_at(data, sampled(first_bits), offsets, coding)
    possible, doubtful, neighbours = _tone_classes(bins, occupied, has_status)
    masked = ~possible
    some = slice(None, None, len(doubtful) // _DOUBTFUL_PROBES + 1)
    masked[doubtful] = not subcarriers.follow_their_neighbours(
        values_at(data, first_bits, offsets[doubtful[some]], coding),
        values_at(data, first_bits, offsets[neighbours[some]], coding),
    )
    return without_empty_tones(Layout(tones, offsets, coding, carrier_hz).masking(masked), sample)
