import json

import csiread
import numpy as np
import pytest
import scipy.io
from hypothesis import example, given
from hypothesis import strategies as st

from rigs import XgaitError
from sessions.formats.cards import read_csi
from sessions.formats.intel5300 import encode_csi, parse_csi

RECORD = 215


def values(count, chains=3, streams=1, seed=0):
    parts = np.random.default_rng(seed).integers(-128, 128, (2, count, 30, chains, streams))
    return parts[0] + 1j * parts[1]


def plain_log(count=20):
    return encode_csi(values(count), np.arange(count) * 1000)


def other_record(size, code=0xC1):
    return (size + 1).to_bytes(2) + bytes([code]) + bytes(range(size))


shapes = st.tuples(st.integers(1, 3), st.integers(1, 3), st.permutations([0, 1, 2]))


@given(st.lists(st.tuples(shapes, st.integers(0, 200)), min_size=1, max_size=8))
def test_any_mix_of_shapes_orders_and_other_codes_reads_back(records):
    sent = [values(1, chains, streams, n) for n, ((chains, streams, _), _) in enumerate(records)]
    log = parse_csi(
        b"".join(
            encode_csi(csi, [7], sockets=order) + other_record(extra) * (extra % 2)
            for csi, ((_, _, order), extra) in zip(sent, records, strict=True)
        )
    )
    assert (len(log), log.damage.skipped_bytes, log.damage.tail_bytes) == (len(records), 0, 0)
    assert log.damage.other_records == sum(extra % 2 for _, extra in records)
    for read, csi, ((chains, streams, order), _) in zip(log.csi(), sent, records, strict=True):
        np.testing.assert_array_equal(read[:, order[:chains], :streams], csi[0])
        assert np.isnan(read).sum() == read.size - csi.size


def test_csiread_reads_what_we_write(tmp_path):
    orders = np.random.default_rng(1).permuted(np.tile([0, 1, 2], (50, 1)), axis=1)
    file = tmp_path / "log.dat"
    file.write_bytes(encode_csi(values(50, 3, 2), np.arange(50) + 2**31, sockets=orders, agc=21))
    theirs = csiread.Intel(str(file), 3, 2, if_report=False)
    theirs.read()
    ours = read_csi(file)
    np.testing.assert_array_equal(ours.csi(), theirs.csi)
    np.testing.assert_array_equal(ours.timestamp_low, theirs.timestamp_low)
    np.testing.assert_allclose(ours.scaled_csi(), theirs.get_scaled_csi(), rtol=1e-5)


@pytest.mark.parametrize("first", [0, 2**31 - 1500, 2**32 - 1500])
def test_timestamps_unwrap_and_a_backward_step_is_no_wrap(first):
    offsets = np.array([0, 1000, 2000, 1900, 3000, 11_003_000])
    log = parse_csi(encode_csi(values(6), first + offsets))
    np.testing.assert_allclose(log.times, offsets * 1e-6)
    assert log.duration_s == pytest.approx(11.003)


@given(st.integers(RECORD, 20 * RECORD))
def test_a_cut_off_tail_keeps_every_whole_record(size):
    log = parse_csi(plain_log()[:size])
    assert (len(log), log.damage.tail_bytes, log.damage.skipped_bytes) == (*divmod(size, RECORD), 0)


@given(st.integers(0, 15 * RECORD), st.integers(0, 600), st.binary(max_size=300))
def test_damage_costs_only_the_records_it_touches(at, removed, inserted):
    data = plain_log()
    log = parse_csi(data[:at] + inserted + data[at + removed :])
    untouched = {
        n * 1000 for n in range(20) if (n + 1) * RECORD <= at or n * RECORD >= at + removed
    }
    assert untouched <= set(log.timestamp_low.tolist())
    assert len(log) <= 20


@pytest.mark.parametrize(
    ("damage", "records"),
    [
        (lambda data: data[:1100] + data[1150:], 19),
        (lambda data: data[: 5 * RECORD] + bytes(4096) + data[5 * RECORD :], 20),
        (lambda data: data[: 5 * RECORD] + b"\xff" * 30 + data[5 * RECORD + 30 :], 19),
        (lambda data: data[100:], 19),
    ],
)
def test_damage_is_counted(damage, records):
    data = damage(plain_log())
    log = parse_csi(data)
    assert (len(log), log.damage.spans) == (records, 1)
    assert log.damage.skipped_bytes == len(data) - records * RECORD


@given(st.lists(st.binary(max_size=40) | st.sampled_from([plain_log(1), plain_log(1)[:40]])))
@example([plain_log(1), plain_log(1)[:40], plain_log(1)[:200]])
def test_no_bytes_break_the_parser(pieces):
    data = b"".join(pieces)
    log = parse_csi(data)
    assert len(log.csi()) == len(log.scaled_csi()) == len(log)
    assert len(log) * RECORD + log.damage.skipped_bytes + log.damage.tail_bytes <= len(data)


def test_a_foreign_file_is_refused_with_its_path_and_what_was_expected(tmp_path, xgait):
    file = tmp_path / "notes.DAT"
    file.write_text("time,amplitude\n" * 500)
    with pytest.raises(XgaitError, match=r"notes.DAT: no Intel 5300 CSI record.*byte 0.*74 69 6d"):
        read_csi(file)
    assert "log_to_file" in xgait("inspect", file, status=1).stderr


@pytest.mark.parametrize("name", ["example", "log.all_csi.6.7.6"])
def test_values_equal_the_matlab_reader(recordings, name):
    log = read_csi(recordings / "odd-logs" / f"{name}.dat")
    reference = scipy.io.loadmat(recordings / "odd-logs" / f"{name}.mat")
    for key, ours in (("csi", log.csi()), ("csi_scaled", log.scaled_csi())):
        for record, streams, [theirs] in zip(ours, log.ntx, reference[key], strict=True):
            expected = theirs["csi"].item() if theirs.dtype.names else theirs
            np.testing.assert_allclose(record[..., :streams].T, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "facts"),
    [
        ("sample_0x5_64_3000", {"records": 2998, "other_records": 2998}),
        ("sample_0x1_ap", {"records": 540, "antennas_x_streams": {"3x2": 540}}),
        ("log.all_csi.6.7.6", {"records": 29, "duration_s": 0}),
        ("example", {"records": 26}),
        ("los_100", {"records": 1377, "backward_steps": 1}),
        ("walk_1597159688", {"records": 401, "tail_bytes": 197}),
        ("empty", {"records": 0, "duration_s": 0}),
    ],
)
def test_inspect_reads_real_logs_with_everyday_oddities(recordings, xgait, name, facts):
    found = json.loads(xgait("inspect", recordings / "odd-logs" / f"{name}.dat", "--json").stdout)
    assert found | facts == found


def test_widar_logs_read_as_csiread_reads_them(recordings):
    files = sorted(recordings.glob("widar3/*.dat"))
    assert len(files) == 9
    for file in files:
        theirs = csiread.Intel(str(file), 3, 1, if_report=False)
        theirs.read()
        np.testing.assert_array_equal(read_csi(file).csi(), theirs.csi)
