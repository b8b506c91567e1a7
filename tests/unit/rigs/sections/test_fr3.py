import pytest

from rigs import XgaitError, load_rig

ENDS = "  transmitter: {position: [0, 0]}\n  receiver: {position: [4, 0]}\n"


def load(tmp_path, lines):
    (file := tmp_path / "rig.yaml").write_text(f"format: 1\nname: a\nfr3:\n  {lines}\n{ENDS}")
    return load_rig(file)


def test_the_bundled_rig_has_the_studys_shape_and_activities():
    rig = load_rig("fr3-lab")
    radio = rig.fr3
    assert (radio.frequencies, radio.streams, radio.subcarriers) == ((10e9, 15e9), 4, 250)
    assert (radio.sample_rate, radio.fft_size, radio.slots.rate) == (40e6, 512, 400)
    assert [link.name for link in rig.links()] == ["fr3"]
    doings = {f"{k}_{p}" for k in ("sit", "stand", "walk") for p in ("left", "middle", "right")}
    assert set(rig.activities) == doings | {"empty"}


def test_a_band_is_a_number_or_says_how_it_is_selected(tmp_path):
    radio = load(tmp_path, "bands: [8e9, {frequency: 15e9, gpio: 12, sideband: Lower}]").fr3
    assert radio.gpio_words == (1, 12)
    assert radio.bands[1].sideband == "lower"


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("bands: [10, 15]", "write 10 GHz as 10e9"),
        ("bands: [10e9, 10e9]", "same frequency"),
        ("bands: [10e9, {frequency: 15e9, gpio: 1}]", "same gpio"),
        ("sample_rate: 30.72e6", "nearest that master_clock_rate allows is 28571429"),
        ("frame_rate: 1000", "use at most 453"),
        ("subcarriers: 512", "at most 510"),
        ("fft_size: 300", "power of two"),
        ("swiching: gpio", "Did you mean 'switching'"),
    ],
)
def test_impossible_settings_are_refused_with_the_way_out(tmp_path, lines, words):
    with pytest.raises(XgaitError, match=words):
        load(tmp_path, lines)


@pytest.mark.parametrize(
    "entry", ['address: "192.0.2.1,fpga=x"', 'front_end: "a/b?c"', "front_end: 'a:99999'"]
)
def test_an_address_cannot_carry_anything_else(tmp_path, entry):
    (file := tmp_path / "rig.yaml").write_text(
        "format: 1\nname: a\nfr3:\n" + ENDS.replace("[4, 0]", f"[4, 0], {entry}")
    )
    with pytest.raises(XgaitError, match=r"rig\.yaml:5: fr3\.receiver"):
        load_rig(file)
