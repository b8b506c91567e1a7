"""An ESP32 that hears esp-csi's `csi_send`, with lines as `csi_recv` prints them."""

import numpy as np

from sessions.formats.readers.esp32 import encode_esp32
from sessions.formats.readers.subcarriers import SPACING_HZ
from sim.hardware.wifi_card import Estimates, Flaws, WifiCard


class Esp32(WifiCard):
    """Its noise, scale and sender's jitter are those of real ESP32-C6 logs at 100 packets/s."""

    flaws = Flaws(
        distortion=0.11, typical_value=19.0, gain_jitter=0.06, loss=0.01, send_jitter_s=2.5e-3
    )
    suffix = ".csv"

    def _encode(self, estimates: Estimates, microseconds: np.ndarray) -> bytes:
        is_wide = self._setup.bandwidth != "HT20"
        bins = np.zeros((len(microseconds), 128 if is_wide else 64), np.complex64)
        tones = np.rint(self._offsets_hz / SPACING_HZ).astype(int)
        bins[:, tones + bins.shape[1] // 2] = estimates.values[:, 0, 0]
        return encode_esp32(
            bins,
            microseconds,
            variant="esp-csi-c6" if is_wide else "esp-csi",
            channel=self._setup.channel,
            rssi_dbm=estimates.dbm[:, 0],
            counters=estimates.numbers % 2**31,
        )
