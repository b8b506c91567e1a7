"""The readers that the documented API passes on from the packages below."""

from collections.abc import Callable
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from rigs import XgaitError
from sessions.formats import cards, sigmf, wav
from sessions.formats.card import Card
from sessions.formats.csi import CsiArray, Damage
from sessions.formats.recordings import check_is_file
from sessions.formats.wav import RawLayout
from sessions.session import open_session, open_study

__all__ = [
    "Card",
    "CsiArray",
    "Damage",
    "RawLayout",
    "XgaitError",
    "open_session",
    "open_study",
    "read_csi",
    "read_fr3",
    "read_wav",
]

_Recording = TypeVar("_Recording")


def _for_any_path(reader: Callable[..., _Recording]) -> Callable[..., _Recording]:
    """Let a reader take text for a path, and refuse whatever is not a file."""

    @wraps(reader)
    def read(file: str | PathLike[str], *arguments: Any, **options: Any) -> _Recording:
        if not isinstance(file, str | PathLike):
            raise XgaitError(
                f"{reader.__name__} takes the path of a file, such as trial.files['wifi/r1'], and "
                f"was given a {type(file).__name__}."
            )
        if reader is not sigmf.read_fr3:  # A pair of files may be named by its stem.
            check_is_file(Path(file))
        return reader(Path(file), *arguments, **options)

    return read


read_csi = _for_any_path(cards.read_csi)
read_fr3 = _for_any_path(sigmf.read_fr3)
read_wav = _for_any_path(wav.read_wav)
