import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sessions.formats.cards import describe_csi, publish_csi, read_csi
from sessions.formats.csi import NO_DAMAGE
from sessions.formats.readers.atheros import parse_atheros
from sessions.formats.readers.esp32 import parse_esp32
from sessions.formats.readers.intel_ax import parse_feitcsi, parse_iax
from sessions.formats.readers.nexmon import parse_nexmon
from sessions.formats.readers.picoscenes import parse_picoscenes
from tests.support.card_logs import FORMATS, OTHER_SENDER, SENDER, room_channel

PARSERS = {
    "esp32": parse_esp32,
    "nexmon": parse_nexmon,
    "feitcsi": parse_feitcsi,
    "iax": parse_iax,
    "picoscenes": parse_picoscenes,
    "atheros": parse_atheros,
}
STAMPS = 2**32 - 45_000 + 10_000 * np.arange(10)
"""Every card's counter wraps among these."""
SENDERS = np.where(np.arange(10) % 4 == 3, OTHER_SENDER, SENDER)
ONE_OF_EACH = ["esp32-csi", "nexmon-pi", "feitcsi", "iax", "picoscenes-qca", "atheros"]


def sample(name):
    form = FORMATS[name]
    values = room_channel(form, STAMPS * 1e-6, plcr=1.0)
    return form, values, form.encode(values, STAMPS, senders=SENDERS)


@pytest.mark.parametrize("name", FORMATS)
def test_a_log_reads_back_under_any_name(name, tmp_path):
    form, values, data = sample(name)
    (file := tmp_path / "take.bin").write_bytes(data)
    log = read_csi(file)
    usable = log.usable_subcarriers
    written = np.isin(form.subcarrier_hz, log.subcarrier_hz[usable])
    assert written.sum() == usable.sum() >= len(form.tones) - 4
    assert np.array_equal(log.csi()[..., 0][:, usable], values[:, written])
    assert np.isnan(log.csi()[:, ~usable]).all()
    assert log.times == pytest.approx(np.arange(10) / 100, abs=2e-6)
    assert np.array_equal(log.records.senders, SENDERS)
    assert log.damage == NO_DAMAGE
    facts = describe_csi(file)
    assert (facts["card"], facts["records"], facts["senders"]) == (form.card, 10, 2)


@pytest.mark.parametrize("name", FORMATS)
def test_a_published_log_keeps_the_values_and_no_address(name, tmp_path):
    (source := tmp_path / "take").write_bytes(sample(name)[2])
    publish_csi(source, target := tmp_path / "published")
    before, after = read_csi(source), read_csi(target)
    assert after.card == before.card
    assert np.array_equal(after.csi(), before.csi(), equal_nan=True)
    assert after.times == pytest.approx(before.times, abs=2e-6)
    assert np.array_equal(after.records.senders == after.records.senders[0], SENDERS == SENDER)
    for address in (SENDER.to_bytes(6), OTHER_SENDER.to_bytes(6)):
        assert address not in target.read_bytes()
        assert address.hex(":").encode() not in target.read_bytes().lower()


@pytest.mark.parametrize("name", ONE_OF_EACH)
@settings(max_examples=15)
@given(record=st.integers(1, 8), share=st.floats(0.01, 0.9), lost=st.integers(8, 20))
def test_lost_bytes_cost_at_most_their_record(name, record, share, lost):
    form, _, data = sample(name)
    whole = PARSERS[form.card](data)
    start, end = whole.records.bounds[record]
    at = start + int(share * (end - start))
    log = PARSERS[form.card](data[:at] + data[at + lost :])
    others = np.arange(10) != record
    kept = np.isin(log.times.round(4), whole.times[others].round(4))
    assert np.array_equal(log.csi()[kept], whole.csi()[others], equal_nan=True)
    # Text that loses the end of one number and the start of the next can still be a whole line.
    assert (len(log), log.damage.spans) == (9, 1) or form.card == "esp32"


@pytest.mark.parametrize("name", ONE_OF_EACH)
@settings(max_examples=15)
@given(record=st.integers(2, 9), junk=st.binary(min_size=1, max_size=300))
def test_junk_between_records_is_skipped(name, record, junk):
    form, _, data = sample(name)
    whole = PARSERS[form.card](data)
    at = whole.records.bounds[record, 0]
    log = PARSERS[form.card](data[:at] + junk + b"\n" + data[at:])
    assert np.array_equal(log.csi(), whole.csi(), equal_nan=True)
    assert log.damage.skipped_bytes == len(junk) + 1 or form.card == "esp32"


@pytest.mark.parametrize("name", ["esp32-tool", "esp32-c6-40", "feitcsi", "iax"])
@settings(max_examples=10)
@given(size=st.integers(150, 2000))
def test_chunks_give_every_record_once(name, size):
    form, _, data = sample(name)
    parse = PARSERS[form.card]
    pending, chunks = b"", []
    for at in range(0, len(data), size):
        pending += data[at : at + size]
        log = parse(pending)
        pending = pending[len(pending) - log.damage.tail_bytes :]
        assert not log.damage.spans
        chunks += list(log.csi())
    assert np.array_equal(chunks, parse(data).csi(), equal_nan=True)


@pytest.mark.parametrize("name", [*ONE_OF_EACH, "nexmon-pcapng"])
def test_a_cut_file_keeps_its_whole_records(name, tmp_path):
    (file := tmp_path / "take").write_bytes(sample(name)[2][:-40])
    log = read_csi(file)
    assert (len(log), log.damage.spans) == (9, 0)
    assert log.damage.tail_bytes > 100


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_a_log_with_a_damaged_first_record_is_still_recognised(name, tmp_path):
    form, _, data = sample(name)
    first = PARSERS[form.card](data).records.bounds[0, 0]
    (file := tmp_path / "take").write_bytes(data[:first] + data[first + 50 :])
    log = read_csi(file)
    assert (log.card, len(log), log.damage.spans) == (form.card, 9, 1)
