"""One channel written in every card's format, for the readers' tests and benchmarks."""

import io
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import dpkt
import numpy as np

from sessions.formats.intel5300 import SUBCARRIERS_HT20
from sessions.formats.readers import picoscenes
from sessions.formats.readers.atheros import encode_atheros
from sessions.formats.readers.esp32 import encode_esp32
from sessions.formats.readers.intel_ax import encode_ax
from sessions.formats.readers.nexmon import encode_nexmon
from sessions.formats.readers.subcarriers import HT20, HT40, LEGACY, SPACING_HZ

CHANNEL, CARRIER_HZ = 48, 5.24e9
SENDER, OTHER_SENDER = 0xA4_5E_60_D1_C2_B3, 0xF0_9F_C2_71_82_93


class Format(NamedTuple):
    card: str
    suffix: str
    tones: np.ndarray
    antennas: int
    encode: Callable[..., bytes]
    """Takes complex (record, tone, antenna) under 128, microseconds, and `senders`."""

    @property
    def subcarrier_hz(self):
        return self.tones * SPACING_HZ


def in_bins(values, tones, bins):
    filled = np.zeros((len(values), bins, *values.shape[2:]), complex)
    filled[:, tones + bins // 2] = values
    return filled


def as_pcapng(capture):
    stream = io.BytesIO()
    writer = dpkt.pcapng.Writer(stream)
    for seconds, packet in dpkt.pcap.Reader(io.BytesIO(capture)):
        writer.writepkt(packet, seconds + 1e-7)
    return stream.getvalue()


def _esp32(variant, tones, bins=64):
    def encode(values, stamps, **options):
        filled = in_bins(values[..., 0], tones, bins)
        return encode_esp32(filled, stamps, variant=variant, channel=CHANNEL, **options)

    return Format("esp32", ".csv", tones, 1, encode)


def _nexmon(chip, antennas, wrap=bytes):
    def encode(values, stamps, **options):
        filled = in_bins(values[..., None], LEGACY, 64)
        return wrap(encode_nexmon(filled, stamps, chip=chip, channel=CHANNEL, **options))

    return Format("nexmon", ".pcap", LEGACY, antennas, encode)


def _one_stream(card, suffix, tones, antennas, encoder, **settings):
    def encode(values, stamps, **options):
        return encoder(values[..., None], stamps, **settings, **options)

    return Format(card, suffix, tones, antennas, encode)


_picoscenes = partial(
    _one_stream, "picoscenes", ".csi", encoder=picoscenes.encode_picoscenes, carrier_hz=CARRIER_HZ
)
_atheros = partial(_one_stream, "atheros", ".dat", HT20, 3, encode_atheros, megahertz=5240)
FORMATS = {
    "esp32-tool": _esp32("tool", LEGACY),
    "esp32-csi": _esp32("esp-csi", HT20),
    "esp32-csi-40": _esp32("esp-csi", HT40, 128),
    "esp32-c6": _esp32("esp-csi-c6", HT20),
    "esp32-c6-40": _esp32("esp-csi-c6", HT40, 128),
    "esp32-radar": _esp32("esp-radar", LEGACY),
    "nexmon-pi": _nexmon("bcm43455c0", 1),
    "nexmon-pcapng": _nexmon("bcm4339", 1, as_pcapng),
    "nexmon-4358": _nexmon("bcm4358", 2),
    "nexmon-4366": _nexmon("bcm4366c0", 3),
    "feitcsi": _one_stream("feitcsi", ".dat", HT20, 2, encode_ax),
    "iax": _one_stream("iax", ".csi", HT20, 2, encode_ax, is_iax=True),
    "picoscenes-ax": _picoscenes(HT20, 2, device=picoscenes.AX210),
    "picoscenes-qca": _picoscenes(HT20, 3, device=picoscenes.QCA9300),
    "picoscenes-5300": _picoscenes(SUBCARRIERS_HT20, 3, device=picoscenes.IWL5300),
    "atheros": _atheros(),
    "atheros-big": _atheros(is_big_endian=True),
}


def room_channel(form, times, *, seed=0, plcr=0.0):
    """Return whole numbers for a direct path and one echo, with a random phase in each packet."""
    random = np.random.default_rng(seed)
    hertz = CARRIER_HZ + form.subcarrier_hz[:, None]
    echo_s = 60e-9 + plcr * np.asarray(times)[:, None, None] / 3e8
    direct, echo = np.exp(2j * np.pi * random.random((2, form.antennas)))
    values = 70 * direct + 15 * echo * np.exp(-2j * np.pi * hertz * echo_s)
    return np.round(values * np.exp(2j * np.pi * random.random((len(times), 1, 1))))


def reencoded(log, form):
    """Return a real Intel 5300 log's channel and times as another card would have logged them."""
    csi = np.nan_to_num(log.csi()[:, :, : form.antennas, 0])
    # Interpolation needs each packet's delay taken out first, and put back afterwards.
    slope = np.angle((csi[:, 1:14] * csi[:, :13].conj()).sum((1, 2)))[:, None, None] / 2
    flat = csi * np.exp(-1j * slope * SUBCARRIERS_HT20[:, None])
    weights = np.array([np.interp(form.tones, SUBCARRIERS_HT20, row) for row in np.eye(30)])
    values = (weights.T @ flat) * np.exp(1j * slope * form.tones[:, None])
    return form.encode(values * 100 / np.abs(values).max(), np.rint(log.times * 1e6) + 1)
