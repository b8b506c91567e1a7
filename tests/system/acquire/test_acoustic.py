"""The audio drivers over the simulator's sound cards."""

import contextlib
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from acquire.clocks.clock import Clock
from acquire.clocks.sample_clock import SampleClock
from acquire.device import DeviceError
from acquire.drivers.acoustic.cards import SoundCards
from acquire.drivers.acoustic.cues import cue_sound
from acquire.drivers.acoustic.kind import KIND
from acquire.drivers.acoustic.options import AcousticOptions
from acquire.drivers.acoustic.speaker import ToneOutput
from acquire.kinds import Surroundings
from rigs import load_rig
from rigs.sections.acoustic import Microphone, Speaker
from sessions.start_marker import find_marker
from sim.live.bench import Bench, BenchSetup
from sim.standins import acoustic
from tests.support.openssh import wait_until

RATE = 48_000
RIG = load_rig("laboratory")


def simulated(folder, name):
    spec = next(spec for spec in KIND.specs(RIG) if spec.name == name)
    bench = Bench(folder, name.replace("/", "-"))
    around = Surroundings(acoustic.edge(spec, bench), bench.host_clock, bench.disk)
    return KIND.build(spec, KIND.read_options(spec), around), bench


@pytest.fixture
def room(tmp_path):
    Bench(tmp_path, "").prepare(BenchSetup(rig=RIG, seed=1, true_clock=Clock(-time.perf_counter())))
    (speaker, _), (microphone, bench) = (simulated(tmp_path, f"acoustic/{n}") for n in ("tx", "r2"))
    with contextlib.closing(speaker), contextlib.closing(microphone):
        speaker.open()
        microphone.open()
        wait_until(lambda: not microphone.status().problem)
        yield SimpleNamespace(speaker=speaker, microphone=microphone, bench=bench)


def read(microphone, take):
    return soundfile.read(microphone.spool / take / "data.wav")[0]


def checks(capture):
    return [finding.check for finding in capture.findings]


def test_a_take_holds_the_tone_and_the_cue_where_the_timing_says(room):
    speaker, microphone = room.speaker, room.microphone
    speaker.arm("a")
    microphone.arm("a")
    cue = speaker.read_clock() + 0.6
    speaker.cue("start", cue)
    speaker.cue("start", cue)  # a repeated request must not play it twice
    end = speaker.clock.convert(cue + 0.6, microphone.clock)
    heard, played = microphone.stop("a", end), speaker.stop("a", cue + 0.6)

    samples = read(microphone, "a")
    assert checks(heard) == checks(played) == []
    assert heard.timing.start_s + len(samples) / RATE >= end - 0.001
    assert np.abs(np.fft.rfft(samples[:RATE])).argmax() == pytest.approx(19_000, abs=5)
    # Held against the stand-in's own truth, so that a loaded machine cannot move it.
    true_clock = room.bench.setup.true_clock
    sample = heard.evidence["stream_sample"] + find_marker(samples, RATE) * RATE
    flight = RIG.acoustic.travel_s(RIG.acoustic.receivers["r2"].position)
    left = speaker.clock.convert(played.timing.start_s, true_clock)
    assert acoustic.true_time(room.bench, sample) - flight == pytest.approx(left, abs=0.003)


def test_previews_join_up_without_gaps(room):
    microphone, signals = room.microphone, []
    microphone.preview()
    microphone.arm("a")
    while len(signals) < 6:
        signals.append(wait_until(microphone.preview).samples)
    microphone.stop("a")
    joined, stored = np.concatenate(signals), read(microphone, "a")
    tail = joined[-2 * len(signals[-1]) :] if len(signals[-1]) < 4000 else joined[-8000:]
    windows = np.lib.stride_tricks.sliding_window_view(stored, len(tail))
    likely = np.flatnonzero(np.abs(windows[:, :8] - tail[:8]).max(1) < 1e-4)
    assert any(np.allclose(windows[k], tail, atol=1e-4) for k in likely)


