"""One antenna's channel at an even rate, with the card's gain, phase and delay taken out."""

from dataclasses import dataclass

import numpy as np

from xgait_proc.dsp.link_spectrum import UnusableLinkError
from xgait_proc.modalities.wifi.one_antenna import MIN_SUBCARRIERS
from xgait_proc.modalities.wifi.packet_alignment import MEMORY_S, PacketAligner
from xgait_proc.modalities.wifi.packets import Packets

RIPPLE_RATE = 50.0
"""Samples per second. Sitting down and lying down stay below half of this at 5 GHz."""
MAX_STEP_S = 0.3
"""A longer gap is closed, since holding the last packet would look like perfect stillness."""


@dataclass(frozen=True, eq=False)
class Ripple:
    values: np.ndarray
    """Complex (time, subcarrier) of about unit power, in the phase of the standing channel."""
    power_dbm: np.ndarray

    def part(self, start: int, stop: int) -> "Ripple":
        return Ripple(self.values[start:stop], self.power_dbm[start:stop])


def ripple(packets: Packets) -> Ripple:
    """Take the packet nearest to each tick of `RIPPLE_RATE`, from the antenna most often heard."""
    steps = np.diff(packets.times, prepend=packets.times[0])
    usual_s = 1 / packets.rate
    times = np.cumsum(np.where(steps > max(MAX_STEP_S, 4 * usual_s), usual_s, steps))
    ticks = np.arange(0, times[-1] + 1e-9, 1 / RIPPLE_RATE)
    log = packets.log.select(np.interp(ticks, times, np.arange(len(times))).round().astype(int))
    usable = log.usable_subcarriers
    if usable.sum() < MIN_SUBCARRIERS:
        raise UnusableLinkError(
            f"it has {usable.sum()} subcarriers, and cancelling one antenna's phase noise takes "
            f"{MIN_SUBCARRIERS}; add --input motion"
        )
    csi = np.nan_to_num(log.csi()[:, usable, log.present.sum(0).argmax(), 0])
    aligner = PacketAligner(log.subcarrier_hz[usable], RIPPLE_RATE)
    aligner.settle(csi)
    first = aligner.amplitude
    departures = aligner.departures(csi)
    # The aligner moves by a share of each departure, so their sum restores the slow changes.
    followed = (np.cumsum(departures, axis=0) - departures) / round(MEMORY_S * RIPPLE_RATE)
    return Ripple(first + followed + departures, log.power_dbm())
