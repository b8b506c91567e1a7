"""What `process --compare` and `--arrays` name. Nothing heavy is imported to refuse a mistake."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from rigs import XgaitError, suggest
from rigs.modalities import PROFILES
from xgait_proc.method import METHODS

OURS = "xgait"
ARRAY_KINDS = ("npz", "mat")


@dataclass(frozen=True)
class Rival:
    """A tracker to score beside ours."""

    name: str
    folder: Path | None = None
    """Where its tracks are. Without one, `name` is one of our methods."""


def parse_rivals(texts: Iterable[str], out: Path) -> tuple[Rival, ...]:
    """Read each `NAME=FOLDER`, or the name of a method."""
    rivals: dict[str, Rival] = {}
    for text in texts:
        name, equals, place = (part.strip() for part in text.partition("="))
        if not equals and name.lower() in METHODS:
            rival = Rival(name.lower())
        elif name and place:
            rival = Rival(name, _checked_folder(Path(place).expanduser(), out))
        else:
            raise XgaitError(
                f"--compare '{text}' is neither NAME=FOLDER, as in mine=tracks, nor one of the "
                f"methods {', '.join(METHODS)}."
            )
        if rival.name in (*rivals, OURS, *PROFILES, "fused", "pinned"):
            raise XgaitError(f"The name '{name}' is taken in the results. Give --compare another.")
        rivals[rival.name] = rival
    return tuple(rivals.values())


def parse_array_kinds(text: str) -> tuple[str, ...]:
    kinds = tuple(dict.fromkeys(text.lower().replace(",", " ").split()))
    for kind in kinds:
        if kind not in ARRAY_KINDS:
            raise XgaitError(f"--arrays has no format '{kind}'. {suggest(kind, ARRAY_KINDS)}")
    return kinds


def _checked_folder(folder: Path, out: Path) -> Path:
    if not folder.is_dir():
        raise XgaitError(f"{folder} is not a folder. Give --compare a folder of <trial>.csv files.")
    if folder.resolve() in (out.resolve(), out.resolve() / "tracks"):
        raise XgaitError(f"{folder} is where this run writes its own tracks. Give --out another.")
    return folder.absolute()
