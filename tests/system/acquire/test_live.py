"""`xgait live`, through real PortAudio and through a real pseudo-terminal."""

import contextlib
import os
import re
import shutil
import subprocess
import threading
import time
import tty

import numpy as np
import pytest
import soundfile

from sessions.formats.cards import read_csi
from sessions.formats.readers.esp32 import encode_esp32
from tests.support.loopback_audio import loopback

LOOP = ("live", "--speaker", "loop_out", "--microphone", "loop_in")
RATE = 48_000

needs_pulseaudio = pytest.mark.skipif(not shutil.which("pulseaudio"), reason="needs pulseaudio")


@contextlib.contextmanager
def playing(file, sink, env):
    with subprocess.Popen(["paplay", "--device", sink, file], env=env) as player:
        try:
            yield
        finally:
            player.terminate()


def brightest_rate(picture):
    """Return the metres a second of the row with the most ink, from its labelled neighbours."""
    rows = re.findall(r"\|(.{40,})\| ?(-?\d\.\d)?$", picture, re.MULTILINE)
    labelled = [(number, float(rate)) for number, (_, rate) in enumerate(rows) if rate]
    ink = [sum(map(text.count, "*#@")) for text, _ in rows]
    middle = np.flatnonzero(np.array(ink) >= 0.9 * max(ink)).mean()  # Several rows can be full.
    return np.interp(middle, *np.transpose(labelled))


@needs_pulseaudio
def test_an_approaching_echo_is_drawn_upwards_and_saved(xgait, tmp_path):
    times = np.arange(60 * RATE) / RATE
    noise = np.random.default_rng(0).normal(0, 1e-4, len(times))
    approach = 1.5 * times + 0.03 * np.sin(2 * np.pi * 1.8 * times)
    echo = 0.01 * np.sin(2 * np.pi * 20_000 * (times + approach / 343)) + noise
    soundfile.write(tmp_path / "echo.wav", echo, RATE)
    with loopback() as env, playing(tmp_path / "echo.wav", "air", env):
        text = xgait(*LOOP, "--seconds", 2, "--save", tmp_path / "heard.wav", env=env).stdout
    assert "20 kHz from loop_out to loop_in" in text
    assert brightest_rate(text) == pytest.approx(1.5, abs=0.4)
    samples, rate = soundfile.read(tmp_path / "heard.wav")
    assert len(samples) > 1.5 * rate
    assert np.abs(np.fft.rfft(samples[-rate:])).argmax() == 20_000
    assert sorted(file.name for file in tmp_path.iterdir()) == ["echo.wav", "heard.wav"]
    assert "never replaced" in xgait(*LOOP, "--save", tmp_path / "heard.wav", status=1).stderr


@needs_pulseaudio
def test_a_machine_that_passes_no_tone_is_told_so(xgait, tmp_path):
    soundfile.write(
        tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 1e-3, 30 * RATE), RATE
    )
    with loopback() as env, playing(tmp_path / "hiss.wav", "away", env):
        refusal = xgait(*LOOP[:-1], "next_door", status=1, env=env).stderr
    assert "No tone from 17 to 20 kHz gets from the speaker to the microphone" in refusal


def test_a_receding_echo_on_an_esp32_is_drawn_downwards_and_saved(xgait, tmp_path):
    times = np.arange(6000) / 100
    tones = np.arange(-32, 32)
    wavelength = 0.1218
    echo = np.exp(-2j * np.pi * (2 * times[:, None] / wavelength + tones * 312_500 * 60e-9))
    rng = np.random.default_rng(0)
    values = (30 + 5 * echo) * np.exp(2j * np.pi * rng.random((len(times), 1)))
    values *= (tones != 0) & (abs(tones) <= 26)
    lines = encode_esp32(values, times * 1e6).splitlines(keepends=True)
    near, far = os.openpty()
    tty.setraw(far)
    os.set_blocking(near, False)
    done = threading.Event()

    def board():
        began = time.monotonic()
        for due, line in zip(times, lines, strict=True):
            if done.wait(max(began + due - time.monotonic(), 0)):
                return
            with contextlib.suppress(BlockingIOError):
                os.write(near, line)

    (printing := threading.Thread(target=board)).start()
    try:
        arguments = ("--port", os.ttyname(far), "--seconds", 2, "--save", tmp_path / "board.csv")
        text = xgait("live", *arguments).stdout
    finally:
        done.set()
        printing.join()
        os.close(near)
        os.close(far)
    assert "channel 11" in text and "\nSaved " in text
    assert brightest_rate(text) == pytest.approx(-2, abs=0.5)
    assert len(read_csi(tmp_path / "board.csv")) > 100
    assert (tmp_path / "board.csv").stat().st_mode & 0o077 == 0
