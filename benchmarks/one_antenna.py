"""Tracking error with one antenna at each receiver.

    python -m benchmarks.one_antenna RECORDINGS [--only real|simulated] [--keep FOLDER]

RECORDINGS holds `witraj/` and `wivelo/`. Each real walk is written again three times, once for
each antenna, in two forms. The `intel5300` form is the log that the card would have left with that
antenna alone. The `esp32` form has 100 packets/s on 52 subcarriers, with a random phase and slope
for each packet, steps of gain, and no signal strength. The simulated walks are of the bundled
`esp32-lab`, which is at 2.4 GHz and 100 packets/s.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import yaml
from scipy.interpolate import make_interp_spline
from threadpoolctl import threadpool_limits

from rigs import load_rig
from sessions.formats.cards import read_csi
from sessions.formats.intel5300 import SUBCARRIERS_HT20, encode_csi
from sessions.formats.readers.esp32 import encode_esp32
from sessions.plan import Plan
from sessions.session import open_session
from sim.offline import simulate_session
from xgait_proc.analysis import Analysis, UntrackableError

ESP32_RATE = 100
ESP32_TONES = np.r_[-26:0, 1:27]
GAIN_STEPS_PER_PACKET = 0.02
SEED = 2028


def as_intel5300(log, antenna: int, wifi: dict, random) -> bytes:
    values = np.nan_to_num(log.csi()[:, :, antenna : antenna + 1, :1])
    rssi = log.rssi * (np.arange(3) == antenna)
    sockets = np.roll(np.arange(3), -antenna)
    return encode_csi(values, log.timestamp_low, rssi=rssi, agc=log.agc, sockets=sockets)


def as_esp32(log, antenna: int, wifi: dict, random) -> bytes:
    log = log.select(slice(None, None, round(wifi["packet_rate"] / ESP32_RATE)))
    values = np.nan_to_num(log.csi()[:, :, antenna, 0])
    # The card's own delay turns neighbours too far apart to interpolate between them.
    delay = np.angle((values[:, 1:14] * values[:, :13].conj()).sum(1, keepdims=True)) / 2
    values = values * np.exp(-1j * delay * SUBCARRIERS_HT20)
    values = make_interp_spline(SUBCARRIERS_HT20, values, k=1, axis=1)(ESP32_TONES)
    phase, slope = random.uniform([0, -0.2], [2 * np.pi, 0.2], (len(log), 2)).T[..., None]
    spells = np.cumsum(random.random(len(log)) < GAIN_STEPS_PER_PACKET)
    gain = 10 ** (random.integers(-3, 4, len(log) + 1)[spells, None] / 20)
    values *= 25 / np.abs(values).mean() * gain * np.exp(1j * (phase + slope * ESP32_TONES))
    bins = np.zeros((len(log), 64), complex)
    bins[:, ESP32_TONES + 32] = values
    return encode_esp32(bins, log.times * 1e6, channel=wifi["channel"])


def cut(source: Path, target: Path, antenna: int, card: str) -> None:
    rig = yaml.safe_load((source / "rig.yaml").read_text())
    random = np.random.default_rng(SEED + antenna)
    convert, suffix = (as_esp32, ".csv") if card == "esp32" else (as_intel5300, ".dat")
    shutil.copytree(
        source, target, ignore=shutil.ignore_patterns("*.dat"), copy_function=shutil.copyfile
    )
    for file in sorted(source.rglob("*.dat")):
        copy = target / file.relative_to(source).with_suffix(suffix)
        copy.parent.chmod(0o755)
        copy.write_bytes(convert(read_csi(file), antenna, rig["wifi"], random))
    if card == "esp32":
        rig["wifi"]["packet_rate"] = ESP32_RATE
    for receiver in rig["wifi"]["receivers"].values():
        receiver["antennas"] = 1
    (target / "rig.yaml").write_text(yaml.safe_dump(rig))


def scores(folder: Path) -> np.ndarray:
    """Return each walk's path error, end error and trust. A walk with no track scores infinity."""
    rows = []
    for trial in open_session(folder):
        analysis = Analysis(trial)
        try:
            score = analysis.score()
        except UntrackableError:
            rows.append((np.inf, np.inf, False))
        else:
            rows.append((score.path_error, score.end_error, analysis.trusted))
    return np.array(rows, float)


def report(name: str, rows: np.ndarray) -> None:
    path, end, trusted = rows.T
    p90 = np.percentile(path, 90, method="nearest")
    figures = f"{np.median(path):.3f} | {p90:.3f} | {np.median(end):.3f} | {trusted.mean():.0%}"
    print(f"| {name} | {len(rows)} | {figures} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--only", choices=["real", "simulated"])
    parser.add_argument("--keep", type=Path, help="keep the sessions here for reuse")
    options = parser.parse_args()
    print("| Data | Walks | Path, median | Path, p90 | End, median | Trusted |")
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        work = options.keep or Path(scratch)
        for name in ("witraj", "wivelo") if options.only != "simulated" else ():
            for card in ("intel5300", "esp32"):
                found = []
                for antenna, letter in enumerate("ABC"):
                    if not (folder := work / f"{name}-{card}-{letter}").exists():
                        cut(options.recordings / name, folder, antenna, card)
                    found.append(scores(folder))
                    report(f"{name}, {card}, antenna {letter}", found[-1])
                report(f"{name}, {card}, all", np.vstack(found))
        if options.only != "real":
            rig = load_rig("esp32-lab")
            plan = Plan(users=(1, 2, 3, 4, 5), paths=tuple(rig.paths), repetitions=2)
            if not (folder := work / rig.name).exists():
                simulate_session(rig, plan, folder, seed=SEED)
            report("esp32-lab, simulated", scores(folder))


if __name__ == "__main__":
    main()
