import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquire.drivers.esp32.health import BoardHealth
from acquire.drivers.esp32.lines import LineParser
from acquire.drivers.esp32.options import Esp32Options
from sessions.formats.cards import read_csi
from sessions.formats.readers.esp32 import encode_esp32
from sessions.formats.readers.esp32_columns import VARIANTS


def lines(count=1, variant="esp-csi", channel=11):
    values = np.random.default_rng(0).normal(0, 15, (count, 64, 2)).view(complex)[..., 0]
    stamps = 2**31 + 10_000 * np.arange(count)
    text = encode_esp32(values, stamps, variant=variant, channel=channel, counters=np.arange(count))
    return text.splitlines(keepends=True)


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_firmwares_fields_are_found(variant):
    line = LineParser().parse(lines(4, variant)[3])
    assert (line.sender, line.channel, line.rssi_dbm) == ("1a:00:00:00:00:00", 11, -45)
    assert line.stamp_us % 2**32 == 2**31 + 30_000
    assert line.counter == (None if variant == "tool" else 3)


@given(start=st.integers(0, 400), lost=st.integers(4, 200))
def test_a_line_that_lost_some_numbers_is_not_whole(start, lost):
    [text] = lines()
    at = min(text.index(b"[") + 1 + start, len(text) - lost - 3)
    assert LineParser().parse(text[:at] + text[at + lost :]) is None


@given(at=st.integers(0, 120), junk=st.binary(max_size=12), lost=st.integers(0, 30))
def test_no_bytes_break_the_parser(at, junk, lost):
    [text] = lines()
    line = LineParser().parse(text[:at] + junk + text[at + lost :])
    assert line is None or isinstance(line.stamp_us, int)


@pytest.mark.parametrize("name", ["esp-csi-c6-ht40-walk.txt", "tool-lltf.csv"])
def test_real_logs_have_as_many_whole_lines_as_the_reader_finds(recordings, name):
    file = next(recordings.glob(f"cards/**/{name}"))
    parser = LineParser()
    whole = [parser.parse(text) for text in file.read_bytes().splitlines(keepends=True)]
    assert sum(map(bool, whole)) == pytest.approx(len(read_csi(file)), abs=2)


def status(texts, baud=921_600, period_s=0.01):
    health = BoardHealth(Esp32Options(baud=baud, channel=11, packet_rate=100), 10 / baud)
    parser = LineParser()
    for number, text in enumerate(texts):
        health.add(number * period_s, text, parser.parse(text), number * period_s)
    return health.status(len(texts) * period_s)


def test_a_sound_board_gives_its_rate_and_strength():
    found = status(lines(50))
    assert (found.problem, found.warning) == (None, None)
    assert found.readings == pytest.approx({"packet_rate": 100, "rssi_a": -45})


def test_a_port_is_not_called_slow_for_one_long_line():
    longest = max(lines(50), key=len)
    baud = round(0.97 * 100 * 10 * len(longest))
    assert status([longest], baud).problem is None
    assert "Build the firmware" in status([longest] * 200, baud).remedy
    assert "Build the firmware" in status([longest], baud // 2).remedy


@pytest.mark.parametrize(
    ("texts", "baud", "words"),
    [
        (lines(20), 115_200, ["allow 2", "921600 baud"]),
        (lines(20, channel=6), 921_600, ["channel 6, and the rig says 11"]),
        ([bytes(range(100, 256))], 921_600, ["not text at 921600 baud", "115200"]),
        ([text[:300] + b"\n" for text in lines(9)], 921_600, ["None of the board's CSI lines"]),
        ([b"waiting for download\r\n"], 921_600, ["flashed", "BOOT"]),
        ([b"Brownout detector was triggered\r\n"], 921_600, ["supply"]),
        ([b"E (6) task_wdt: Task watchdog got triggered.\n"], 921_600, ["stalled"]),
        ([b"I (312) app_main: ready\n"], 921_600, ["prints no CSI", "power the sender"]),
    ],
)
def test_the_usual_faults_are_named_with_their_remedies(texts, baud, words):
    found = status(texts, baud)
    assert all(word in f"{found.problem} {found.remedy}" for word in words)


def test_cut_lines_and_a_low_rate_warn():
    cut = [text[:200] + text[260:] if n % 10 == 0 else text for n, text in enumerate(lines(50))]
    assert "10% of the lines are cut" in status(cut).warning
    assert "Only 50 of 100" in status(lines(50), period_s=0.02).warning
