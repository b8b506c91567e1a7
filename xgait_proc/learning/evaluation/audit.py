"""`--split audit`: the leaky protocols beside the honest ones, on the same data."""

from collections.abc import Sequence
from typing import Any

from xgait_proc.learning.data.dataset import Dataset
from xgait_proc.learning.data.splits import supported_splits
from xgait_proc.learning.evaluation.experiment import LEAKY, Point, Split
from xgait_proc.learning.evaluation.protocol import Result
from xgait_proc.learning.models.names import NEAREST

WINDOWS = 6
SHARE = 0.1
SHOTS = 5
MIN_DROP = 0.15
"""A protocol whose accuracy differs by this much from holding out a capture gets a finding."""
WHOLE_LEAD_SHARE = 0.7
"""A score that loses this share of its lead over chance is called a fingerprint outright."""


def audit_points(point: Point, data: Dataset) -> list[Point]:
    """Return each protocol, strictest first, for the run's model and the fingerprint probe."""
    run = point.run
    honest = supported_splits(data.pool, data.task)
    windows = {"windows": run.windows if run.windows > 1 else WINDOWS}
    protocols: dict[str, dict[str, Any]] = {
        f"{name} held out": {"split": Split(by=name)} for name in honest
    }
    borrowing: dict[str, dict[str, Any]] = {
        f"{SHARE:.0%} mixed in": {"share": SHARE, "adapt": "mix"},
        f"{SHOTS}-shot": {"shots": SHOTS},
    }
    sources = ["other-captures", "same-captures"]
    if honest == ["capture"]:  # No group is held out, so there is none to take others from.
        sources = ["same-captures"]
    for source in sources:
        for name, how in borrowing.items():
            title = f"{honest[0]} held out, {name} from {source.replace('-', ' ')}"
            protocols[title] = {"split": Split(by=honest[0]), "source": source} | how | windows
    protocols["Leak-1"] = {"split": Split(by="leak-1")} | windows
    protocols["random windows"] = {"split": Split(by="random-windows")} | windows
    probe = {"model": NEAREST, "input": None, "transform": None, "adversary": None}
    shown = dict(point.shown)
    model_title = shown.pop("run", run.model)
    models: dict[str, dict[str, Any]] = {model_title: {}}
    if run.model != NEAREST:
        models[NEAREST] = probe
    return [
        Point(shown | {"model": model, "protocol": name}, run.model_copy(update=how | change))
        for model, change in models.items()
        for name, how in protocols.items()
    ]


def findings(results: Sequence[Result]) -> list[str]:
    """Say where a score for new captures fails on a new group, and what each leak adds."""
    groups = []
    leaks = []
    for captures in (r for r in results if _protocol(r) and _held_out(r) == "capture"):
        shown = captures.protocol.point.shown
        task = captures.protocol.data.task
        usual = captures.scores.accuracy
        chance = captures.scores.chance
        opening = f"Model {shown['model']} names the {task} in {usual:.0%} of new captures, but"
        for other in results:
            name = _protocol(other)
            by = other.protocol.split.by
            score = other.scores.accuracy
            if other.protocol.point.shown != shown | {"protocol": name}:
                continue
            if _held_out(other) and usual - score > MIN_DROP:
                share = min((usual - score) / max(usual - chance, 1e-9), 1)
                verdict = f"{share:.0%} of its lead over chance is"
                if share > WHOLE_LEAD_SHARE:
                    verdict = "That is"
                groups.append(
                    f"{opening} {score:.0%} for a new {by} (chance {chance:.0%}). "
                    f"{verdict} a {by} fingerprint."
                )
            elif by in LEAKY and score - usual > MIN_DROP:
                leaks.append(f"{opening} {name} would claim {score:.0%}. That is leakage.")
    return groups + leaks


def _held_out(result: Result) -> str | None:
    """Return what a protocol holds out, unless it leaks or adapts on a part of it."""
    run = result.protocol.point.run
    by = result.protocol.split.by
    return None if by in LEAKY or run.share or run.shots else by


def _protocol(result: Result) -> str:
    return result.protocol.point.shown.get("protocol", "")
