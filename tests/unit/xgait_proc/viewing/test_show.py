import io
import json

import numpy as np
import pytest
import soundfile
from rich.console import Console

from sessions.formats.cards import read_csi
from tests.support.signals import csi_log, tone
from xgait_proc import show
from xgait_proc.modalities.view import Given
from xgait_proc.viewing.subject import find_subject
from xgait_proc.viewing.terminal import print_subject


def write_log(file, rate=400, speed=1.5, seconds=1.5):
    """A path that shortens at a known speed."""
    times = np.arange(0, seconds, 1 / rate)
    file.write_bytes(csi_log(times, 9 - speed * times))
    return file


def brightest(figure):
    """The Doppler shift and the speed that a reader takes from the picture's two axes."""
    hertz, speed = figure.axes[:2]
    [image] = hertz.images
    levels = image.get_array().mean(1)
    share = levels.argmax() / (len(levels) - 1)
    return [np.interp(share, (0, 1), axes.get_ylim()) for axes in (hertz, speed)]


@pytest.mark.parametrize(("rate", "speed"), [(400, 1.5), (400, -2.0), (20, 0.3)])
def test_a_log_shows_its_shift_and_speed_at_any_rate(tmp_path, rate, speed):
    log = read_csi(write_log(tmp_path / "walk", rate, speed, seconds=3))
    hertz, read = brightest(show(log, carrier_hz=5.32e9))
    assert (hertz, read) == pytest.approx((speed / 0.05635, speed), rel=0.05)


def test_raw_sound_shows_its_shift_once_its_layout_is_given(tmp_path, xgait):
    samples = tone(4 - 1.0 * np.arange(44_100) / 44_100, rate=44_100, hertz=20_000)
    file = tmp_path / "take.pcm"
    (np.stack([0 * samples, samples], 1) * 2**15).astype("<i2").tofile(file)
    assert "--rate and --channels" in xgait("show", file, status=1).stderr
    found = brightest(show(file, rate=44_100, channels=2))
    assert found == pytest.approx([20_000 / 343, 1.0], rel=0.05)
    said = xgait("inspect", file, "--rate", 44_100, "--channels", 2, "--json").stdout
    facts = json.loads(said)
    assert (facts["duration_s"], facts["strongest_high_tone_hz"]) == (1.0, 20_000)


def test_a_low_tone_is_asked_for_by_name(tmp_path, xgait):
    soundfile.write(file := tmp_path / "low.wav", tone(np.zeros(48_000), hertz=9_010), 48_000)
    assert "--tone" in xgait("show", file, status=1).stderr
    assert "9010 Hz tone" in xgait("show", file, "--tone", "9kHz").stdout


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_terminal_picture_fits_and_is_brightest_where_the_shift_is(tmp_path, is_terminal):
    subject = find_subject([write_log(tmp_path / "[red]a.dat", speed=2.3)], Given())
    console = Console(file=io.StringIO(), width=80, force_terminal=is_terminal, record=True)
    print_subject(subject, console)
    lines = console.export_text().splitlines()
    assert max(map(len, lines)) <= 80 and lines[0].startswith("[red]a.dat")
    if not is_terminal:
        row = max(lines[2:15], key=lambda line: line.count("@") + line.count("#"))
        assert row.startswith("   41 |") and row.endswith("| 2.3")


def test_inspect_summarises_a_folder_and_says_how_to_open_it(tmp_path, xgait):
    write_log(tmp_path / "ann_1", rate=100)
    write_log(tmp_path / "bob_1", rate=400)
    (tmp_path / "bob_2.dat").touch()
    facts = json.loads(xgait("inspect", tmp_path, "--json").stdout)
    [kind] = facts["kinds"].values()
    assert (kind["files"], kind["packet_rate"]["least"], kind["packet_rate"]["most"]) == (
        3,
        100,
        400,
    )
    assert "bob_2.dat" in facts["problems"][0] and "{user}_{repetition}" in facts["import_with"]
