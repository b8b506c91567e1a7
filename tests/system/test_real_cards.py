"""Real files of every card, against what other readers give for them."""

import re

import csiread
import numpy as np
import pytest

from sessions.formats.cards import publish_csi, read_csi

# The records, the usable subcarriers, and the first record's values from one subcarrier number on.
EXPECTED = {
    "esp32/tool-lltf.csv": (833, 51, 8, [-9 + 20j, -8 + 19j, -9 + 18j]),
    "esp32/tool-len384-no-header.csv": (13, 52, -24, [16 + 27j, 19 + 28j, 20 + 27j]),
    "esp32/tool-windows-monitor.txt": (149, 52, -24, [14 - 6j, 14 - 6j, 14 - 6j]),
    "esp32/esp-csi-c6-ht40-walk.txt": (954, 114, -56, [12 - 18j, 9 - 16j, 10 - 20j]),
    "esp32/esp-csi-c6-ht40-still.txt": (899, 114, -56, [10 + 10j, 12 + 9j, 11 + 10j]),
    "esp32/esp-radar-console.csv": (1025, 51, 9, [-16 - 83j, -12 - 97j, -10 - 111j]),
    "picoscenes/ax200-basic-v3.csi": (885, 52, -28, [39 - 112j]),
    "picoscenes/ax200-basic-v4.csi": (400, 48, -122, [56 + 14j]),
    "picoscenes/qca9300.csi": (400, 56, -28, [60 + 53j]),
    # CSIKit gives these with their two parts swapped, which mirrors the delay profile.
    "feitcsi/HT20_2452.csi": (48, 52, -20, [55 - 159j, -8 - 171j, -72 - 157j]),
    "feitcsi/VHT80_5500.csi": (40, 234, -114, [-114 - 41j, -120 - 16j, -135 + 16j]),
    "feitcsi/HESU160_5500.csi": (26, 1960, -251, [-107 + 31j, -105 + 39j, -102 + 49j]),
    "atheros/little-endian.dat": (401, 56, -28, [-177 + 84j]),
    "atheros/big-endian.dat": (16, 56, -28, [58 - 143j]),
}
NEXMON = {
    "pi-20mhz": ("43455c0", 20, 2000),
    "pi-40mhz": ("43455c0", 40, 81),
    "pi-80mhz": ("43455c0", 80, 566),
    "pi-old-header-walk": ("43455c0", 80, 500),
    "nexus5-4339": ("4339", 80, 100),
    "nexus6p-4358": ("4358", 80, 1),
    "asus-4366c0": ("4366c0", 80, 293),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_values_are_those_of_other_readers(recordings, name):
    records, usable, tone, values = EXPECTED[name]
    log = read_csi(recordings / "cards" / name)
    assert (log.card, len(log)) == (name.partition("/")[0], records)
    assert log.usable_subcarriers.sum() == usable
    first = log.subcarrier_hz.tolist().index(tone * 312_500)
    assert log.csi()[0, first : first + len(values), 0, 0].tolist() == values
    assert (np.diff(log.times) >= 0).all() and log.duration_s < 15


def test_the_5300s_chains_are_put_at_their_sockets(recordings):
    log = read_csi(recordings / "cards/picoscenes/iwl5300.csi")
    assert len(log) == 112
    assert log.csi()[0, 0, 2, 0] == -6 + 12j


@pytest.mark.parametrize("name", NEXMON)
def test_nexmon_values_are_csireads(recordings, name):
    chip, width, records = NEXMON[name]
    file = recordings / f"cards/nexmon/{name}.pcap"
    theirs = csiread.Nexmon(str(file), chip, width, if_report=False)
    theirs.read()
    log = read_csi(file)
    assert len(log) == records
    usable = log.usable_subcarriers
    ours = log.csi().transpose(0, 2, 3, 1).reshape(len(theirs.csi), -1)[:, usable]
    expected = np.fft.fftshift(theirs.csi, axes=1)[:, usable]
    is_shared = np.isfinite(ours)
    assert is_shared.mean() > 0.98
    if chip in ("4358", "4366c0"):  # csiread scales each packet, and truncates
        ours *= np.abs(expected).sum(1, keepdims=True) / np.abs(ours).sum(1, keepdims=True)
        assert np.abs(ours - expected).max() < 0.01 * np.abs(expected).max()
    else:
        assert np.array_equal(ours[is_shared], expected[is_shared])


def test_no_published_file_holds_an_address(recordings, tmp_path):
    files = sorted(recordings.glob("cards/*/*"))
    assert len(files) > 20
    for file in files:
        log = read_csi(file)
        publish_csi(file, target := tmp_path / file.name)
        assert np.array_equal(read_csi(target).csi(), log.csi(), equal_nan=True), file
        published = target.read_bytes()
        for sender in set(log.records.senders.tolist()) - {0, 0x1A << 40}:
            assert sender.to_bytes(6) not in published, file
            assert sender.to_bytes(6).hex(":").encode() not in published.lower(), file


def test_activities_are_recognised_from_one_antenna(recordings, xgait, tmp_path):
    options = ("--task", "activity", "--split", "user", "--jobs", 1, "--out", tmp_path)
    printed = xgait("evaluate", recordings / "pi-activities", *options).stdout
    assert "from 58 captures" in printed and "on motion-spectrum" in printed
    assert float(re.search(r"default +([\d.]+)%", printed)[1]) > 55
