"""The `activities` section of a rig, and what an activity's name says when the rig is silent."""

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
    """Go by the words of a name: `sit_left` is sitting, and `wave` and `sit_down` are gestures."""
    words = set(name.lower().split("_"))
    kinds = [kind for kind, known in _KIND_WORDS.items() if known & words]
    is_change_of_posture = kinds in (["sit"], ["stand"]) and words & {"up", "down"}
    return Activity(kind=kinds[0] if len(kinds) == 1 and not is_change_of_posture else "gesture")
