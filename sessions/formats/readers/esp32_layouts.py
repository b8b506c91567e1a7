"""Which subcarrier each pair of numbers on an ESP32's line belongs to.

That depends on the chip, the channel, the frame and the training fields that are switched on, and
a line states only some of these. So each count of numbers has a few candidates, and the one is
taken whose subcarriers are not empty in the log.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from sessions.formats.readers import subcarriers
from sessions.formats.readers.constants import IMAGINARY_FIRST_16
from sessions.formats.readers.packed import Layout, sampled, values_at, without_empty_tones
from sessions.formats.readers.subcarriers import HE20, HT20, HT40, LEGACY

NO_SECONDARY, ABOVE, BELOW = 0, 1, 2
_EMPTY_SHARE = 0.1
"""A pair is empty below this share of the line's median amplitude."""


class _Field(NamedTuple):
    """One training field of a line."""

    first_pair: int
    tones: np.ndarray
    """The subcarrier of each of its pairs."""
    signal: np.ndarray
    """The subcarriers that may hold signal."""
    is_ascending: bool


def _orders(first_pair: int, lowest: int, highest: int, signal: np.ndarray) -> list[_Field]:
    """Return a field in the order of an FFT, and ascending."""
    tones = np.arange(lowest, highest + 1)
    return [
        _Field(first_pair, np.roll(tones, lowest), signal, False),
        _Field(first_pair, tones, signal, True),
    ]


def _bare_orders(tones: np.ndarray) -> list[_Field]:
    """Return the two orders of a field that holds neither guards nor the centre."""
    return [_Field(0, np.roll(tones, len(tones) // 2), tones, False), _Field(0, tones, tones, True)]


_FIRST_20 = _orders(0, -32, 31, HT20)
_SECOND_20 = _orders(64, -32, 31, HT20)
_CANDIDATES = {
    # The original ESP32 and the S2, S3 and C3. The HT field is preferred to the legacy one.
    128: _FIRST_20,
    256: _SECOND_20 + _orders(0, -64, 63, HT40) + _FIRST_20,
    376: _orders(64, -30, 31, HT20)[1:] + _FIRST_20,
    380: _orders(64, -32, 30, HT20)[1:] + _FIRST_20,
    384: _orders(64, -64, 63, HT40) + _SECOND_20 + _FIRST_20,
    612: _orders(64, -60, 60, HT40) + _FIRST_20,
    # esp-radar, and every second subcarrier of the C5's 12-bit legacy field.
    104: _bare_orders(LEGACY),
    52: _bare_orders(LEGACY[LEGACY % 2 == 0]),
    # The C5 leaves out the guards. A second field follows in frames with space-time coding.
    106: _orders(0, -26, 26, LEGACY),
    114: _orders(0, -28, 28, HT20),
    228: _orders(0, -28, 28, HT20),
    234: _orders(0, -58, 58, HT40),
    468: _orders(0, -58, 58, HT40),
    490: _orders(0, -122, 122, HE20),
    # 802.11ax on the C6.
    512: _orders(0, -128, 127, HE20) + _orders(0, -64, 63, HT40),
}
NUMBER_COUNTS = np.array(sorted(_CANDIDATES))


@cache
def _signal_pairs(count: int) -> list[np.ndarray]:
    """Return the pairs of each candidate that every frame of its width fills."""
    sure = [LEGACY if field.signal is HT20 else field.signal for field in _CANDIDATES[count]]
    return [
        field.first_pair + np.flatnonzero(np.isin(field.tones, tones))
        for field, tones in zip(_CANDIDATES[count], sure, strict=True)
    ]


def esp32_layout(
    data: np.ndarray,
    first_bits: np.ndarray,
    *,
    count: int,
    channel: int,
    secondary: int | None,
    is_wide: bool,
    has_junk: bool,
) -> Layout:
    """Return the layout of the lines of one kind, whose `count` numbers begin at `first_bits`.

    :param secondary: where the secondary channel is, or None if the line does not say, as on the
        newer chips, whose order is ascending.
    :param is_wide: whether the line says that the frame took 40 MHz.
    :param has_junk: whether the line says that its first two pairs are invalid.
    """
    sample = values_at(data, sampled(first_bits), 32 * np.arange(count // 2), IMAGINARY_FIRST_16)
    amplitude = np.abs(sample).mean(0)
    is_empty = amplitude <= _EMPTY_SHARE * np.median(amplitude)

    def misfit(number: int) -> tuple[float, bool, bool]:
        field = _CANDIDATES[count][number]
        is_40_mhz = field.signal is HT40
        expects_ascending = secondary is None or (secondary != NO_SECONDARY and not is_40_mhz)
        # One or two empty pairs are the junk at the start, or a deep fade.
        empty = is_empty[_signal_pairs(count)[number]]
        has_empty_centre = is_empty[field.first_pair + np.flatnonzero(field.tones == 0)].all()
        return (
            max(int(empty.sum()) - 2, 0) / len(empty),
            (len(field.tones) > 64) != (is_wide or secondary is None),
            field.is_ascending != expects_ascending and not (count != 104 and has_empty_centre),
        )

    field = _CANDIDATES[count][min(range(len(_CANDIDATES[count])), key=misfit)]
    order = field.tones.argsort()
    tones = field.tones[order]
    pairs = field.first_pair + order
    masked = ~np.isin(tones, field.signal)
    # ESP32-CSI-Tool prints no flag, but its junk shows in the first pair, which is a null.
    if has_junk or (masked[pairs == 0].any() and not is_empty[0]):
        masked |= pairs < 2
    if field.signal is HT20:
        edges = np.flatnonzero(~masked & (np.abs(tones) > LEGACY[-1]))
        neighbours = tones.searchsorted(np.sign(tones[edges]) * LEGACY[-1])
        masked[edges] = not subcarriers.follow_their_neighbours(
            values_at(data, first_bits, 32 * pairs[edges], IMAGINARY_FIRST_16),
            values_at(data, first_bits, 32 * pairs[neighbours], IMAGINARY_FIRST_16),
        )
    spacing = subcarriers.HE_SPACING_HZ if field.signal is HE20 else subcarriers.SPACING_HZ
    carrier = _carrier_hz(channel, secondary, is_wide=field.signal is HT40)
    layout = Layout(tones, 32 * pairs, IMAGINARY_FIRST_16, carrier, spacing)
    return without_empty_tones(layout.masking(masked), sample[:, pairs])


def _carrier_hz(channel: int, secondary: int | None, *, is_wide: bool) -> float | None:
    primary = subcarriers.channel_hz(channel)
    if primary is None or not is_wide:
        return primary
    if secondary in (ABOVE, BELOW):
        is_above = secondary == ABOVE
    elif channel > 14:
        is_above = channel // 4 % 2 == 1
    else:
        # Channels 5 to 9 allow either side. A wrong guess moves the carrier by 0.8%.
        is_above = channel <= 7
    return primary + (10e6 if is_above else -10e6)
