import pytest

from rigs import XgaitError, bundled_rigs, dump_model, load_rig

RIG = """\
format: 1
name: small
wifi:
  channel: 64
  packet_rate: 1000
  transmitter: {position: [0.5, 0.5, 0.8]}
  receivers:
    r1: {position: [2.25, 0, 0.8]}
    r2: {position: [4, 0]}
paths:
  1: {points: [[1, 1], [5.5, 3.5]]}
"""


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "rig.yaml").write_bytes(text.encode(encoding))
        return load_rig(tmp_path / "rig.yaml")

    return from_text


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("channel", "chanel", r"rig.yaml:4: wifi.chanel: unknown key.*Did you mean 'channel'"),
        ("r2: {position", "r2: {postion", r":9: wifi.receivers.r2.postion.*mean 'position'"),
        ("r2:", "R1:", r"rig.yaml:9: repeated key 'R1', first given on line 8"),
        ("paths:", "paths:\n  01: {points: [[0, 0], [1, 1]]}", r":12: repeated key '1'"),
        ("64", "20", r":4: wifi.channel: 20 is not a Wi-Fi channel"),
        ("[4, 0]", "[4,5, 0,5]", r":9: .*decimal points"),
        ("[4, 0]", "[4,5, 0]", r":9: .*decimal points"),
        ("[4, 0]", "[4, .nan]", r":9: wifi.receivers.r2.position.1"),
        ("r2:", "../up:", r":9: .*cannot go into a file name"),
        ("format: 1", "format: 2\nlater: key", r":1: format: format 2 is newer[^\n]*$"),
        ("  channel", "\tchannel", r":4: not valid YAML.*Indent with spaces"),
        ("[5.5, 3.5]", "[1, 1]", r":11: paths.1: every point is"),
        ("[[1, 1], [5.5, 3.5]]", "[[1, 1]]", r"points: \[\[1, 1\]\] is too short; list 2 or more"),
        ("[1, 1]", "[1, 1, 0]", r"^[^\n]*points.0: write \[x, y\].*not \[1, 1, 0\]$"),
        ("{position: [4, 0]}", "[4, 0]", r"such as \{position: ...\}, not \[4, 0\]"),
        ("1000", "1 kHz", "number, not '1 kHz'. Leave out the unit"),
        ("wifi:\n  channel: 64", "channel: 64\nwifi:", "It belongs under 'wifi'"),
        ("transmitter", "tx", r"^[^\n]*Did you mean 'transmitter'[^\n]*$"),
        ("name: small", "name: small\nframes: 3", "unknown key 'frames'. Valid"),
        ("[4, 0]}", "[4, 0}", ":9: not valid YAML. A bracket"),
        ("name: small", "users: [1]", "it is a plan"),
    ],
)
def test_a_mistake_is_refused_with_its_file_line_and_remedy(load, old, new, message):
    with pytest.raises(XgaitError, match=message):
        load(RIG.replace(old, new))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_gives_the_same_rig(load, encoding):
    typed = "# Lab ✓\n\n" + RIG.replace("wifi", "WiFi").replace("r1", "R1").replace(
        "1000", "1000.0"
    )
    assert load(typed.replace("\n", "\r\n"), encoding) == load(RIG)


def test_words_that_yaml_would_reinterpret_stay_text(load):
    assert [load(RIG.replace("small", name)).name for name in ("no", "010", "1:30")] == [
        "no",
        "010",
        "1:30",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a0: &a0 [x, x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            "aliases",
        ),
        ("a: &a [*a]", "aliases"),
        ("[" * 100_000, "nested deeper"),
        ("#" * 1_000_001, "over the limit"),
        ("", "empty"),
    ],
    ids=["alias bomb", "cycle", "deep", "large", "empty"],
)
def test_input_past_the_limits_is_refused(load, text, message):
    with pytest.raises(XgaitError, match=message):
        load(text)


@pytest.mark.parametrize("name", bundled_rigs())
def test_a_bundled_rig_survives_being_stored(load, name):
    assert load(dump_model(load_rig(name))) == load_rig(name)


def test_an_unknown_rig_names_the_nearest():
    with pytest.raises(XgaitError, match="Did you mean 'laboratory'"):
        load_rig("labratory")
