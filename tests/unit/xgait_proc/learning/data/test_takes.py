import numpy as np
import pytest
import soundfile
from scipy import signal

from sessions.formats.intel5300 import encode_csi
from xgait_proc.learning.data.captures import find_captures
from xgait_proc.learning.data.dataset import Loader
from xgait_proc.learning.evaluation.experiment import Run
from xgait_proc.learning.inputs.spec import InputSpec

PACKETS = 300
RATE = 48_000


def packet_times_us(take):
    """The transmitter is late by up to 80 microseconds, anew in each take."""
    return 50_000 * np.arange(PACKETS) + np.random.default_rng(take).uniform(0, 80, PACKETS)


def log(take, receiver=0, kept=slice(None), times_us=None):
    """Each receiver has its own channel, clock and lost packets."""
    rng = np.random.default_rng([take, receiver, 1])
    csi = rng.normal(0, 20, (PACKETS, 30, 3, 2)).view(complex)
    if times_us is None:
        times_us = packet_times_us(take) * (1 + 1e-5 * receiver) + rng.integers(10**9)
    heard = np.arange(PACKETS)[kept]
    if receiver:
        heard = heard[rng.random(len(heard)) > 0.03]
    return encode_csi(csi[heard], times_us[heard])


@pytest.fixture
def takes(tmp_path, context):
    def find(files, link="wifi/r1", times=None):
        rows = ["file,user,time"]
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            if isinstance(content, bytes):
                (tmp_path / name).write_bytes(content)
            else:
                soundfile.write(tmp_path / name, content, RATE, "PCM_16")
            rows.append(f"{name},ann,{(times or {}).get(name, '')}")
        (tmp_path / "labels.csv").write_text("\n".join(rows))
        spec = InputSpec(name="motion", links=(link,))
        data = Loader(find_captures([tmp_path]), context).load(Run(task="user"), spec)
        return data.pool.takes.numbers.tolist()

    return find


def test_a_trimmed_copy_is_the_same_take_even_with_new_timestamps(takes):
    regular = 50_000 * np.arange(PACKETS)
    files = {
        "a.dat": log(1),
        "b.dat": log(1, kept=slice(1, None)),
        "c.dat": log(1, kept=slice(100, 180), times_us=regular),
        "d.dat": log(2, times_us=regular),
    }
    assert takes(files) == [0, 0, 0, 1]


def test_receivers_are_known_by_packet_timing_under_any_names(takes):
    files = {f"{take}{'xy'[r]}.dat": log(take, r) for take in range(6) for r in range(2)}
    assert takes(files) == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]


def test_a_timer_that_every_take_shares_does_not_join_them(takes):
    times_us = 50_000 * np.arange(PACKETS) + np.resize([0, 60, 0, 0, 0, 0, 0, 0, 30, 0, 0], PACKETS)
    assert takes({f"{n}.dat": log(n, times_us=times_us) for n in range(3)}) == [0, 1, 2]


def test_receivers_with_no_telling_timing_are_known_by_name_or_start(takes):
    names = ["a-rx1.dat", "a-rx2.dat", "r1/c.dat", "r2/c.dat", "r1/d.dat", "e.dat", "f.dat"]
    files = {name: log(n, times_us=50_000 * np.arange(PACKETS)) for n, name in enumerate(names)}
    times = dict.fromkeys(["e.dat", "f.dat"], "2025-03-31 14:05:07")
    assert takes(files, times=times) == [0, 0, 1, 1, 2, 3, 3]


def test_consecutive_cuts_of_one_log_are_one_take(takes):
    cuts = {"a.dat": slice(80), "b.dat": slice(80, 160), "later.dat": slice(220, None)}
    assert takes({name: log(1, kept=cut) for name, cut in cuts.items()}) == [0, 0, 1]


def test_a_filtered_and_trimmed_sound_is_the_same_take(takes):
    def sound(take):
        noise = np.random.default_rng(take).normal(0, 3e-4, 2 * RATE)
        return 0.2 * np.sin(2 * np.pi * 19_000 / RATE * np.arange(len(noise))) + noise

    high_pass = signal.firwin(401, 17_500, pass_zero=False, fs=RATE)
    exported = signal.oaconvolve(sound(1), high_pass, "same")[1234:]
    files = {"a.wav": sound(1), "b.wav": exported, "c.wav": sound(2), "d.wav": sound(3)}
    assert takes(files, link="acoustic/r1") == [0, 0, 1, 2]
