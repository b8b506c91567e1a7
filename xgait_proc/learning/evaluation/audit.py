"""`--split audit`: the leaky protocols beside the honest ones, on the same data."""

from collections.abc import Sequence
from typing import Any

from xgait_proc.learning.data.dataset import Dataset
from xgait_proc.learning.data.splits import LEAKY, supported_splits
from xgait_proc.learning.evaluation.experiment import Point, Split
from xgait_proc.learning.evaluation.protocol import Result

AUDIT = "audit"
PROBE = "nearest"
WINDOWS = 6
SHARE, SHOTS = 0.1, 5
MIN_DROP = 0.15
"""Of accuracy, between holding out a capture and another protocol, to be worth a finding."""


def audit_points(point: Point, data: Dataset) -> list[Point]:
    """Each protocol, strictest first, for the run's model and for the fingerprint probe."""
    run, honest = point.run, supported_splits(data.pool, data.task)
    windows = {"windows": run.windows if run.windows > 1 else WINDOWS}
    protocols: dict[str, dict[str, Any]] = {
        f"{name} held out": {"split": Split(by=name)} for name in honest
    }
    borrowing: dict[str, dict[str, Any]] = {
        f"{SHARE:.0%} mixed in": {"share": SHARE, "adapt": "mix"},
        f"{SHOTS}-shot": {"shots": SHOTS},
    }
    for source in ("other-captures", "same-captures")[honest == ["capture"] :]:
        for name, how in borrowing.items():
            title = f"{honest[0]} held out, {name} from {source.replace('-', ' ')}"
            protocols[title] = {"split": Split(by=honest[0]), "source": source} | how | windows
    protocols["Leak-1"] = {"split": Split(by="leak-1")} | windows
    protocols["random windows"] = {"split": Split(by="random-windows")} | windows
    probe = {"model": PROBE, "input": None, "transform": None, "adversary": None}
    models: dict[str, dict[str, Any]] = {run.model: {}}
    models.setdefault(PROBE, probe)
    return [
        Point(point.shown | {"model": model, "protocol": name}, run.model_copy(update=how | change))
        for model, change in models.items()
        for name, how in protocols.items()
    ]


def findings(results: Sequence[Result]) -> list[str]:
    """Where a score for new captures does not survive a new group, and what each leak adds."""
    groups, leaks = [], []
    for captures in (r for r in results if _protocol(r) == "capture held out"):
        shown, task = captures.protocol.point.shown, captures.protocol.data.task
        usual, chance = captures.scores.accuracy, captures.scores.chance
        opening = f"Model {shown['model']} names the {task} in {usual:.0%} of new captures, but"
        for other in results:
            name, by, score = _protocol(other), other.protocol.split.by, other.scores.accuracy
            if other.protocol.point.shown != shown | {"protocol": name}:
                continue
            if name == f"{by} held out" and usual - score > MIN_DROP:
                share = min((usual - score) / max(usual - chance, 1e-9), 1)
                verdict = "That is" if share > 0.7 else f"{share:.0%} of its lead over chance is"
                groups.append(
                    f"{opening} {score:.0%} for a new {by} (chance {chance:.0%}). "
                    f"{verdict} a {by} fingerprint."
                )
            elif by in LEAKY and score - usual > MIN_DROP:
                leaks.append(f"{opening} {name} would claim {score:.0%}. That is leakage.")
    return groups + leaks


def _protocol(result: Result) -> str:
    return result.protocol.point.shown.get("protocol", "")
