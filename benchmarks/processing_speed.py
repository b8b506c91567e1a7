"""Processing time and memory, as ratios to peers in the same run; see processing.py."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
import soundfile
from processing_accuracy import print_row

from sessions.formats.cards import read_csi
from sessions.formats.intel5300 import encode_csi
from sessions.session import open_session
from xgait_proc import Analysis, reassigned_spectrogram
from xgait_proc.features.ppvp import ppvp

XGAIT = [sys.executable, "-m", "xgait_cli"]
FEW, MANY = 2, 62
"""Copies of the session's trials. The difference between two runs is the cost of a trial."""
STUDY = 22_000
TRACK = "import sys, xgait_proc as x; [x.Analysis(t).track() for t in x.open_session(sys.argv[1])]"


def best(function, repeat=15) -> float:
    function()
    return min(timeit.repeat(function, number=1, repeat=repeat))


def run(*command, one_core=True) -> tuple[float, float]:
    """Wall seconds and peak megabytes."""
    core = {min(os.sched_getaffinity(0))}
    began = time.perf_counter()
    process = subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=(said := tempfile.TemporaryFile()),  # noqa: SIM115
        preexec_fn=(lambda: os.sched_setaffinity(0, core)) if one_core else None,
    )
    peak = 0.0
    while True:
        try:
            status = process.wait(0.05)
            break
        except subprocess.TimeoutExpired:
            # The high-water mark that wait4 gives would include this process's own.
            facts = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(peak, float((facts.partition("VmHWM:")[2].split() or [0])[0]) / 1024)
    with said:
        if status:
            said.seek(0)
            raise RuntimeError(f"{command} failed: {said.read().decode()}")
    return time.perf_counter() - began, peak


def copies(source: Path, target: Path, count: int, duplicate=shutil.copyfile) -> int:
    """A session with each trial `count` times over, as separate files; and its size."""
    for user in range(1, count + 1):
        for file in source.glob("user1/*/*"):
            copy = (
                target
                / f"user{user}"
                / file.parent.name
                / file.name.replace("user1", f"user{user}")
            )
            copy.parent.mkdir(parents=True, exist_ok=True)
            duplicate(file, copy)
    shutil.copyfile(source / "rig.yaml", target / "rig.yaml")
    return len(open_session(target))


def process(folder: Path, out: Path, *options, **how) -> tuple[float, float]:
    shutil.rmtree(out, ignore_errors=True)
    return run(*XGAIT, "process", folder, "--out", out, *options, **how)


