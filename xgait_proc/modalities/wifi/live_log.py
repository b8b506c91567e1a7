"""A receiver's live signals as a log, read by the code that reads its files."""

from collections.abc import Callable, Sequence

import numpy as np

from sessions.formats.csi import CsiArray, CsiLog
from sessions.formats.intel5300 import SUBCARRIER_SPACING_HZ, parse_csi
from sessions.formats.readers.esp32 import parse_esp32
from sessions.formats.readers.intel_ax import parse_feitcsi
from sessions.live import Signal
from xgait_proc.dsp.link_spectrum import UnusableLinkError

_PARSERS: dict[str, Callable[[bytes], CsiLog]] = {
    "intel5300": parse_csi,
    "ax200": parse_feitcsi,
    "ax210": parse_feitcsi,
    "esp32": parse_esp32,
}


def live_log(signals: Sequence[Signal], card: str) -> CsiLog:
    """Join live signals, which hold either the records of the rig's card or any card's values.

    Values are complex (packet, subcarrier) or (packet, subcarrier, antenna), from the rig's sender
    alone. Their subcarriers ascend evenly, with NaN for each one that is not measured.
    """
    if not np.iscomplexobj(signals[0].samples):
        return _PARSERS[card](b"".join(signal.samples.tobytes() for signal in signals))
    shape = signals[-1].samples.shape[1:]
    if any(signal.samples.shape[1:] != shape for signal in signals):
        raise UnusableLinkError("its packets have just changed their width")
    values = np.concatenate([signal.samples for signal in signals])
    times = np.concatenate([signal.times() for signal in signals])
    usable = np.isfinite(values).reshape(len(values), shape[0], -1).any((0, 2))
    if not usable.any():
        raise UnusableLinkError("its packets hold no values")
    offsets = (np.arange(shape[0]) - shape[0] // 2) * SUBCARRIER_SPACING_HZ
    return CsiArray(values, times, offsets, usable=usable)
