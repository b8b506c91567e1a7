"""The compiled loop that turns any card's packed numbers into complex values."""

import numpy as np

from rigs.compiling import compiled
from sessions.formats.readers.constants import (
    FLOAT_BCM4358,
    IMAGINARY_FIRST_10,
    IMAGINARY_FIRST_16,
    REAL_FIRST_8,
    REAL_FIRST_16,
)

_POWERS_OF_TWO = (2.0 ** np.arange(-32, 32)).astype(np.float32)


@compiled(forceinline=True)
def _signed(word: int, lowest: int, bits: int) -> int:
    return word << 64 - lowest - bits >> 64 - bits


@compiled(forceinline=True)
def _broadcom_float(word: int, exponent_bits: int, bits: int) -> tuple[np.float32, np.float32]:
    """Unpack, from bit 0: an exponent, the imaginary magnitude and sign, and the real ones."""
    scale = _POWERS_OF_TWO[_signed(word, 0, exponent_bits) + 32]
    imaginary = word >> exponent_bits
    real = imaginary >> bits + 1
    mask = (1 << bits) - 1
    return (
        np.float32((real & mask) * (1 - 2 * (real >> bits & 1))) * scale,
        np.float32((imaginary & mask) * (1 - 2 * (imaginary >> bits & 1))) * scale,
    )


@compiled(forceinline=True)
def _value(word: int, coding: int) -> tuple[np.float32, np.float32]:
    if coding == REAL_FIRST_16:
        return np.float32(_signed(word, 0, 16)), np.float32(_signed(word, 16, 16))
    if coding == IMAGINARY_FIRST_16:
        return np.float32(_signed(word, 16, 16)), np.float32(_signed(word, 0, 16))
    if coding == IMAGINARY_FIRST_10:
        return np.float32(_signed(word, 10, 10)), np.float32(_signed(word, 0, 10))
    if coding == REAL_FIRST_8:
        return np.float32(_signed(word, 0, 8)), np.float32(_signed(word, 8, 8))
    if coding == FLOAT_BCM4358:
        return _broadcom_float(word, 5, 8)
    return _broadcom_float(word, 6, 11)


@compiled(forceinline=True)
def _unpack_row(
    words: np.ndarray, first: int, offsets: np.ndarray, coding: int, row: np.ndarray
) -> None:
    for tone in range(len(offsets)):
        if offsets[tone] < 0:
            row[2 * tone] = row[2 * tone + 1] = np.nan
        else:
            bit = first + offsets[tone]
            word = words[np.uint64(bit >> 3)] >> (bit & 7)
            row[2 * tone], row[2 * tone + 1] = _value(word, coding)


@compiled(nogil=True)
def unpack(
    words: np.ndarray,
    first_bits: np.ndarray,
    layout_ids: np.ndarray,
    offsets: np.ndarray,
    codings: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill out[record, chain] with the real and imaginary part of each tone, or NaN.

    :param words: `words[i]` is the 64 bits that begin at byte i.
    :param first_bits: where each (record, chain) begins, or -1.
    :param offsets: the bits from there to each (layout, tone), or -1.
    """
    for record in range(len(first_bits)):
        layout = layout_ids[record]
        coding = codings[layout]
        for chain in range(first_bits.shape[1]):
            first = first_bits[record, chain]
            row = out[record, chain]
            # A constant coding lets the compiler take the choice out of the loop.
            if first < 0:
                for part in range(len(row)):
                    row[part] = np.nan
            elif coding == REAL_FIRST_16:
                _unpack_row(words, first, offsets[layout], REAL_FIRST_16, row)
            elif coding == IMAGINARY_FIRST_10:
                _unpack_row(words, first, offsets[layout], IMAGINARY_FIRST_10, row)
            else:
                _unpack_row(words, first, offsets[layout], coding, row)
