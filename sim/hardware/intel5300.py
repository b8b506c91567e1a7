"""An Intel 5300 in monitor mode, with records as the CSI Tool's `log_to_file` writes them."""

import numpy as np

from rigs.sections.wifi import RATE_REPORTED
from sessions.formats.intel5300 import encode_csi
from sim.hardware.wifi_card import Estimates, Flaws, WifiCard

STREAM_BITS = 0x18
RSSI_OFFSET_DB = 44
"""The CSI Tool gives power in dBm as RSSI less this and less the AGC's gain."""


class Intel5300(WifiCard):
    flaws = Flaws(
        distortion=0.045, typical_value=24.0, gain_jitter=0.045, loss=0.004, send_jitter_s=50e-6
    )
    suffix = ".dat"
    _count = 0

    def _encode(self, estimates: Estimates, microseconds: np.ndarray) -> bytes:
        # The record's header has whole decibels, and lists the strongest antenna first.
        dbm = estimates.dbm
        agc = np.clip(np.rint(-dbm.max(1) - 6), 8, 63)
        rssi = np.clip(np.rint(dbm + RSSI_OFFSET_DB + agc[:, None]), 1, 70)
        sockets = np.argsort(-rssi, axis=1, kind="stable")
        counts = self._count + np.arange(1, len(dbm) + 1)
        self._count += len(dbm)
        other_bits = self._setup.sent_rate_word & RATE_REPORTED & ~STREAM_BITS
        return encode_csi(
            estimates.values[np.arange(len(dbm))[:, None], sockets].transpose(0, 3, 1, 2),
            microseconds,
            bfee_count=counts,
            rssi=rssi,
            agc=agc,
            sockets=sockets,
            rate=other_bits | ((self.streams - 1) << 3),
        )
