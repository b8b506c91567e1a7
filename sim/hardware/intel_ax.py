"""An Intel AX200 or AX210, with records as FeitCSI writes them."""

import numpy as np

from sessions.formats.readers.intel_ax import encode_ax
from sim.hardware.wifi_card import Estimates, Flaws, WifiCard


class IntelAx(WifiCard):
    """Its noise and scale are those of FeitCSI's samples. The sender's timing is assumed."""

    flaws = Flaws(
        distortion=0.026,
        typical_value=155.0,
        gain_jitter=0.03,
        loss=0.004,
        send_jitter_s=100e-6,
        send_overhead_s=80e-6,
    )
    suffix = ".csi"

    def _encode(self, estimates: Estimates, microseconds: np.ndarray) -> bytes:
        values = estimates.values.transpose(0, 3, 1, 2)
        return encode_ax(values, microseconds, rssi_dbm=estimates.dbm, counters=estimates.numbers)
