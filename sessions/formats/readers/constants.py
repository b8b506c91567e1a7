"""Numbers that the readers share with their compiled loops, which they import only when needed."""

import numpy as np

PADDING = 320
"""Zero bytes after a log in memory, so that a whole header can be loaded at any offset."""

# Record formats.
PCAP, FEITCSI, IAX, PICOSCENES, ATHEROS_LITTLE, ATHEROS_BIG = range(6)

# Codings of one complex value.
REAL_FIRST_8, REAL_FIRST_16, IMAGINARY_FIRST_10, IMAGINARY_FIRST_16 = range(4)
FLOAT_BCM4358, FLOAT_BCM4366 = 4, 5

MAX_CHAINS = 4
"""The most antennas, and the most streams, of any of these cards."""
PCAP_RECORD_BYTES = 16
AX_HEADER_BYTES = 272
ATHEROS_HEADER_BYTES = 25
PICOSCENES_MAGIC = 0x20150315
PICOSCENES_PREFIX_BYTES = 11
PICOSCENES_SEGMENTS = (b"RxSBasic", b"MVMExtra", b"CSI")
SEGMENT_NAMES = np.array([list(name.ljust(9, b"\0")) for name in PICOSCENES_SEGMENTS], np.uint8)
