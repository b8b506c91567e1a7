"""The compiled loop that splits an ESP32's text into fields and numbers.

A CSI line is any fields, the sender's address, more fields, and a list of numbers in brackets.
Fields are counted from the address, since loggers put their own text in front of the line.
"""

import numpy as np

from rigs.compiling import compiled

FIELDS_BEFORE = 6
"""This many of the fields before the address are kept."""
MAX_FIELDS = 48
START, END, SENDER, FIELDS_AFTER, FIRST_NUMBER, NUMBERS = range(6)
"""The columns of the table of lines."""
TEXT, BROKEN = -1, -2
"""In place of `NUMBERS`, for a line that is not CSI, and for one that is damaged CSI."""

_LF, _CR, _TAB, _SPACE, _QUOTE, _COMMA, _SEMICOLON = b'\n\r\t ",;'
_OPEN, _CLOSE, _MINUS, _POINT, _COLON, _UNDERSCORE, _ZERO, _NINE = b"[]-.:_09"
_A, _F, _I = b"afI"
_SEPARATES_FIELDS = np.isin(np.arange(256), (_COMMA, _SEMICOLON, _TAB))
_SEPARATES_NUMBERS = np.isin(np.arange(256), (_COMMA, _SEMICOLON, _TAB, _SPACE))
_PADS_FIELDS = np.isin(np.arange(256), (_QUOTE, _SPACE))
_ADDRESS_LENGTH = 17
_LARGEST_NUMBER = 32767


@compiled(forceinline=True)
def _byte(data: np.ndarray, at: int) -> np.int64:
    return np.int64(data[at])


@compiled(forceinline=True)
def _address(data: np.ndarray, at: int) -> int:
    """Return the address that is written at this offset, or -1."""
    address = 0
    for place in range(_ADDRESS_LENGTH):
        letter = _byte(data, at + place)
        if place % 3 == 2:
            if letter != _COLON:
                return -1
        elif _ZERO <= letter <= _NINE:
            address = address << 4 | letter - _ZERO
        elif _A <= letter | 32 <= _F:
            address = address << 4 | (letter | 32) - _A + 10
        else:
            return -1
    return address


@compiled(forceinline=True)
def _decimal(data: np.ndarray, start: int, end: int) -> float:
    """Return the number in a field, or NaN."""
    sign = -1.0 if data[start] == _MINUS else 1.0
    value = 0.0
    divisor = 0.0
    digits = 0
    for at in range(start + (sign < 0), end):
        if _ZERO <= data[at] <= _NINE:
            value = 10 * value + (_byte(data, at) - _ZERO)
            divisor *= 10
            digits += 1
        elif data[at] == _POINT and not divisor:
            divisor = 1.0
        else:
            return np.nan
    return sign * value / max(divisor, 1.0) if 0 < digits < 19 else np.nan


@compiled(nogil=True)
def _read_fields(data: np.ndarray, at: int, end: int, fields: np.ndarray) -> tuple[int, int, int]:
    """Return the offset of the opening bracket or the end, the sender, and the fields after it."""
    for place in range(len(fields)):
        fields[place] = np.nan
    sender = -1
    after = 0
    start = at
    while at < end:
        letter = data[at]
        if letter == _OPEN and sender >= 0:
            break
        if letter == _UNDERSCORE and sender >= 0 and data[at - 1] == _I:
            # A second CSI_DATA: the line was cut, and the next one follows without a break.
            return end, sender, after
        if _SEPARATES_FIELDS[letter]:
            stop = at
            while start < stop and _PADS_FIELDS[data[start]]:
                start += 1
            while start < stop and _PADS_FIELDS[data[stop - 1]]:
                stop -= 1
            address = _address(data, start) if stop - start == _ADDRESS_LENGTH else -1
            if sender < 0 and address >= 0:
                sender = address
            elif sender < 0:
                for place in range(FIELDS_BEFORE - 1):
                    fields[place] = fields[place + 1]
                fields[FIELDS_BEFORE - 1] = _decimal(data, start, stop)
            else:
                after += 1
                if FIELDS_BEFORE + after < MAX_FIELDS:
                    fields[FIELDS_BEFORE + after] = _decimal(data, start, stop)
            start = at + 1
        at += 1
    return at, sender, after


@compiled(nogil=True)
def _read_numbers(data: np.ndarray, at: int, end: int, numbers: np.ndarray, first: int) -> int:
    """Return how many numbers come before the closing bracket, or `BROKEN`."""
    count = 0
    while at < end:
        letter = data[at]
        if letter == _CLOSE:
            return count
        if _SEPARATES_NUMBERS[letter]:
            at += 1
            continue
        is_negative = letter == _MINUS
        at += is_negative
        start = at
        value = 0
        while _ZERO <= data[at] <= _NINE:
            value = min(10 * value + (_byte(data, at) - _ZERO), _LARGEST_NUMBER + 1)
            at += 1
        if at == start or value > _LARGEST_NUMBER or data[at] == _MINUS:
            break
        numbers[first + count] = -value if is_negative else value
        count += 1
    return BROKEN


@compiled(nogil=True)
def line_bounds(data: np.ndarray, size: int) -> np.ndarray:
    """Return the [start, end] of each line that holds more than one byte."""
    breaks = 0
    for at in range(size):
        breaks += (data[at] == _LF) | (data[at] == _CR)
    bounds = np.empty((breaks + 1, 2), np.int64)
    count = start = 0
    for at in range(size + 1):
        if at == size or data[at] == _LF or data[at] == _CR:
            if at - start > 1 or (at == size and at > start):
                bounds[count, 0] = start
                bounds[count, 1] = at
                count += 1
            start = at + 1
    return bounds[:count]


@compiled(nogil=True)
def scan(
    data: np.ndarray, bounds: np.ndarray, lines: np.ndarray, fields: np.ndarray, numbers: np.ndarray
) -> int:
    """Fill in the table of lines, the fields of those with an address, and all their numbers.

    :returns: how many numbers there are.
    """
    total = addressed = 0
    for line in range(len(bounds)):
        start, end = bounds[line, 0], bounds[line, 1]
        at, sender, after = _read_fields(data, start, end, fields[addressed])
        count = TEXT
        if sender >= 0:
            addressed += 1
            count = _read_numbers(data, at + 1, end, numbers, total)
        elif data[end - 1] == _CLOSE or data[max(end - 2, start)] == _CLOSE:
            # The rest of a line whose beginning was lost is mostly digits.
            digits = 0
            for at in range(start, end):
                digits += _ZERO <= data[at] <= _NINE
            if 4 * digits > end - start:
                count = BROKEN
        lines[line, START] = start
        lines[line, END] = end
        lines[line, SENDER] = sender
        lines[line, FIELDS_AFTER] = after
        lines[line, FIRST_NUMBER] = total
        lines[line, NUMBERS] = count
        total += max(count, 0)
    return total
