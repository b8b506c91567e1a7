"""The audio drivers on real PortAudio, looped back through a PulseAudio null sink."""

import ctypes.util
import importlib.util
import shutil

import numpy as np
import pytest

from sessions.start_marker import find_marker
from tests.support.loopback_audio import record_loopback


@pytest.fixture(scope="module")
def recorded():
    if not (shutil.which("pulseaudio") and ctypes.util.find_library("portaudio")):
        pytest.skip("needs pulseaudio, libasound2-plugins and libportaudio2")
    if not importlib.util.find_spec("sounddevice"):
        pytest.skip("needs the audio extra")
    return record_loopback()


def test_the_tone_arrives_whole_on_its_channel_alone(recorded):
    samples = recorded["right"]
    assert not any(capture["findings"] for capture in recorded["captures"].values())
    baseband = samples * np.exp(-2j * np.pi * 19_000 * np.arange(len(samples)) / 48_000)
    blocks = baseband[: len(samples) // 960 * 960].reshape(-1, 960) @ np.hanning(960) / 479.5
    np.testing.assert_allclose(2 * np.abs(blocks), 0.6, atol=0.002)
    assert np.abs(np.angle(blocks / blocks[0])).max() < 0.01
    assert np.abs(recorded["left"]).max() < 1e-3
    assert recorded["status"]["right"]["readings"]["tone_db"] == pytest.approx(-4.44, abs=0.1)
    assert recorded["status"]["left"]["problem"]


def test_the_marker_is_heard_and_settings_are_read_back(recorded):
    capture = recorded["captures"]["right"]
    assert find_marker(recorded["right"], 48_000) is not None
    assert recorded["captures"]["tx"]["timing"] and capture["timing"]
    assert capture["settings"]["device"] == "loop_in"
    assert capture["settings"]["sample_rate"] == 48_000


def test_a_missing_card_and_a_channel_used_twice_are_refused(recorded):
    assert set(recorded["refusals"]) == {"absent", "twin"}
    assert "'loop_in, ALSA'" in recorded["refusals"]["absent"]
    assert "its own 'channel'" in recorded["refusals"]["twin"]
