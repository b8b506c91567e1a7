"""BVP and GBVP against SciPy's linear program, and BVP against the Widar3 toolkit's.

    python -m benchmarks.velocity_profiles RECORDINGS [--walks STUDY]

RECORDINGS holds `widar3/`, `wivelo/`, `witraj/` and `six-links/`. Our time includes each fit's
factorisation. SciPy's is that of `linprog` alone, on the sparse form, which is its faster one.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from tests.support.velocity_fits import TOOLKIT_HEADING, linear_program, widar3_sample
from xgait_proc import Analysis, open_session
from xgait_proc.features.velocity_fit import misfit
from xgait_proc.features.velocity_profiles import (
    SliceProblem,
    bvp_problems,
    gbvp_problems,
    mean_velocities,
    solve_slices,
)
from xgait_proc.method import DEFAULT, PAPER_DOPPLER, Method

SLICES_PER_WALK = 10
WALKS = 3
LOCATION_1 = (1.365, 0.455)


def compare(title: str, problems: list[SliceProblem]) -> None:
    list(solve_slices(iter(problems[:1])))  # This loads the compiled code.
    began = time.process_time()
    fits = list(solve_slices(iter(problems)))
    ours = time.process_time() - began
    optima, seconds = np.transpose([linear_program(problem) for problem in problems])
    found = np.array([misfit(masses, each.bins, each.spectra) for each, masses in fits])
    excess = found / optima - 1
    count = len(problems)
    print(
        f"| {title} | {count} | {np.median(excess):.1%} / {excess.max():.1%} | "
        f"{1e3 * ours / count:.2f} ms | {1e3 * seconds.mean():.1f} ms | "
        f"{seconds.sum() / ours:.0f}x |",
        flush=True,
    )


def walk_problems(folder: Path, links: str, method: Method) -> Iterator[SliceProblem]:
    """Yield slices from whole walks, standing included, along the default tracker's tracks."""
    trials = list(open_session(folder))
    for trial in trials[:: max(len(trials) // WALKS, 1)][:WALKS]:
        analysis = Analysis(trial, links=links, method=replace(method, tracker=DEFAULT.tracker))
        problems = list(gbvp_problems(list(analysis.spectra.values()), analysis.track()))
        places = np.linspace(0, len(problems) - 1, SLICES_PER_WALK).astype(int)
        yield from (problems[place] for place in places)


def against_toolkit(folder: Path, method: str) -> None:
    reference = loadmat(folder / "userA-1-1-1-1-bvp.mat")["velocity_spectrum_ro"].transpose(2, 0, 1)
    reference /= reference.sum((1, 2), keepdims=True)
    analysis = Analysis(widar3_sample(folder), method=method)
    ours = mean_velocities(analysis.bvp(heading_degrees=TOOLKIT_HEADING))[: len(reference)]
    theirs = mean_velocities(reference)
    distances = np.hypot(*(ours - theirs).T)
    problems = bvp_problems(list(analysis.spectra.values()), LOCATION_1, TOOLKIT_HEADING)
    ratios = [
        misfit(masses, each.bins, each.spectra)
        / misfit(profile.ravel()[each.cells], each.bins, each.spectra)
        for (each, masses), profile in zip(solve_slices(problems), reference, strict=False)
    ]
    print(
        f"Method {method}: mean velocities differ by {np.median(distances):.3f} m/s (at most "
        f"{distances.max():.3f}; the toolkit's own are {np.median(np.hypot(*theirs.T)):.3f}) and "
        f"correlate at {np.corrcoef(ours.ravel(), theirs.ravel())[0, 1]:.2f}; our misfit is "
        f"{min(ratios):.2f}-{max(ratios):.2f} of the toolkit profile's"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--walks", type=Path, help="a session with sound, in place of six-links")
    options = parser.parse_args()
    recordings = options.recordings
    print("| Fit | Slices | Above the optimum, median / worst | Ours | SciPy | Ratio |")
    for method in ("widar3", "default"):
        spectra = Analysis(widar3_sample(recordings / "widar3"), method=method).spectra
        problems = bvp_problems(list(spectra.values()), LOCATION_1, TOOLKIT_HEADING)
        compare(f"BVP, {method}", list(problems))
    walks = options.walks or recordings / "six-links"
    cases = [(recordings / "wivelo", "wifi"), (recordings / "witraj", "wifi")]
    cases += [(walks, "wifi"), (walks, "acoustic"), (walks, "all")]
    for bins, method in (("1 Hz", PAPER_DOPPLER), ("default", DEFAULT)):
        for folder, links in cases:
            problems = walk_problems(folder, links, method)
            compare(f"GBVP, {folder.name}, {links}, {bins} bins", list(problems))
    for method in ("widar3", "default"):
        against_toolkit(recordings / "widar3", method)


if __name__ == "__main__":
    main()
