"""Undoing each packet's random gain, phase and delay without a second antenna.

A card multiplies each packet by g exp(j (a + b f)), where f is a subcarrier's offset. Those three
numbers are fitted against the recent channel, which is a running mean of the aligned packets.
"""

import numpy as np

from rigs.compiling import compiled

MEMORY_S = 2.0
"""The time constant of the recent channel."""
SETTLING_PACKETS = 64
"""The recent channel starts as the mean of about this many packets from its first `MEMORY_S`."""
MAX_GRID_REFINEMENT = 16
"""Subcarriers are placed on a grid that is at most this much finer than their usual spacing."""
GRID_TOLERANCE = 0.01
MAX_NEWTON_TURN = 2.0
"""Radians across the band. A larger correction of the slope means that the fit has failed."""


class PacketAligner:
    """Aligns one antenna's packets, a block at a time.

    :param subcarrier_hz: the subcarriers' offsets, ascending.
    :param rate: packets per second.
    """

    def __init__(self, subcarrier_hz: np.ndarray, rate: float) -> None:
        self._numbers = _grid_numbers(subcarrier_hz - subcarrier_hz[0])
        gaps = np.diff(self._numbers)
        self._pairs = np.flatnonzero(gaps == np.bincount(gaps[gaps > 0]).argmax())
        self._memory = max(round(MEMORY_S * rate), 1)
        self._recent = np.zeros(len(subcarrier_hz), np.complex64)

    @property
    def amplitude(self) -> np.ndarray:
        """The recent channel's amplitude on each subcarrier."""
        return np.abs(self._recent)

    def settle(self, csi: np.ndarray) -> None:
        """Learn the channel from the first packets of complex (packet, subcarrier) values."""
        first = csi[: self._memory]
        sample = np.array(first[:: len(first) // SETTLING_PACKETS + 1], np.complex64, order="C")
        shares = 1 / np.arange(1, len(sample) + 1, dtype=np.float32)
        _align(sample, self._numbers, self._pairs, shares, self._recent)

    def departures(self, csi: np.ndarray) -> np.ndarray:
        """Return how each aligned packet departs from the recent channel, in the latter's phase.

        A real departure is a change of amplitude, and an imaginary one is a change of phase.
        """
        packets = np.array(csi, np.complex64, order="C")
        shares = np.full(len(packets), 1 / self._memory, np.float32)
        _align(packets, self._numbers, self._pairs, shares, self._recent)
        return packets


def _grid_numbers(hertz: np.ndarray) -> np.ndarray:
    """Return each frequency's place on the coarsest even grid that holds them all."""
    usual_step = np.median(np.diff(np.unique(hertz)))
    for refinement in range(1, MAX_GRID_REFINEMENT + 1):
        places = hertz / usual_step * refinement
        if np.abs(places - np.rint(places)).max() < GRID_TOLERANCE:
            break
    return np.rint(places).astype(np.int64)


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _align(
    csi: np.ndarray, numbers: np.ndarray, pairs: np.ndarray, shares: np.ndarray, recent: np.ndarray
) -> None:
    """Replace each packet by its departure from `recent`, and move `recent` towards it.

    :param numbers: each subcarrier's place on an even grid, counted from the lowest.
    :param pairs: the subcarriers whose next neighbour lies at the usual spacing.
    :param shares: how much of each packet goes into `recent`.
    """
    count = len(numbers)
    spacing = numbers[pairs[0] + 1] - numbers[pairs[0]]
    widest_gap = 0
    for k in range(1, count):
        widest_gap = max(widest_gap, numbers[k] - numbers[k - 1])
    product = np.empty(count, np.complex64)
    turns = np.empty(widest_gap + 1, np.complex64)
    for n in range(len(csi)):
        packet = csi[n]
        # Neighbouring subcarriers give the slope roughly, however large it is.
        turn = np.complex64(0)
        for k in range(count):
            product[k] = packet[k] * recent[k].conjugate()
        for k in pairs:
            turn += product[k + 1] * product[k].conjugate()
        _remove_slope(packet, numbers, np.arctan2(turn.imag, turn.real) / spacing, turns)
        _remove_slope(packet, numbers, _remaining_slope(packet, recent, numbers), turns)
        total = np.complex64(0)
        power = np.float32(0)
        for k in range(count):
            total += packet[k] * recent[k].conjugate()
            power += packet[k].real * packet[k].real + packet[k].imag * packet[k].imag
        if power == 0:
            continue
        phase = total.conjugate() / abs(total) if abs(total) > 0 else np.complex64(1)
        factor = np.complex64(phase * np.sqrt(count / power))
        for k in range(count):
            usual = recent[k]
            departure = packet[k] * factor - usual
            size = np.sqrt(usual.real * usual.real + usual.imag * usual.imag)
            packet[k] = departure * usual.conjugate() * (np.float32(1) / (size + np.float32(1e-9)))
            recent[k] += departure * shares[n]


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _remaining_slope(packet: np.ndarray, recent: np.ndarray, numbers: np.ndarray) -> float:
    """Take one Newton step towards the slope at which the packet best matches `recent`."""
    total = moment = second = np.complex64(0)
    for k in range(len(packet)):
        value = packet[k] * recent[k].conjugate()
        number = np.float32(numbers[k])
        total += value
        moment += value * number
        second += value * (number * number)
    curvature = (second * total.conjugate()).real - (moment * moment.conjugate()).real
    gradient = (moment * total.conjugate()).imag
    if abs(gradient) * numbers[-1] >= MAX_NEWTON_TURN * curvature:
        return 0.0
    return float(gradient / curvature)


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _remove_slope(packet: np.ndarray, numbers: np.ndarray, slope: float, turns: np.ndarray) -> None:
    """Turn subcarrier k back by slope * numbers[k]. `turns` is room for a table."""
    step = np.complex64(complex(np.cos(slope), -np.sin(slope)))
    turns[0] = 1
    for gap in range(1, len(turns)):
        turns[gap] = turns[gap - 1] * step
    turn = np.complex64(1)
    for k in range(1, len(packet)):
        turn *= turns[numbers[k] - numbers[k - 1]]
        packet[k] *= turn