def whole_command(source: Path, peer: Path | None, work: Path) -> None:
    few, many, out = work / "few", work / "many", work / "out"
    extra = copies(source, many, MANY) - (base := copies(source, few, FEW))
    os.sync()
    process(source, out)
    if peer:
        short, long = (run(sys.executable, peer, folder, out)[0] for folder in (source, few))
    else:
        short, long = (process(folder, out, "--method", "paper")[0] for folder in (source, few))
    theirs = (long - short) / (base - base // FEW)
    start = min(process(few, out)[0] for _ in range(3))
    seconds, peak = min(process(many, out) for _ in range(2))
    ours = (seconds - start) / extra
    print_row(
        "Each further trial, one core",
        f"{ours * 1e3:.1f} ms",
        f"peer {theirs:.2f} s: {theirs / ours:.0f}x",
    )
    print_row(
        f"{base} trials with the report",
        f"{start:.1f} s",
        f"{peak:.0f} MB at {base + extra} trials",
    )
    sizes = [file.stat().st_size / 1e6 for file in out.glob("store/*")]
    print_row("Stored for each trial", f"{np.mean(sizes):.2f} MB", f"largest {max(sizes):.2f} MB")
    again = run(*XGAIT, "process", many, "--out", out)[0]
    print_row(f"{base + extra} finished trials, again", f"{again:.1f} s", "")


def study(source: Path, work: Path) -> None:
    """A whole study on all cores. Its files are links to a few, so no disk is waited for."""
    copies(source, few := work / "once", 1)
    count = copies(few, work / "study", -(-STUDY // len(open_session(few))), os.link)
    seconds, peak = process(work / "study", out := work / "out", one_core=False)
    report = f"{(out / 'report.html').stat().st_size / 1e6:.1f} MB report"
    print_row(f"{count} trials", f"{seconds / 60:.1f} min", f"{peak:.0f} MB; {report}")
    again = run(*XGAIT, "process", work / "study", "--out", out, one_core=False)[0]
    print_row("The same again, finished", f"{again:.0f} s", "")


def long_recording(source: Path, work: Path) -> None:
    """The looped path walked again and again, for one minute and for ten."""
    trial, taken = open_session(source)["user1-5-1"], []
    for laps in (5, 48):
        folder = work / f"laps{laps}"
        folder.mkdir()
        shutil.copyfile(source / "rig.yaml", folder / "rig.yaml")
        for name, file in trial.files.items():
            if name.startswith("wifi"):
                log = read_csi(file)
                with (folder / file.name).open("wb") as stream:
                    for lap in range(laps):
                        stream.write(encode_csi(log.csi(), (log.times + 12.69 * lap) * 1e6))
            else:
                samples, rate = soundfile.read(file, dtype="int16")
                soundfile.write(
                    folder / file.name, np.tile(samples[: round(12.69 * rate)], laps), rate
                )
        [long] = open_session(folder)
        taken.append(best(lambda long=long: Analysis(long).track(), 2) / (laps * 12.69))
    peak = process(folder, work / "out")[1]
    worker = run(sys.executable, "-c", TRACK, folder)[1]
    print_row(
        "A 10-minute trial, per second of it",
        f"{taken[1] * 1e3:.1f} ms",
        f"{taken[1] / taken[0]:.2f}x a 1-minute one's; {worker:.0f} MB, with the report {peak:.0f}",
    )


def parts(source: Path) -> None:
    trial = open_session(source)["user1-1-1"]
    file = trial.files["wifi/r1"]
    ours = best(lambda: read_csi(file).csi(), 100)
    if importlib.util.find_spec("csiread"):
        import csiread

        theirs = best(lambda: csiread.Intel(str(file), 3, 1, if_report=False).read(), 100)
        print_row(
            "Reading a log to complex values",
            f"{ours * 1e3:.2f} ms",
            f"{theirs / ours:.1f}x csiread",
        )

    # The published window, hop and transform length, on two seconds at 1 kHz.
    samples = np.random.default_rng(0).normal(size=(2000, 2)).view(complex)[:, 0]
    window = 0.005 ** (np.arange(-125, 126) / 125) ** 2
    ours = best(
        lambda: reassigned_spectrogram(samples[None], sigma=38.4, hop=1, size=1000, half_band=499)
    )
    if importlib.util.find_spec("tftb"):
        from tftb.processing.reassigned import spectrogram

        theirs = timeit.timeit(lambda: spectrogram(samples, n_fbins=1000, window=window), number=1)
        print_row("Reassigned spectrogram", f"{ours * 1e3:.1f} ms", f"{theirs / ours:.0f}x tftb")
    if importlib.util.find_spec("librosa"):
        import librosa

        grid = {"sr": 1000, "n_fft": 1000, "hop_length": 1, "win_length": 251, "window": window}
        theirs = best(lambda: librosa.reassigned_spectrogram(samples.real.copy(), **grid), 3)
        print_row(
            "Reassigned spectrogram",
            f"{ours * 1e3:.1f} ms",
            f"{theirs / ours:.1f}x librosa, which has half the bins",
        )

    analyses = [Analysis(each) for each in open_session(source)]
    inputs = [(list(analysis.spectra.values()), analysis.track()) for analysis in analyses]
    seconds = best(lambda: [ppvp(*pair).shape for pair in inputs]) / len(inputs)
    print_row("Fused 360 x 40 PPVP of a trial", f"{seconds * 1e3:.1f} ms", "")
    helping = best(lambda: subprocess.run([*XGAIT, "--help"], capture_output=True), 5)
    print_row("xgait --help", f"{helping:.2f} s", "")


def speed(source: Path, peer: Path | None, work: Path) -> None:
    print_row("Measure", "Ours", "Against")
    parts(source)
    whole_command(source, peer, work)
    long_recording(source, work)