def test_an_overflow_is_stored_with_its_sample_index(room):
    microphone = room.microphone
    microphone.arm("a")
    room.bench.set_fault("acoustic/r2", "overflow")
    wait_until(lambda: not room.bench.has_fault("acoustic/r2", "overflow"))
    capture = microphone.stop("a", microphone.read_clock() + 0.5)
    assert checks(capture) == ["overflow"]
    (index,) = capture.evidence["overflows"]
    assert 0 < index < len(read(microphone, "a"))

    microphone.arm("b")
    assert checks(microphone.stop("b", microphone.read_clock() + 0.1)) == []


def test_a_break_in_the_tone_fails_the_take(room):
    room.speaker.arm("a")
    room.bench.set_fault("acoustic/tx", "overflow")
    wait_until(lambda: not room.bench.has_fault("acoustic/tx", "overflow"))
    room.speaker.open()  # returns after the card's next callback
    assert checks(room.speaker.stop("a", room.speaker.read_clock())) == ["underflow"]
    room.bench.set_fault("acoustic/tx", "silent")
    assert "19 kHz tone is not heard" in wait_until(lambda: room.microphone.status().problem)


def test_a_moments_fading_is_no_problem(room, monkeypatch):
    monkeypatch.setattr("acquire.drivers.acoustic.microphone.FADING_S", 1e6)
    room.bench.set_fault("acoustic/tx", "silent")
    wait_until(lambda: room.microphone.status().readings["tone_snr_db"] < 15)
    assert room.microphone.status().problem is None


def test_an_unplugged_microphone_keeps_its_data_and_comes_back(room):
    microphone = room.microphone
    microphone.arm("a")
    room.bench.set_fault("acoustic/r2", "unplugged")
    capture = microphone.stop("a", microphone.read_clock() + 0.5)
    assert checks(capture) == ["unplugged"]
    assert len(read(microphone, "a")) > 0
    assert "No sound is arriving" in wait_until(lambda: microphone.status().problem)

    microphone.close()
    with pytest.raises(DeviceError, match="No input device"):
        microphone.open()
    room.bench.set_fault("acoustic/r2", "unplugged", False)
    microphone.open()
    wait_until(lambda: not microphone.status().problem)
    room.bench.set_fault("acoustic/r2", "silent")
    wait_until(lambda: "zeros" in (microphone.status().problem or ""))


KILLED = """
import os, sys, numpy, soundfile
file = soundfile.SoundFile(sys.argv[1], "x", 48000, 1, "PCM_16")
file.write(numpy.full(5000, 0.25))
os._exit(1)
"""


def test_a_killed_agents_file_is_mended(room):
    (folder := room.microphone.spool / "a").mkdir()
    subprocess.run([sys.executable, "-c", KILLED, folder / "data.wav"])
    capture = room.microphone.stop("a")
    assert checks(capture) == ["interrupted"]
    header = (folder / "data.wav").read_bytes()[:44]
    assert int.from_bytes(header[40:], "little") == 10_000


def test_a_full_disk_fails_the_take_and_not_the_driver(room):
    resource = pytest.importorskip("resource")
    microphone, limits = room.microphone, resource.getrlimit(resource.RLIMIT_FSIZE)
    microphone.arm("a")
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        capture = microphone.stop("a", microphone.read_clock() + 0.5)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert checks(capture) == ["disk"]
    microphone.arm("b")
    assert checks(microphone.stop("b", microphone.read_clock())) == []


@pytest.mark.parametrize("tone", [19_000, 18_765.4])
def test_the_tone_has_no_phase_breaks_whatever_the_blocks(tone):
    node = Speaker(position=(0, 0), channel=2)
    output = ToneOutput(node, AcousticOptions(sample_rate=RATE, tone=tone), Clock())
    times = SimpleNamespace(currentTime=0, outputBufferDacTime=0)
    blocks = [np.ones((n, 2), np.float32) for n in np.random.default_rng(0).integers(1, 3000, 200)]
    for block in blocks:
        output.callback(block, len(block), times, SimpleNamespace(output_underflow=False))
    left, right = np.concatenate(blocks).T
    ideal = node.level * np.sin(2 * np.pi * tone * np.arange(len(right)) / RATE)
    assert not left.any()
    assert np.abs(right[:50]).max() < 0.06
    np.testing.assert_allclose(right[1000:], ideal[1000:], atol=1e-5)


