"""Simulated Intel 5300 logs of walks against real ones, by figures that tracking depends on.

python benchmarks/realism.py FOLDER_OF_LOGS...
"""

import sys
from pathlib import Path

import numpy as np
from scipy import ndimage, signal

from rigs import load_rig
from sessions.formats.cards import read_csi
from sessions.formats.intel5300 import Intel5300Log, parse_csi
from sim.hardware.intel5300 import Intel5300
from sim.world import Cue, World

MAX_LOGS = 18
COLUMNS = ("Echo, dB", "Noise, dB", "Share in the ridge", "Fading across the band, dB")


def figures(log: Intel5300Log) -> list[float]:
    """From the middle of a walk. Echo and noise are against the static channel."""
    rate, csi = 1 / np.median(np.diff(log.times)), log.csi()[len(log) // 5 : -len(log) // 5, ..., 0]
    static = np.linalg.eigh(np.einsum("tfa,tfb->fab", csi, csi.conj()))[1][..., -1]
    ratio = csi / np.einsum("tfa,fa->tf", csi, static.conj())[..., None]
    moving = signal.filtfilt(*signal.butter(2, 2, "high", fs=rate), ratio, axis=0)
    window = signal.windows.gaussian(int(0.3 * rate), 0.05 * rate)
    stft = signal.ShortTimeFFT(
        window, int(0.1 * rate), rate, fft_mode="centered", mfft=round(rate), scale_to="psd"
    )
    power = stft.spectrogram(moving.reshape(len(csi), -1).T).sum(0) / csi.shape[1]
    floor = np.median(power[(abs(stft.f) > 150) & (abs(stft.f) < 200)])
    echo = power[abs(stft.f) < 90] - floor
    ridge = 13 * ndimage.uniform_filter1d(echo, 13, axis=0).max(0)
    amplitude = abs(csi).mean(0)
    return [
        10 * np.log10(np.median(echo.sum(0))),
        10 * np.log10(floor * rate),
        np.median(ridge / echo.sum(0)),
        np.std(20 * np.log10(amplitude / amplitude.mean(1, keepdims=True)), axis=0).mean(),
    ]


def simulated_logs(room: str) -> list[Intel5300Log]:
    rig, logs = load_rig(room), []
    for seed in range(MAX_LOGS // len(rig.wifi.receivers)):
        world, cue = World(rig, seed), Cue(trial=f"user1-{seed % 5 + 1}-1")
        world.cue(cue)
        for name in rig.wifi.receivers:
            logs.append(
                parse_csi(Intel5300(world, name).receive(0, world.scene(cue).duration_s).log)
            )
    return logs


def show(name: str, logs: list[Intel5300Log]) -> None:
    medians = np.median([figures(log) for log in logs], axis=0)
    print(f"| {name} | {len(logs)} | {' | '.join(f'{m:.3g}' for m in medians)} |", flush=True)


if __name__ == "__main__":
    print(f"| Source | Logs | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 2)}|")
    for folder in map(Path, sys.argv[1:]):
        files = sorted(folder.rglob("*.dat"))
        show(folder.name, [read_csi(file) for file in files[:: len(files) // MAX_LOGS or 1]])
    for room in ("laboratory", "home", "meeting-room"):
        show(f"simulated {room}", simulated_logs(room))
