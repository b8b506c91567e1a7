"""What WASAPI and Core Audio do differently, as PortAudio's source has it."""

from types import SimpleNamespace

import numpy as np
import pytest

from acquire.clocks.clock import Clock
from acquire.clocks.sample_clock import SampleClock
from acquire.device import DeviceError
from acquire.drivers.acoustic import cards
from acquire.drivers.acoustic.options import AcousticOptions
from acquire.drivers.acoustic.speaker import ToneOutput
from rigs.sections.acoustic import Speaker

RATE = 48_000
OWN_CHANNELS = 6


class PortAudioError(Exception):
    pass


def open_output(api, *, exclusive=False, takes=OWN_CHANNELS):
    def stream(channels, samplerate, latency, **_):
        if api == cards.WASAPI and channels != takes:
            raise PortAudioError("Error opening OutputStream: Invalid number of channels")
        done = dict.fromkeys(("start", "abort", "close"), lambda: None)
        return SimpleNamespace(samplerate=samplerate, latency=latency, **done)

    card = {"index": 0, "hostapi": 0, "name": "Speakers", "default_samplerate": float(RATE)}
    sounddevice = SimpleNamespace(
        query_hostapis=lambda: [{"name": api, "default_output_device": 0}],
        query_devices=lambda: [card | {"max_output_channels": OWN_CHANNELS}],
        OutputStream=stream,
        PortAudioError=PortAudioError,
        WasapiSettings=dict,
        CoreAudioSettings=dict,
        _terminate=lambda: None,
        _initialize=lambda: None,
    )
    node = Speaker(position=(0, 0), exclusive=exclusive)
    output = ToneOutput(node, AcousticOptions(sample_rate=RATE, tone=19_000), Clock())
    cards.SoundCards(sounddevice).open(output)
    return output


def test_shared_wasapi_is_opened_with_the_devices_own_channels():
    assert open_output(cards.WASAPI).handle is not None


def test_a_refused_channel_count_is_not_blamed_on_the_rate():
    with pytest.raises(DeviceError, match="refuses 2 channels") as refusal:
        open_output(cards.WASAPI, exclusive=True)
    assert "own rate" not in str(refusal.value)


def test_core_audio_is_never_recorded_as_exclusive():
    settings = open_output(cards.CORE_AUDIO, exclusive=True).settings
    assert (settings["exclusive"], settings["fixed_rate"]) == (False, True)


@pytest.mark.parametrize(("late_s", "holes"), [(0.09, 0), (0.13, 1), (0.35, 1)])
def test_a_callback_later_than_the_buffer_is_a_hole_under_wasapi(monkeypatch, late_s, holes):
    output = open_output(cards.WASAPI)
    output.underflows = []
    monkeypatch.setattr(cards, "perf_counter", iter(np.cumsum([5, 0.01, late_s, 0.01])).__next__)
    times = SimpleNamespace(currentTime=0, outputBufferDacTime=0)
    for _ in range(4):
        block = np.empty((480, OWN_CHANNELS), np.float32)
        output.callback(block, len(block), times, SimpleNamespace(output_underflow=False))
    assert len(output.underflows) == holes


def exclusive_callbacks(seed, lost_s):
    """Yield (card, host) times of 100 ms blocks that wait for a tick of Windows' timer."""
    rng = np.random.default_rng(seed)
    for at in np.arange(0.1, 14, 0.1):
        yield at, at + lost_s * (at > 8) + rng.uniform(0, 0.0156)


@pytest.mark.parametrize("lost_s", [0, 0.03, 0.25])
def test_an_unflagged_loss_among_long_blocks_is_always_noticed_and_never_invented(lost_s):
    for seed in range(30):
        clock = SampleClock()
        slips = []
        for pair in exclusive_callbacks(seed, lost_s):
            clock.add(*pair)
            slips.append(clock.slip())
        found = [slip for slip in slips if slip is not None]
        assert found[:1] == ([pytest.approx(8, abs=1.5)] if lost_s else [])


def test_timing_after_a_loss_states_that_it_may_be_wrong():
    clock = SampleClock()
    for pair in exclusive_callbacks(0, 0.03):
        clock.add(*pair)
    assert clock.fit(0).uncertainty_s > 0.015


@pytest.mark.parametrize(("system", "words"), [("darwin", "SSH"), ("win32", "desktop apps")])
def test_the_remedy_for_zeros_is_the_systems_own(monkeypatch, system, words):
    monkeypatch.setattr(cards.sys, "platform", system)
    assert words in cards.zeros_remedy()