@pytest.mark.parametrize("spoken", [False, True])
@pytest.mark.parametrize("cue", ["start", "stop", "alert"])
def test_cues_stay_clear_of_the_tone_and_only_the_start_has_the_marker(cue, spoken):
    sound = np.pad(cue_sound(cue, RATE, spoken), (RATE, RATE))
    power = np.abs(np.fft.rfft(sound)) ** 2
    assert power[np.fft.rfftfreq(len(sound), 1 / RATE) > 16_000].sum() < 1e-9 * power.sum()
    assert np.abs(sound).max() <= 1
    noisy = sound + np.random.default_rng(0).normal(0, 1e-3, len(sound))
    assert find_marker(noisy, RATE) == (pytest.approx(1, abs=1e-4) if cue == "start" else None)


def feed(clock, rng, seconds, ppm=0.0, lost=lambda at: 0.0, mean_delay=0.002):
    for at in np.arange(0.02, seconds, 0.02):
        clock.add(at, 7 + at * (1 + ppm * 1e-6) + lost(at) + rng.exponential(mean_delay))
        if (slip := clock.slip()) is not None:
            return slip
    return None


@pytest.mark.parametrize("ppm", [-100, 0, 100])
def test_the_sample_clock_is_found_under_late_callbacks(ppm):
    clock = SampleClock()
    stall = lambda at: max(0, 11.5 - at) * (at > 10)  # noqa: E731
    assert feed(clock, np.random.default_rng(1), 20, ppm, stall) is None
    timing = clock.fit(12.0)
    assert timing.start_s == pytest.approx(7 + 12 * (1 + ppm * 1e-6), abs=5e-5)
    assert timing.scale == pytest.approx(1 + ppm * 1e-6, abs=5e-6)
    assert timing.uncertainty_s < 3e-4


def test_a_loss_that_the_system_does_not_flag_is_noticed():
    slip = feed(SampleClock(), np.random.default_rng(2), 20, 50, lambda at: 0.01 * (at > 8.1))
    assert slip == pytest.approx(8.1, abs=0.5)


def windows_cards():
    names = ["MME", "Windows DirectSound", "Windows WASAPI"]
    cards = ["Microphone (UGREEN Audio)", "Microphone (2- UGREEN Audio)", "Array (Realtek)"]
    devices = [
        {"name": card, "hostapi": api, "index": 3 * api + k, "max_input_channels": 2}
        for api in range(3)
        for k, card in enumerate(cards)
    ]
    apis = [{"name": name, "default_input_device": 3 * k + 2} for k, name in enumerate(names)]
    return SoundCards(SimpleNamespace(query_hostapis=lambda: apis, query_devices=lambda: devices))


@pytest.mark.parametrize(
    ("device", "index"),
    [(None, 8), ("2- ugreen", 7), ("Microphone (UGREEN Audio)", 6), ("realtek mme", 2)],
)
def test_cards_are_chosen_by_name_and_wasapi_wins(device, index):
    node = Microphone(position=(0, 0), device=device)
    assert windows_cards().find(node, "input")["index"] == index


@pytest.mark.parametrize(("device", "words"), [("ugreen", "More than one"), ("zoom", "No input")])
def test_an_unclear_name_is_refused_with_the_choices(device, words):
    with pytest.raises(DeviceError, match=rf"{words}.*'Microphone \(2- UGREEN Audio\), Windows"):
        windows_cards().find(Microphone(position=(0, 0), device=device), "input")


def test_cues_may_not_clip_the_tone():
    with pytest.raises(ValueError, match="add up to more than 1"):
        Speaker(position=(0, 0), level=0.9)


def test_a_hole_in_the_tone_fails_the_take_without_a_flag(room):
    speaker = room.speaker
    speaker.arm("a")
    speaker.clock.sleep(1.3)
    room.bench.set_fault("acoustic/tx", "stalled")
    wait_until(lambda: speaker._output.underflows)
    assert checks(speaker.stop("a", speaker.read_clock())) == ["underflow"]
