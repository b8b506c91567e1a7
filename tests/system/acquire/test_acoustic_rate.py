"""A microphone that cannot run at the rig's sample rate."""

import contextlib

import pytest

from acquire.clocks.clock import Clock
from acquire.device import DeviceError
from sim.live.bench import Bench, BenchSetup
from sim.standins import acoustic
from tests.system.acquire.test_acoustic import RIG, simulated


@pytest.mark.parametrize("own_rate", [16_000, 44_100])
def test_opening_names_both_rates(tmp_path, monkeypatch, own_rate):
    listed = acoustic.SoundDevice.query_devices

    def slower(cards):
        return [card | {"default_samplerate": float(own_rate)} for card in listed(cards)]

    def refuse(cards, **settings):
        raise acoustic.PortAudioError("Error opening InputStream: Invalid sample rate")

    monkeypatch.setattr(acoustic.SoundDevice, "query_devices", slower)
    monkeypatch.setattr(acoustic.SoundDevice, "InputStream", refuse)
    Bench(tmp_path, "").prepare(BenchSetup(rig=RIG, seed=1, true_clock=Clock()))
    microphone, _ = simulated(tmp_path, "acoustic/r1")
    with contextlib.closing(microphone), pytest.raises(DeviceError) as refusal:
        microphone.open()
    assert "would not open at 48000 Hz" in refusal.value.problem
    assert f"Its own rate is {own_rate} Hz" in refusal.value.remedy
