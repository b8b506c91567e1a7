"""CSI at a low, even rate and in one layout for every card, as the learning inputs read it."""

from dataclasses import dataclass

import numpy as np

from sessions.formats.csi import CsiLog
from xgait_proc.dsp.link_spectrum import UnusableLinkError
from xgait_proc.modalities.wifi.packets import (
    Packets,
    clean_packets,
    first_stream,
    least_packet_rate,
    stated_wavelength,
)

CSI_RATE = 20.0
"""Packets per second, however fast the log is."""
ANTENNAS = 3
SUBCARRIERS = 30
"""The Intel 5300's layout, which the inputs were designed on."""
MIN_PACKETS = 10


@dataclass(frozen=True, eq=False)
class SlowCsi:
    values: np.ndarray
    """Complex (time, antenna, subcarrier). Each packet has unit mean power, and an antenna that
    is often absent is NaN throughout."""
    power_dbm: np.ndarray
    shows_doppler: bool
    """Whether the log itself is fast enough for a walker's Doppler shift."""
    packets: Packets | None = None
    """What the values were taken from."""


def slow_csi(log: CsiLog, nominal_rate: float | None) -> SlowCsi:
    """Take the packet nearest to each tick of `CSI_RATE`, and subcarriers spread over the band."""
    if len(log) < MIN_PACKETS:
        raise UnusableLinkError(f"it holds {len(log)} CSI records; was the transmitter on?")
    packets = clean_packets(log, nominal_rate=nominal_rate)
    log = packets.log
    times = packets.times - packets.times[0]
    ticks = np.arange(0, times[-1], 1 / CSI_RATE)
    nearest = log.select(np.interp(ticks, times, np.arange(len(times))).round().astype(int))
    csi = first_stream(nearest)
    antennas = np.flatnonzero(log.present.all(0))[:ANTENNAS]
    subcarriers = np.linspace(0, csi.shape[2] - 1, SUBCARRIERS).round().astype(int)
    chosen = csi[:, antennas][:, :, subcarriers]
    power = np.mean(np.abs(chosen) ** 2, axis=(1, 2), keepdims=True)
    values = np.full((len(csi), ANTENNAS, SUBCARRIERS), np.nan, np.complex64)
    # An antenna keeps its socket's place if the layout has room for every socket.
    places = antennas if csi.shape[1] <= ANTENNAS else np.arange(len(antennas))
    values[:, places] = chosen * (1 / np.sqrt(power + 1e-9))
    is_fast = len(log) / times[-1] >= least_packet_rate(stated_wavelength(log))
    return SlowCsi(values, nearest.power_dbm(), is_fast, packets)
