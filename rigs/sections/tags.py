"""The `tags` section of a rig: the AprilTags that tie the camera's pictures to the room."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rigs.document import StrictModel
from rigs.sections.nodes import Point, Position

MAX_TAG_ID = 586
"""The last number in tag36h11. Decoding all 42,211 of tagCustom48h12 would take gigabytes."""

_SPELLINGS = {"36h11": "tag36h11", "custom48h12": "tagCustom48h12"}


def _as_list(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


def _spell_family(name: Any) -> Any:
    return _SPELLINGS.get(str(name).lower().removeprefix("tag"), name)


Family = Annotated[Literal["tag36h11", "tagCustom48h12"], BeforeValidator(_spell_family)]
Mount = Annotated[Literal["upright", "floor", "any"], BeforeValidator(lambda v: str(v).lower())]
TagId = Annotated[int, Field(ge=0, le=MAX_TAG_ID)]
Side = Annotated[float, Field(ge=0.02, le=2)]
Marked = Annotated[str, BeforeValidator(lambda name: str(name).lower())]


class Tag(StrictModel):
    """One printed tag. Give at most one of `position`, `near` and `marks`."""

    mount: Mount = "upright"
    """`upright` on a wall or stand with its top up, flat on the `floor`, or `any` way."""
    position: Position | None = None
    """Its centre, measured to 5 mm. Measured tags fix the room's frame and check the tag size."""
    near: Position | None = None
    """Roughly where its centre is. The survey finds the exact place."""
    marks: Annotated[
        tuple[Marked, ...], BeforeValidator(_as_list, json_schema_input_type=str | list[str])
    ] = ()
    """What the survey moves to this tag, such as `wifi/r1`, `acoustic/tx` or `paths/1/start`."""
    offset: tuple[float, float, float] = (0, 0, 0)
    """Metres from its centre to what it marks: [right, up, towards you] as you face the tag."""
    facing: Point | None = None
    """A point on the floor plan that an upright tag looks at, or a floor tag's top points to."""
    size: Side | None = None
    """Its side in metres, if that differs from the other tags'."""

    @model_validator(mode="after")
    def _check_place(self) -> Self:
        given = [key for key in ("position", "near", "marks") if getattr(self, key)]
        if len(given) > 1:
            raise ValueError(f"a tag is placed by one key, not by {' and '.join(given)}; keep one")
        if self.position and len(self.position) == 2 and self.mount != "floor":
            raise ValueError("give the height too, as position: [x, y, z], or write 'mount: floor'")
        return self


class TagSetup(StrictModel):
    """The tags in the room."""

    family: Family = "tag36h11"
    size: Side
    """Metres across the square that the printed sheet names."""
    placed: dict[TagId, Tag] = Field(min_length=1)
    """The tags, by the number printed on each sheet."""

    def side(self, number: int) -> float:
        """Return one tag's size in metres."""
        return self.placed[number].size or self.size
