"""Cancelling each packet's random gain, phase and delay without a second antenna.

A card multiplies each packet by g exp(j (a + b f)), where f is a subcarrier's offset. Those three
numbers are fitted against the recent channel and undone. A moving echo arrives later than the
direct wave, so it ripples across the band in a way that the three numbers cannot absorb.
"""

import numpy as np

from rigs.compiling import compiled

MEMORY_S = 0.3
"""The time constant of the recent channel, against which each packet is fitted."""


@compiled(fastmath=True, nogil=True, error_model="numpy")
def align_packets(
    csi: np.ndarray, offsets: np.ndarray, pairs: np.ndarray, memory: float, recent: np.ndarray
) -> None:
    """Give each packet unit power and turn it onto the recent channel, in place.

    :param csi: complex64 (packet, subcarrier).
    :param offsets: each subcarrier's number, counted from the lowest.
    :param pairs: the subcarriers whose next neighbour lies at the usual spacing.
    :param memory: the number of packets that the recent channel averages.
    :param recent: the recent channel, which is carried from one call to the next.
    """
    count = len(offsets)
    spacing = offsets[pairs[0] + 1] - offsets[pairs[0]]
    product = np.empty(count, np.complex64)
    powers = np.empty(np.diff(offsets).max() + 1, np.complex64)
    for packet in csi:
        # Neighbouring subcarriers give the slope roughly, and without ambiguity.
        turn = np.complex64(0)
        for k in range(count):
            product[k] = packet[k] * recent[k].conjugate()
        for k in pairs:
            turn += product[k + 1] * product[k].conjugate()
        slope = np.arctan2(turn.imag, turn.real) / spacing
        for _ in range(2):
            _remove_slope(packet, offsets, slope, powers)
            total = moment = second = np.complex64(0)
            for k in range(count):
                value = packet[k] * recent[k].conjugate()
                place = np.float32(offsets[k])
                total += value
                moment += value * place
                second += value * (place * place)
            # One Newton step towards the slope at which |total| is greatest.
            curvature = (second * total.conjugate()).real - abs(moment) ** 2
            slope = (moment * total.conjugate()).imag / curvature if curvature > 0 else 0.0
            if abs(slope) * offsets[-1] > 2:
                slope = 0.0
        _remove_slope(packet, offsets, slope, powers)
        total = np.complex64(0)
        power = np.float32(0)
        for k in range(count):
            total += packet[k] * recent[k].conjugate()
            power += packet[k].real ** 2 + packet[k].imag ** 2
        if power == 0:
            continue
        phase = total.conjugate() / abs(total) if abs(total) > 0 else np.complex64(1)
        factor = np.complex64(phase * np.sqrt(count / power))
        for k in range(count):
            packet[k] *= factor
            recent[k] += (packet[k] - recent[k]) * np.float32(1 / memory)


@compiled(fastmath=True, nogil=True)
def _remove_slope(
    packet: np.ndarray, offsets: np.ndarray, slope: float, powers: np.ndarray
) -> None:
    step = np.complex64(complex(np.cos(slope), -np.sin(slope)))
    powers[0] = 1
    for i in range(1, len(powers)):
        powers[i] = powers[i - 1] * step
    turn = np.complex64(1)
    for k in range(1, len(packet)):
        turn *= powers[offsets[k] - offsets[k - 1]]
        packet[k] *= turn


class PacketAligner:
    """Aligns one antenna's packets, a block at a time.

    :param subcarrier_hz: the offsets of three or more subcarriers, ascending.
    :param rate: packets per second.
    """

    def __init__(self, subcarrier_hz: np.ndarray, rate: float) -> None:
        steps = np.diff(subcarrier_hz)
        unit = max(steps.min(), steps.mean() / 16)
        self._offsets = np.rint((subcarrier_hz - subcarrier_hz[0]) / unit).astype(np.int64)
        gaps = np.diff(self._offsets)
        self._pairs = np.flatnonzero(gaps == np.bincount(gaps[gaps > 0]).argmax())
        self._memory = max(MEMORY_S * rate, 1.0)
        self._recent = np.zeros(len(subcarrier_hz), np.complex64)

    def __call__(self, csi: np.ndarray) -> np.ndarray:
        """Return aligned copies of complex (packet, subcarrier) values."""
        aligned = np.array(csi, np.complex64, order="C")
        align_packets(aligned, self._offsets, self._pairs, self._memory, self._recent)
        return aligned
