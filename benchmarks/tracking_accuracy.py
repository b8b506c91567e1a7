"""Tracking with no marker, with two links and over minutes; see processing.py."""

import time
from collections import defaultdict
from itertools import combinations
from pathlib import Path

import numpy as np
from processing_accuracy import print_row

from rigs import load_rig, path_lengths
from sessions.plan import Plan
from sessions.session import open_session
from sim.offline import simulate_session
from xgait_proc.analysis import Analysis
from xgait_proc.batch.study import process_study
from xgait_proc.batch.trial import Settings
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.tracking.default.likelihood import stationary_noise
from xgait_proc.tracking.track import WALKING_SPEED, Track

WRONG_WAY_M = 2.0
"""A track that ends this far from the truth has gone the wrong way."""
WANDER_S = 300


def markers(folders: dict[str, Path], scratch: Path) -> None:
    """Errors, stated uncertainty and processor time, with each walk's marker and without it."""
    print_row(
        *("Data", "Start", "Path", "p90", "End", "Position fixed", "Trusted"),
        *("Stated end uncertainty", "Trusted and within twice it", "Time against marked"),
    )
    process_study([folders["six-links"]], Settings(scratch / "compile", find_start=True), jobs=1)
    for name, folder in folders.items():
        seconds = []
        for start in ("marker", "found"):
            settings = Settings(scratch / start / name, find_start=start == "found")
            began = time.process_time()
            rows = [summary for _, summary in process_study([folder], settings, jobs=1).rows]
            seconds.append(time.process_time() - began)
            rows = [row for row in rows if row.main_errors]
            path, end, stated, trusted = np.transpose(
                [
                    (r.main_errors.path, r.main_errors.end, r.end_uncertainty, r.trusted)
                    for r in rows
                ]
            )
            covered = (end <= 2 * stated)[trusted > 0]
            print_row(
                *(name, start, np.median(path), np.percentile(path, 90, method="nearest")),
                *(np.median(end), sum(row.start != "unknown" for row in rows)),
                *(f"{len(covered)} of {len(rows)}", np.median(stated)),
                *(f"{covered.mean():.0%}" if len(covered) else "", seconds[-1] / seconds[0]),
            )


def pairs(witraj: Path, laboratory: Path) -> None:
    """How often two links send a track the wrong way, and whether the tracker says that it may."""
    print_row("Data", "Tracks", "Path", "End", "Wrong way", "Of those, doubted", "All doubted")
    cases = {
        "witraj, every pair": (witraj, list(combinations(["wifi/r1", "wifi/r2", "wifi/r3"], 2))),
        "laboratory, wifi/r1 and wifi/r3": (laboratory, [("wifi/r1", "wifi/r3")]),
        "laboratory, wifi/r1 and acoustic/r1": (laboratory, [("wifi/r1", "acoustic/r1")]),
    }
    for name, (folder, choices) in cases.items():
        rows = []
        for trial in open_session(folder):
            for links in choices:
                walk = Analysis(trial, links=links)
                score = walk.score()
                rows.append((score.path_error, score.end_error, walk.track().rival_distance > 0))
        path, end, doubted = np.transpose(rows)
        wrong = end > WRONG_WAY_M
        counts = int(wrong.sum()), int(doubted[wrong].sum()), int(doubted.sum())
        print_row(name, len(rows), np.median(path), np.median(end), *counts)


def lengths(wivelo: Path, work: Path, seed: int) -> None:
    """Lengths by path on the real walks, and on simulated ones that surely cover the whole path."""
    rig = open_session(wivelo).rig
    plan = Plan(users=(1, 2, 3), paths=tuple(rig.paths), repetitions=2)
    simulate_session(rig, plan, work / "wivelo", seed=seed, clocks=False, jobs=1)
    print_row("Data", "Path", "Length / truth", "Mean Doppler / truth", "Speed with no marker")
    for name, folder in (("wivelo", wivelo), ("its simulated copy", work / "wivelo")):
        by_path = defaultdict(list)
        for trial in open_session(folder):
            walk = Analysis(trial)
            spectra = list(walk.spectra.values())
            ends = np.array([spectrum.link.ends for spectrum in spectra])
            first, last = path_lengths(walk.truth.positions[[0, -1]], ends)
            seen = np.array([_mean_doppler_integral(s, walk.track()) for s in spectra])
            share = seen @ (last - first) / np.sum((last - first) ** 2)
            speed = Analysis(trial, find_start=True).gait().speed / walk.gait().speed
            by_path[trial.id.path].append((walk.score().length_ratio, share, speed))
        for path, rows in by_path.items():
            print_row(name, path, *np.median(rows, axis=0))


def _mean_doppler_integral(spectrum: LinkSpectrum, track: Track) -> float:
    """Return the change in a link's path length that its echoes show, with no ridge or geometry."""
    power = np.maximum(spectrum.power - 2 * stationary_noise(spectrum)[0], 0)
    moving = np.interp(spectrum.times, track.times, track.speeds) > WALKING_SPEED / 5
    return float(moving @ (power @ spectrum.rates / (power.sum(1) + 1e-20)) * spectrum.hop_s)


def wander(work: Path, seed: int) -> None:
    """The median timed error in each minute of a free walk with stops, on six links."""
    print_row("Room", "Walk", *(f"Minute {n + 1}" for n in range(5)), "Last / first", "Trusted")
    for room, users in (("laboratory", (1, 2, 3)), ("home", (1, 2)), ("meeting-room", (1,))):
        folder = work / f"wander-{room}"
        plan = Plan(users=users, free_walk=WANDER_S, repetitions=1)
        simulate_session(load_rig(room), plan, folder, seed=seed, jobs=1)
        for trial in open_session(folder):
            walk = Analysis(trial)
            errors = np.hypot(*(walk.track().at(walk.truth.times) - walk.truth.positions).T)
            minutes = [np.median(minute) for minute in np.array_split(errors, 5)]
            print_row(room, trial.id, *minutes, minutes[-1] / minutes[0], walk.trusted)
