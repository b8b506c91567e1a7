"""Tracking error on real and simulated walks; see processing.py."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from sessions.formats.truth import read_truth
from sessions.plan import PlannedTrial
from sessions.session import open_session
from sim.rendering import RenderedTake
from sim.world import World
from xgait_proc.analysis import Analysis
from xgait_proc.batch.cache import TrialCache
from xgait_proc.batch.cached_analysis import CachedAnalysis
from xgait_proc.batch.study import process_study
from xgait_proc.batch.trial import Settings
from xgait_proc.method import DEFAULT, PAPER
from xgait_proc.trackers import make_tracker
from xgait_proc.tracking.default.link_alignment import packet_shifts
from xgait_proc.tracking.scoring import path_error
from xgait_proc.trial_links import read_spectrum


def print_row(*cells) -> None:
    print(
        "|",
        " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in cells),
        "|",
        flush=True,
    )


def peer_errors(peer: Path, folder: Path, tracks: Path) -> np.ndarray:
    if not tracks.exists():
        subprocess.run([sys.executable, peer, folder, tracks], check=True, capture_output=True)
    errors = []
    for trial in open_session(folder):
        track = np.loadtxt(tracks / f"{trial.id}.csv", delimiter=",", skiprows=1)[:, 1:]
        truth = read_truth(trial).positions
        errors.append((path_error(track, truth), np.hypot(*(track[-1] - truth[-1]))))
    return np.array(errors)


def accuracy(folders: dict[str, Path], peer: Path | None, work: Path) -> None:
    print_row("Data", "Walks", "Tracker", "Path, median", "Path, p90", "End, median", "Length")
    found = {}
    for name, folder in folders.items():
        if peer:
            path, end = peer_errors(peer, folder, work / "peer" / name).T
            p90 = np.percentile(path, 90, method="nearest")
            print_row(name, len(path), "peer", np.median(path), p90, np.median(end), "")
        for method in (PAPER, DEFAULT):
            found[name] = process_study([folder], Settings(work / method.name / name, method))
            scores = found[name].accuracy()
            a = scores.get("fused") or scores["wifi"]
            print_row(
                name, a.trials, method.name, a.path_median, a.path_p90, a.end_median, a.length_ratio
            )
    print_row(
        "Data",
        "Wi-Fi",
        "Acoustic",
        "Fused",
        "Within 5 cm of the better",
        "Error / stated",
        "Within twice",
    )
    for name, results in found.items():
        scores, (stated, actual) = results.accuracy(), results.uncertainty_pairs().T
        medians = [
            scores[m].path_median if m in scores else "" for m in ("wifi", "acoustic", "fused")
        ]
        close = results.win_ratios().get("Fusion is within 5 cm of the better one", "")
        print_row(name, *medians, close, np.median(actual / stated), np.mean(actual <= 2 * stated))


def robustness(rooms: dict[str, Path], seed: int) -> None:
    """Alignment and gait against the simulator's own values, and one link spoilt in turn."""
    print_row(
        *("Room", "Wi-Fi pairs, ms", "Other pairs, ms", "All pairs by motion alone, ms"),
        *("One link dead", "One link mirrored", "Speed error", "Cadence error"),
    )
    first, second = np.triu_indices(6, 1)
    for name, folder in rooms.items():
        session, rows, pairs = open_session(folder), [], []
        world = World(session.rig, seed)
        for number, trial in enumerate(session):
            take = RenderedTake(world, PlannedTrial(trial.id, trial.record.labels, None))
            links, start = (
                trial.rig.links(),
                trial.rig.path(trial.id.path).start(trial.id.repetition),
            )
            starts = np.array([take.true_timing(link.name).start_s for link in links])
            spectra = [read_spectrum(trial.files[link.name], link, trial.rig) for link in links]
            truth, victim = read_truth(trial).positions, spectra[number % 6]
            noise = np.random.default_rng(number).exponential(size=victim.power.shape)
            errors = []
            for power in (noise, victim.power[:, ::-1]):
                spoilt = replace(victim, power=np.ascontiguousarray(power, np.float32))
                tracker = make_tracker([spoilt if s is victim else s for s in spectra], start)
                tracker.align(np.zeros(6, bool))
                errors.append(path_error(tracker.track(range(6)).positions, truth))
            analysis, person = Analysis(trial), take.scene.person
            by_motion = make_tracker([replace(s, jitter=None) for s in spectra], start)
            left = np.array(
                [list(analysis.shifts.values()), by_motion.align(np.zeros(6, bool)).shifts]
            )
            left -= starts
            pairs.append(1000 * np.abs(left[:, first] - left[:, second]))
            gait = analysis.gait()
            cadence = (gait.cadence or 0) * person.cycle_s(person.speed) / 2
            rows.append([*errors, abs(gait.speed / person.speed - 1), abs(cadence - 1)])
        usual, motion = np.transpose(pairs, (1, 0, 2))
        lags = usual[:, second < 3], usual[:, second >= 3], motion
        print_row(name, *(f"{np.median(lag):.1f}" for lag in lags), *np.median(rows, axis=0))


def real_alignment(folder: Path) -> None:
    """Real receivers have no true clock, but their packets match to a period."""
    lags = []
    for trial in open_session(folder):
        spectra = [read_spectrum(trial.files[k.name], k, trial.rig) for k in trial.rig.links()]
        start = trial.rig.path(trial.id.path).start(trial.id.repetition)
        tracker = make_tracker([replace(s, jitter=None) for s in spectra], start)
        left = tracker.align(np.zeros(len(spectra), bool)).shifts - packet_shifts(spectra)[0]
        lags += list(np.abs(left - np.roll(left, 1)))
    print_row(folder.name, "motion against packets", f"{1000 * np.median(lags):.1f} ms")


def _without(**changes):
    return replace(DEFAULT, tracker=replace(DEFAULT.tracker, **changes))


def _wifi(**changes):
    return replace(DEFAULT, wifi=replace(DEFAULT.wifi, **changes))


ABLATIONS = {
    "Nothing (the default)": DEFAULT,
    "Projection; one antenna divides instead": _wifi(combine="ratio"),
    "The second component": _wifi(components=1),
    "Packet timestamps": _wifi(use_timestamps=False),
    "The tone's measured frequency": replace(
        DEFAULT, acoustic=replace(DEFAULT.acoustic, measure_carrier=False)
    ),
    "Mirror image taken off": _without(mirror=0.0),
    "Favouring faster bins": _without(tilt=0.0),
    "The gain on the ridge": _without(rate_gain=1.0),
    "Node heights": _without(use_heights=False),
    "Body width": _without(body_radius=0.0),
    "Link reliability over time": _without(weigh_links=False),
    "Holding still": _without(hold_still=False),
    "Alignment": _without(align=False),
    "Smoothing; the coarse search alone": _without(iterations=0),
    "Search and smoothing; one ridge per link": replace(DEFAULT, tracker="ridge"),
}


def ablation(folders: dict[str, Path]) -> None:
    print_row("Left out", *folders)
    medians: dict[str, list[float]] = {name: [] for name in ABLATIONS}
    for folder in folders.values():
        errors = []
        for trial in open_session(folder):
            store = TrialCache(None)  # so that spectra are shared where parameters allow
            errors.append(
                [
                    CachedAnalysis(trial, store, method=m).score().path_error
                    for m in ABLATIONS.values()
                ]
            )
        for name, median in zip(ABLATIONS, np.median(errors, axis=0), strict=True):
            medians[name].append(median)
    for name, row in medians.items():
        print_row(name, *row)
