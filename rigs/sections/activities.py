"""The `activities` section of a rig, and the kinds that names outside it imply."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from rigs.document import StrictModel
from rigs.sections.nodes import Point

ActivityKind = Literal["empty", "sit", "stand", "walk", "gesture"]

_KIND_WORDS: dict[ActivityKind, set[str]] = {
    "empty": {"empty", "nobody"},
    "sit": {"sit", "sitting", "seated"},
    "stand": {"stand", "standing", "still"},
    "walk": {"walk", "walking", "run", "running"},
}


class Activity(StrictModel):
    """What a participant does in a trial that is not a path."""

    kind: Annotated[ActivityKind, BeforeValidator(lambda kind: str(kind).lower())]
    """`walk` must show motion and `empty` must show none. The others are not checked for it."""
    position: Point | None = None
    """The marked spot."""


def activity_named(name: str) -> Activity:
    """Infer an activity from its name: `sit_left` is sitting, and `sit_down` is a gesture."""
    words = set(name.lower().split("_"))
    kinds = [kind for kind, known in _KIND_WORDS.items() if known & words]
    changes_posture = kinds in (["sit"], ["stand"]) and not words.isdisjoint({"up", "down"})
    if len(kinds) != 1 or changes_posture:
        return Activity(kind="gesture")
    return Activity(kind=kinds[0])
