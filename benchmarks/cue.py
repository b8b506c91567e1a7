"""The start cue as a marker: `python -m benchmarks.cue rooms|portaudio`.

rooms      Finding it in a clip's AAC sound track, by reverberation and noise (simulated).
portaudio  The latency that real PortAudio leaves unreported, through a PulseAudio null sink.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.signal import fftconvolve, lfilter

from acquire.drivers.acoustic.cues import cue_sound
from rigs import load_rig
from rigs.sections.camera import CameraSetup
from sessions.formats.video import marker_in_clip
from sessions.start_marker import find_marker
from sim.film import write_clip
from tests.support.loopback_audio import record_loopback

RATE, SECONDS, CLIPS = 48_000, 3, 20
REVERBERATION_S = 0.6


def heard(rng: np.random.Generator, at: float, echoes_db: float, noise_db: float) -> np.ndarray:
    """The spoken start cue in a room. Both levels are against the direct sound."""
    times = np.arange(round(REVERBERATION_S * RATE)) / RATE
    tail = rng.normal(size=len(times)) * 10 ** (-3 * times / REVERBERATION_S) * (times > 0.002)
    response = tail * 10 ** (echoes_db / 20) / np.linalg.norm(tail)
    response[0] = 1
    cue = np.pad(cue_sound("start", RATE, spoken=True), (round(at * RATE), SECONDS * RATE))
    rumble = lfilter([1], [1, -0.9], rng.normal(size=SECONDS * RATE))
    noise = rumble / rumble.std() * 10 ** (noise_db / 20) / np.sqrt(2)
    sound = fftconvolve(cue, response)[: SECONDS * RATE] + noise
    return (0.5 * sound / np.abs(sound).max()).astype(np.float32)


def rooms() -> None:
    camera = CameraSetup(position=(7, 2, 2), resolution=(64, 36), frame_rate=5)
    rig, rng = (
        load_rig("laboratory").model_copy(update={"camera": camera}),
        np.random.default_rng(0),
    )
    print("echoes dB  noise dB  found  median ms  max ms")
    with tempfile.TemporaryDirectory() as folder:
        for echoes_db, noise_db in [(0, -20), (10, 0), (15, 0), (20, 0), (10, 10), (10, 20)]:
            errors = []
            for number in range(CLIPS):
                at, file = rng.integers(RATE // 4, 2 * RATE) / RATE, Path(folder, f"{number}.mp4")
                write_clip(file, rig, None, 0, SECONDS, sound=heard(rng, at, echoes_db, noise_db))
                if (found := marker_in_clip(file)) is not None:
                    errors.append(abs(found - at) * 1e3)
                file.unlink()
            median, most = np.percentile(errors or [np.nan], [50, 100])
            print(f"{echoes_db:9} {noise_db:9} {len(errors):3}/{CLIPS} {median:10.3f} {most:7.3f}")


def portaudio() -> None:
    late, loop, stated = [], [], []
    for _ in range(10):
        take = record_loopback(settle_s=3)
        speaker, microphone = (take["captures"][name]["timing"] for name in ("tx", "right"))
        arrival = microphone["start_s"] + microphone["scale"] * find_marker(take["right"], RATE)
        late.append(speaker["start_s"] - take["cue"])
        loop.append(arrival - speaker["start_s"])
        stated.append(microphone["uncertainty_s"])
    for name, values in {
        "asked for, to left by the speaker's account": late,
        "left, to heard by the microphone's account": loop,
        "the microphone's stated uncertainty": stated,
    }.items():
        least, median, most = np.percentile(values, [0, 50, 100]) * 1e3
        print(f"{name:44} median {median:6.2f} ms, from {least:.2f} to {most:.2f}")


if __name__ == "__main__":
    {"rooms": rooms, "portaudio": portaudio}[sys.argv[1]]()
