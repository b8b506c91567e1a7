"""Cancelling a card's random gain and phase by dividing by the best combination of its antennas.

A single antenna makes a poor divisor where it fades: the moving echo then outweighs the static
one, and the ratio shows its mirror image. The combination that matches the static channel never
fades.
"""

import numpy as np

from sessions.formats.csi import CsiLog
from sessions.formats.intel5300 import Intel5300Log
from xgait_proc.modalities.wifi import intel5300
from xgait_proc.modalities.wifi.packets import block_slices, first_stream
from xgait_proc.modalities.wifi.sampling import empty_sums, share_out
from xgait_proc.modalities.wifi.static_channel import (
    DIVISOR_FLOOR,
    STATIC_PACKETS,
    projection,
    static_direction,
)

GROUP_HZ = 3e6
"""Subcarriers are summed over this width, in which a room's channel hardly changes."""
MAX_GROUPS = 40


def projected_sums(log: CsiLog, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Divide each packet by its projection, and share it between the two nearest samples.

    :param positions: each packet's time, in samples.
    :returns: complex sums as (sample, antenna and group), and each sample's total weight.
    """
    if isinstance(log, Intel5300Log):
        return intel5300.projected_sums(log, positions)
    hertz = log.subcarrier_hz[log.usable_subcarriers]
    width = max(GROUP_HZ, np.ptp(hertz) / MAX_GROUPS)
    groups = np.unique((hertz - hertz[0]) // width, return_index=True)[1]
    sample = log.select(slice(0, None, len(log) // STATIC_PACKETS + 1))
    direction = static_direction(first_stream(sample))
    sums, weights = empty_sums(positions, len(direction) * len(groups))
    for which in block_slices(len(log)):
        csi = first_stream(log.select(which))
        divisor = projection(csi, direction)
        ratios = csi * (divisor.conj() / (np.abs(divisor) ** 2 + DIVISOR_FLOOR))
        grouped = np.add.reduceat(ratios, groups, axis=2).reshape(len(csi), -1)
        share_out(grouped, positions[which], sums, weights)
    return sums, weights
