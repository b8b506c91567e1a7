import io

import csiread
import dpkt
import numpy as np
import pytest

from rigs import XgaitError
from sessions.formats.cards import publish_csi, read_csi
from sessions.formats.readers.nexmon import encode_nexmon, parse_nexmon
from sessions.formats.readers.pcap import encode_pcap
from sessions.formats.readers.subcarriers import HT20, HT40, LEGACY, SPACING_HZ, VHT80
from tests.support.card_logs import in_bins

STAMPS = 1_700_000_000_000_000 + 20_000 * np.arange(30)


def frames(tones, antennas=1, streams=1):
    """Return 80 MHz captures with noise in the empty bins and junk at the centre."""
    random = np.random.default_rng(0)
    phases = np.exp(2j * np.pi * random.random((30, 1, antennas, streams)))
    values = in_bins(1500 * phases * np.exp(0.1j * tones)[:, None, None], tones, 256)
    values += random.normal(0, 15, (*values.shape, 2)) @ [1, 1j]
    values[:, 128:131] = 20_000
    return values.round()


def packets_of(capture):
    return [(round(s * 1e6), packet) for s, packet in dpkt.pcap.Reader(io.BytesIO(capture))]


def usable_tones(log):
    return (log.subcarrier_hz[log.usable_subcarriers] / SPACING_HZ).tolist()


@pytest.mark.parametrize(
    "tones",
    [LEGACY - 96, HT20 + 32, HT40 - 64, np.r_[LEGACY + 32, LEGACY + 96], VHT80],
    ids=["legacy", "HT20", "HT40", "duplicate", "VHT80"],
)
def test_the_occupied_band_is_found(tones):
    log = parse_nexmon(encode_nexmon(frames(tones), STAMPS, channel=42))
    assert usable_tones(log) == [tone for tone in tones if tone != 2]
    assert log.carrier_hz == 5.21e9


def test_subcarriers_that_one_frame_lacks_are_masked():
    values = frames(HT20 + 32)
    values[17] = frames(LEGACY + 32)[17]
    assert usable_tones(parse_nexmon(encode_nexmon(values, STAMPS))) == list(LEGACY + 32)


def test_each_width_has_all_its_subcarriers_once_selected():
    values = frames(LEGACY - 96)
    values[:5] = frames(VHT80)[:5]
    log = parse_nexmon(encode_nexmon(values, STAMPS))
    assert len(usable_tones(log)) == 52
    assert len(usable_tones(log.select(slice(5)))) == 241
    assert np.bincount(log.traffic_labels()[-1]).max() == 25


def test_chains_are_grouped_although_they_come_late_or_are_lost():
    values = frames(VHT80, 2, 2)
    packets = packets_of(encode_nexmon(values, STAMPS))
    packets.insert(5, packets.pop(3))
    del packets[9]
    log = parse_nexmon(encode_pcap(packets))
    values[2, :, 0, 1] = np.nan
    usable = log.usable_subcarriers
    assert np.array_equal(log.csi()[:, usable], values[:, usable], equal_nan=True)


def test_nanoseconds_and_another_link_type():
    capture = encode_nexmon(frames(VHT80), STAMPS)
    stream = io.BytesIO()
    writer = dpkt.pcap.Writer(stream, nano=True, linktype=113)
    for microseconds, packet in packets_of(capture):
        writer.writepkt(b"\0\0" + packet, microseconds / 1e6)
    log = parse_nexmon(stream.getvalue())
    assert np.array_equal(log.csi(), parse_nexmon(capture).csi(), equal_nan=True)
    assert log.duration_s == pytest.approx(0.58, abs=1e-5)


def test_other_traffic_is_counted_and_not_published(tmp_path):
    other = (int(STAMPS[0]), bytes(60) + b"password=hunter2")
    packets = packets_of(encode_nexmon(frames(VHT80), STAMPS))
    (file := tmp_path / "take.pcap").write_bytes(encode_pcap([other, *packets]))
    assert read_csi(file).damage.other_records == 1
    publish_csi(file, target := tmp_path / "published.pcap")
    assert b"hunter2" not in target.read_bytes()
    assert packets_of(target.read_bytes())[0][0] == 0
    file.write_bytes(encode_pcap([other]))
    with pytest.raises(XgaitError, match="none of its 1 packets holds Nexmon CSI"):
        read_csi(file)


@pytest.mark.parametrize("chip", ["bcm4339", "bcm43455c0", "bcm4358", "bcm4366c0"])
def test_csiread_reads_what_we_write(chip, tmp_path):
    values = frames(VHT80)
    values[:, 128:131] = 0
    (file := tmp_path / "take.pcap").write_bytes(encode_nexmon(values, STAMPS, chip=chip))
    theirs = csiread.Nexmon(str(file), chip[3:], 80, if_report=False)
    theirs.read()
    ours = np.fft.ifftshift(values[..., 0, 0], axes=1)
    scale = np.abs(ours).sum(1, keepdims=True) / np.abs(theirs.csi).sum(1, keepdims=True)
    assert np.abs(theirs.csi * scale - ours).max() < 15
