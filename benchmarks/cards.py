"""Figures of the Wi-Fi cards' readers. RECORDINGS is the folder of real recordings.

python benchmarks/cards.py speed RECORDINGS WORK     against csiread, on real files and long ones
python benchmarks/cards.py sign RECORDINGS           the lean of each real file's delay profile
python benchmarks/cards.py walks RECORDINGS WORK     real walks, tracked from every card's format
"""

import argparse
import csv
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import csiread
import numpy as np

from sessions.formats.cards import read_csi
from sessions.formats.csi import CsiLog
from tests.support.card_logs import FORMATS, reencoded
from xgait_proc.modalities.wifi.traffic import own_traffic

LONG_BYTES = 20_000_000
PROFILE_SPAN_HZ = 17e6
"""Wider frames turn each 20 MHz by a quarter or a half, which would smear the profile."""
DELAYS_S = np.arange(-800, 800, 5) * 1e-9
LEAN_S = (100e-9, 400e-9)


def _nexmon(chip: str, width: int) -> Callable[[str], csiread.Nexmon]:
    return partial(csiread.Nexmon, chip=chip, bw=width, if_report=False)


def _picoscenes(*shape: int) -> Callable[[str], csiread.Picoscenes]:
    return partial(csiread.Picoscenes, pl_size={"CSI": shape}, if_report=False)


PEERS = {
    "esp32/tool-len384-no-header.csv": partial(csiread.ESP32, if_report=False),
    "nexmon/pi-20mhz.pcap": _nexmon("43455c0", 20),
    "nexmon/pi-80mhz.pcap": _nexmon("43455c0", 80),
    "nexmon/pi-old-header-walk.pcap": _nexmon("43455c0", 80),
    "nexmon/nexus5-4339.pcap": _nexmon("4339", 80),
    "nexmon/asus-4366c0.pcap": _nexmon("4366c0", 80),
    "picoscenes/ax200-basic-v3.csi": _picoscenes(57, 2, 2),
    "picoscenes/qca9300.csi": _picoscenes(57, 3, 3),
    "atheros/little-endian.dat": partial(csiread.Atheros, nrxnum=3, ntxnum=2, if_report=False),
    "feitcsi/HESU160_5500.csi": None,
}


def least_seconds(action: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return min(times)


def speed(recordings: Path, work: Path) -> None:
    """Time reading every value, with a warm cache."""
    for name, peer in PEERS.items():
        real = recordings / "cards" / name
        data = real.read_bytes()
        header = 24 if real.suffix == ".pcap" else 0
        long = work / real.name
        long.write_bytes(data + data[header:] * (LONG_BYTES // len(data)))
        for file, repeats in ((real, 40), (long, 4)):
            ours = least_seconds(lambda file=file: read_csi(file).csi(), repeats)
            line = f"{name:34} {file.stat().st_size / 1e6:6.2f} MB {1e3 * ours:7.2f} ms"
            if peer:
                theirs = least_seconds(lambda f=file, peer=peer: peer(str(f)).read(), repeats)
                line += f"   csiread {1e3 * theirs:7.2f} ms, {theirs / ours:4.1f} times ours"
            print(line)
        long.unlink()


def lean_db(log: CsiLog) -> float:
    """Return the power that arrives after the strongest path over that before it.

    Echoes come late, so this is positive if the real and imaginary parts are the right way round.
    """
    log = log.select(own_traffic(log))
    log = log.select(slice(None, None, len(log) // 100 + 1))
    usable = log.usable_subcarriers
    hertz = log.subcarrier_hz[usable]
    is_near = hertz < hertz[0] + PROFILE_SPAN_HZ
    hertz = hertz[is_near]
    chains = log.csi()[..., 0][:, usable][:, is_near].transpose(0, 2, 1).reshape(-1, len(hertz))
    grid = np.arange(hertz[0], hertz[-1] + 1, np.diff(hertz).min())
    steering = np.hanning(len(grid) + 2)[1:-1, None] * np.exp(2j * np.pi * grid[:, None] * DELAYS_S)
    total = np.zeros(len(DELAYS_S))
    for chain in chains[np.isfinite(chains).all(1)]:
        slope = np.angle(np.vdot(chain[:-1], chain[1:])) / np.median(np.diff(hertz))
        power = np.abs(np.interp(grid, hertz, chain * np.exp(-1j * slope * hertz)) @ steering) ** 2
        total += np.roll(power / power.max(), len(power) // 2 - power.argmax())
    counts = (np.abs(DELAYS_S) >= LEAN_S[0]) & (np.abs(DELAYS_S) < LEAN_S[1])
    return 10 * np.log10(
        total[counts & (DELAYS_S > 0)].sum() / total[counts & (DELAYS_S < 0)].sum()
    )


def sign(recordings: Path, work: Path) -> None:
    files = [*recordings.glob("cards/*/*"), *recordings.glob("pi-activities/nm*/*_2.pcap")]
    files += recordings.glob("wi*/**/*1-1-1-r?.dat")
    for file in sorted(files):
        print(f"{file.relative_to(recordings)!s:60} {lean_db(read_csi(file)):+5.1f} dB")


def walks(recordings: Path, work: Path) -> None:
    """Track the witraj walks from their own logs, and from the same values in other formats."""
    for name in ("intel5300", "esp32-tool", "esp32-c6", "nexmon-pi", "nexmon-4366", "feitcsi"):
        session = work / name
        if not session.exists():
            shutil.copytree(recordings / "witraj", session, copy_function=shutil.copyfile)
            for file in [*session.rglob("*.dat")] if name in FORMATS else []:
                data = reencoded(read_csi(file), FORMATS[name])
                file.unlink()
                file.with_suffix(FORMATS[name].suffix).write_bytes(data)
        out = work / f"{name}-out"
        command = [sys.executable, "-m", "xgait_cli", "process", session, "--out", out]
        subprocess.run([*command, "--jobs", "1"], check=True, capture_output=True)
        with (out / "trials.csv").open(encoding="utf-8-sig") as stream:
            trials = list(csv.DictReader(stream))
        median, p90 = np.percentile([float(row["path_error"] or "inf") for row in trials], [50, 90])
        trusted = sum(row["trusted"] == "1" for row in trials)
        print(
            f"{name:12} path error {median:.2f} m, p90 {p90:.2f} m, "
            f"{trusted} of {len(trials)} trusted"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    figures = {figure.__name__: figure for figure in (speed, sign, walks)}
    parser.add_argument("figure", choices=figures)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("work", type=Path, nargs="?", default=Path())
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    figures[arguments.figure](arguments.recordings, arguments.work)
