"""How often a wrong track is doubted and a right one is trusted, on real walks.

    python -m benchmarks.trust RECORDINGS [--seed 1] [--keep FOLDER] [--only CASE]
        [--diagnose] [--simulated]

RECORDINGS holds `witraj/`, `wivelo/` and `widar3/`. Every walk is spoilt in each way of
trust_cases.py. A track is out if its path error against the unspoilt walk's truth is over 0.5 m.
"""

import argparse
import shutil
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.trust_cases import CASES, write_case
from rigs import load_rig
from sessions.plan import Plan
from sessions.session import Trial, open_session
from sim.offline import simulate_session
from sim.second_person import KINDS, LABEL
from xgait_proc.analysis import Analysis, UntrackableError
from xgait_proc.batch.study import process_study
from xgait_proc.batch.trial import Settings
from xgait_proc.quality.findings import spoils_trust
from xgait_proc.quality.walk import assess_walk
from xgait_proc.tracking.scoring import path_error

SETS = ("witraj", "wivelo")
OUT_M = 0.5


@dataclass(frozen=True)
class Outcome:
    path_error: float
    end_error: float
    """Both are NaN if there is no track."""
    end_uncertainty: float
    failed: set[str]
    failed_without_route: set[str]


def judge(spoilt: Trial, truth: np.ndarray) -> Outcome:
    analysis = Analysis(spoilt)
    failed = {finding.check for finding in analysis.findings if spoils_trust(finding)}
    try:
        track = analysis.track()
    except UntrackableError:
        return Outcome(np.nan, np.nan, np.nan, failed, failed)
    blind = assess_walk(analysis.observed_walk(), spoilt.rig, spoilt.id, use_route=False)
    of_devices = [
        finding for finding in analysis.findings if finding in analysis.recording_findings
    ]
    return Outcome(
        path_error(track.positions, truth),
        float(np.hypot(*(track.positions[-1] - truth[-1]))),
        track.end_uncertainty,
        failed,
        {finding.check for finding in [*of_devices, *blind.findings] if spoils_trust(finding)},
    )


def share(flags: list) -> str:
    hits = sum(map(bool, flags))
    return f"{hits} of {len(flags)}" + (f" ({hits / len(flags):.1%})" if flags else "")


def commonest(outcomes: list[Outcome]) -> str:
    counts = Counter(check for outcome in outcomes for check in sorted(outcome.failed))
    return ", ".join(f"{check} {count}" for check, count in counts.most_common(4))


def print_doubted(title: str, wrong: list[Outcome]) -> None:
    print(
        f"{title:36} untrusted {share([o.failed for o in wrong]):20}"
        f"without the route {share([o.failed_without_route for o in wrong]):20}{commonest(wrong)}",
        flush=True,
    )


def print_clean(name: str, clean: list[Outcome]) -> None:
    trusted = [outcome for outcome in clean if not outcome.failed]
    covered = [outcome.end_error <= 2 * outcome.end_uncertainty for outcome in trusted]
    print(
        f"{name}, clean: trusted {share([not o.failed for o in clean])}, without the route "
        f"{share([not o.failed_without_route for o in clean])}; "
        f"doubted by {commonest(clean) or '-'}; "
        f"trusted ends within twice end_uncertainty {share(covered)}",
        flush=True,
    )


def run_set(name: str, options: argparse.Namespace, work: Path) -> list[Outcome]:
    source = options.recordings / name
    trials = list(open_session(source))
    gestures = sorted((options.recordings / "widar3").glob("userA-*.dat"))
    found = []
    for title, case in CASES.items():
        if options.only and title not in options.only:
            continue
        if not (folder := work / name / title).exists():
            write_case(case, source, trials, gestures, folder, options.seed)
        spoilt = zip(open_session(folder), trials, strict=True)
        outcomes = [judge(trial, np.load(original.truth_file)) for trial, original in spoilt]
        if title == "clean":
            print_clean(name, outcomes)
        else:
            print_doubted(f"{name}, {title}", [o for o in outcomes if o.path_error > OUT_M])
        if options.diagnose:
            with tempfile.TemporaryDirectory() as out:
                results = process_study([folder], Settings(Path(out)), jobs=1)
            print("    diagnosis:", "; ".join(d.mistake for d in results.diagnoses) or "none")
        if not options.keep:
            shutil.rmtree(folder)
        found += outcomes
    return found


def run_simulated(options: argparse.Namespace, work: Path) -> None:
    """Every path of the laboratory, both ways, alone and with each kind of second person."""
    rig = load_rig("laboratory")
    for kind in ("none", *KINDS):
        plan = Plan(users=(1,), paths=tuple(rig.paths), repetitions=2, labels={LABEL: kind})
        simulate_session(rig, plan, folder := work / "simulated" / kind, seed=options.seed, jobs=1)
        outcomes = [judge(trial, np.load(trial.truth_file)) for trial in open_session(folder)]
        if kind == "none":
            print_clean("simulated", outcomes)
        else:
            print_doubted(f"simulated, {kind}", [o for o in outcomes if o.path_error > OUT_M])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="keep the spoilt sessions here for reuse")
    parser.add_argument("--only", action="append", choices=list(CASES))
    parser.add_argument("--diagnose", action="store_true", help="also diagnose each session")
    parser.add_argument("--simulated", action="store_true", help="also simulate a second person")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        found = {name: run_set(name, options, options.keep or Path(scratch)) for name in SETS}
        if options.simulated:
            run_simulated(options, options.keep or Path(scratch))
    found["both"] = [outcome for outcomes in found.values() for outcome in outcomes]
    for name, outcomes in found.items():
        print_doubted(
            f"{name}, path error over {OUT_M} m", [o for o in outcomes if o.path_error > OUT_M]
        )
        either = [o for o in outcomes if max(o.path_error, o.end_error) > OUT_M]
        print_doubted(f"{name}, path or end error over it", either)
    print("With no track:", share([np.isnan(outcome.path_error) for outcome in found["both"]]))


if __name__ == "__main__":
    main()
