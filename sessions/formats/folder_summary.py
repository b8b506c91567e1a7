"""The facts about a folder of recordings, for `xgait inspect`."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

from rigs import XgaitError
from sessions.formats.describe import Facts, describe
from sessions.formats.wav import RAW_SUFFIXES, RawLayout
from sessions.importing.advice import UnknownLayoutError
from sessions.importing.scan import scan_folder
from sessions.session import Session, open_study

MAX_READ = 2000
"""Of more recordings than this, an even sample is read."""
PROBLEMS_SHOWN = 10
VALUES_SHOWN = 12

_RANGES = ("duration_s", "packet_rate", "longest_gap_s", "strongest_high_tone_hz")
_TALLIES = ("card", "subcarriers", "carrier_hz", "sample_rate", "channels")


def describe_folder(
    folder: Path,
    raw: RawLayout | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Facts:
    """Summarise the recordings in or listed by a folder, and say how it opens."""
    scan = scan_folder(folder, progress=progress)
    files = dict.fromkeys(folder / file for file in scan.recordings)
    raw_files = [file for file in scan.others if file.suffix.lower() in RAW_SUFFIXES]
    files |= dict.fromkeys(folder / file for file in raw_files)
    try:
        sessions = open_study([folder])
        opening = _session_facts(sessions)
        trials = [trial for session in sessions for trial in session]
        linked = (f for trial in trials for name, f in trial.found.items() if name != "video")
        files |= dict.fromkeys(linked)
    except UnknownLayoutError as error:
        opening = {"opens_as": "nothing yet"}
        if files:
            opening["import_with"] = error.import_line
    except XgaitError as error:
        opening = {"opens_as": "nothing yet", "note": str(error)}
    facts = {
        "folder": str(folder),
        "recordings": len(files),
        "other_files": len(scan.others) - len(raw_files),
    }
    return facts | _recording_facts(list(files), raw, progress) | opening


def _recording_facts(
    files: list[Path], raw: RawLayout | None, progress: Callable[[int, int], None]
) -> Facts:
    sample = files[:: -(-len(files) // MAX_READ) or 1]
    by_kind = defaultdict(list)
    problems = []
    for done, file in enumerate(sample, 1):
        try:
            facts = describe(file, raw)
        except (XgaitError, OSError) as error:
            problems.append(str(error))
        else:
            by_kind[facts["kind"]].append(facts)
            if "note" in facts:
                problems.append(f"{file}: {facts['note']}")
            elif facts.get("damaged_spans"):
                problems.append(f"{file}: {facts['damaged_bytes']} damaged bytes were skipped.")
        progress(done, len(sample))
    summary: Facts = {"kinds": {kind: _pooled(each) for kind, each in by_kind.items()}}
    if len(sample) < len(files):
        summary = {"recordings_read": len(sample)} | summary
    if problems:
        summary["files_with_problems"] = len(problems)
        summary["problems"] = problems[:PROBLEMS_SHOWN]
    return summary


def _pooled(described: list[Facts]) -> Facts:
    pooled: Facts = {"files": len(described), "bytes": sum(each["bytes"] for each in described)}
    for name in _TALLIES:
        if values := Counter(each[name] for each in described if name in each):
            pooled[name] = next(iter(values)) if len(values) == 1 else dict(values)
    for name in _RANGES:
        if found := [each[name] for each in described if each.get(name) is not None]:
            spread = {"least": min(found), "median": median(found), "most": max(found)}
            pooled[name] = {key: round(value, 3) for key, value in spread.items()}
    return pooled


def _session_facts(sessions: list[Session]) -> Facts:
    labels: dict[str, Counter[Any]] = defaultdict(Counter)
    for trial in (trial for session in sessions for trial in session):
        name = trial.id
        named = {
            "user": f"user{name.user}",
            "path": name.path,
            "activity": name.activity,
            "day": name.day,
        }
        for label, value in (named | trial.labels).items():
            if value and label != "repetition":
                labels[label][str(value)] += 1
    if len(sessions) > 1:
        kind = f"study of {len(sessions)} sessions"
    else:
        kind = "session" if sessions[0].has_rig else "labelled set with no rig"
    return {
        "opens_as": kind,
        "trials": sum(map(len, sessions)),
        "ignored_files": sum(len(session.ignored) for session in sessions),
        "labels": {
            label: dict(counts) if len(counts) <= VALUES_SHOWN else f"{len(counts)} values"
            for label, counts in labels.items()
        },
    }
