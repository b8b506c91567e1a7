"""The byte layout of a log of the Linux 802.11n CSI Tool for the Intel 5300.

A record is a big-endian 16-bit length, a code byte and a body. A CSI body is `HEADER` and then,
for each of 30 subcarriers, 3 unused bits and signed 8-bit I and Q values, packed least
significant bit first with the stream changing fastest.
"""

import numpy as np

CSI_CODE = 0xBB
PREFIX_BYTES = 3
HEADER = np.dtype(
    [
        ("timestamp_low", "<u4"),
        ("bfee_count", "<u2"),
        ("spare", "<u2"),
        ("nrx", "u1"),
        ("ntx", "u1"),
        ("rssi", "u1", 3),
        ("noise", "i1"),
        ("agc", "u1"),
        ("antenna_sel", "u1"),
        ("payload_bytes", "<u2"),
        ("rate", "<u2"),
    ]
)
HEADER_BYTES = HEADER.itemsize
