import json

import numpy as np
import pytest
import sigmf
from hypothesis import given, settings
from hypothesis import strategies as st

from rigs import XgaitError
from sessions.formats.sigmf import (
    Sounding,
    describe_fr3,
    read_fr3,
    to_samples,
    write_estimates_meta,
    write_raw_meta,
)
from tests.support.radio_bench import radio_setup

SETUP = radio_setup(subcarriers=64)


def write(folder, slots, span, setup=SETUP):
    """Each estimate's value is its slot, in units of the least step."""
    slots = np.array(slots, int)
    values = np.broadcast_to(slots[:, None, None] / 32767, (len(slots), 4, 64))
    (folder / "a.sigmf-data").write_bytes(to_samples(values))
    write_estimates_meta(folder / "a.sigmf-meta", Sounding.of(setup, *span), slots, "X310")
    return folder / "a.sigmf-meta"


@settings(max_examples=20)
@given(st.sets(st.integers(101, 140)))
def test_every_estimate_comes_back_in_its_frame_and_band_and_the_rest_is_nan(
    tmp_path_factory, kept
):
    capture = read_fr3(write(tmp_path_factory.mktemp("fr3"), sorted(kept), (101, 141)))
    slots = np.arange(100, 142).reshape(21, 2)
    expected = np.where(np.isin(slots, list(kept)), slots, np.nan)
    np.testing.assert_allclose(capture.channel()[:, :, 3, 63].real * 32767, expected, rtol=1e-6)
    assert (capture.expected & ~capture.present).sum() == 40 - len(kept)
    assert (capture.start_s(0), capture.start_s(1)) == (-1 / 400, 0)


def test_the_sigmf_package_validates_and_reads_estimates_and_raw_bursts(tmp_path):
    recording = sigmf.fromfile(write(tmp_path, [10, 11, 12, 20, 21], (10, 22)))
    recording.validate()
    assert recording.read_samples().shape == (5, 256)
    segments = [(c["core:sample_start"], c["core:global_index"]) for c in recording.get_captures()]
    assert segments == [(0, 10), (3, 20)]

    (tmp_path / "a.iq.sigmf-data").write_bytes(to_samples(np.zeros((2, 100, 2))))
    bursts = np.array([[10, 500_000], [13, 650_000]])
    write_raw_meta(tmp_path / "a.iq.sigmf-meta", Sounding.of(SETUP, 10, 22), bursts, (2, 100), "")
    raw = sigmf.fromfile(tmp_path / "a.iq.sigmf-meta")
    raw.validate()
    assert raw.read_samples().shape == (200, 2)
    assert [c["core:frequency"] for c in raw.get_captures()] == [10e9, 15e9]
    assert describe_fr3(tmp_path / "a.iq.sigmf-data")["bursts"] == 2


def test_windows_never_span_a_lost_frame(tmp_path):
    capture = read_fr3(write(tmp_path, np.delete(np.arange(200), 51), (0, 200)))
    windows = capture.windows(20)
    assert windows.shape == (4, 2, 4, 20, 64)
    assert np.rint(windows[:, 0, 0, 0, 0].real * 32767).tolist() == [0, 52, 92, 132]
    assert len(capture.windows(20, most=2)) == 2
    assert len(capture.windows(20, after_s=0.25)) == 2
    assert capture.windows(90).shape == (0, 2, 4, 90, 64)


def test_bands_that_dwell_are_not_counted_lost_while_it_is_the_others_turn(tmp_path):
    setup = radio_setup(subcarriers=64, switching="pi-radio", dwell=0.2)
    slots = np.arange(240)[setup.slots.is_sounded(np.arange(240))]
    file = write(tmp_path, slots[1:], (0, 240), setup)
    facts = describe_fr3(file)
    assert (facts["10 GHz"]["lost"], facts["15 GHz"]["lost"], facts["duration_s"]) == (1, 0, 1.2)
    starts = read_fr3(file).windows()[:, :, 0, 0, 0].real * 32767
    assert np.rint(starts).tolist() == [[21, 80], [140, 200]]


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda meta, data: data.unlink(), "no such file"),
        (lambda meta, data: data.write_bytes(data.read_bytes()[:-1]), "size does not fit"),
        (lambda meta, data: data.write_bytes(data.read_bytes() * 2), "size does not fit"),
        (lambda meta, data: data.write_bytes(b""), "size does not fit"),
        (lambda meta, data: meta.write_text("{"), "not channel estimates"),
        (lambda meta, data: edit(meta, end_slot=10**15), "cannot be right"),
        (lambda meta, data: edit(meta, format=2), "upgrade xgait"),
    ],
)
def test_damage_is_named(tmp_path, damage, words):
    meta = write(tmp_path, [0, 1, 5], (0, 6))
    damage(meta, meta.with_suffix(".sigmf-data"))
    with pytest.raises(XgaitError, match=words):
        read_fr3(meta)


def edit(meta, **changes):
    content = json.loads(meta.read_text())
    content["global"]["xgait:sounder"] |= changes
    meta.write_text(json.dumps(content))
