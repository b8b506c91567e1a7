"""Telling which modality a file belongs to. Sessions, `labels.csv` and `inspect` all ask here."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rigs import XgaitError, suggest
from sessions.formats import cards, sigmf, wav
from sessions.formats.card import HEAD_BYTES


@dataclass(frozen=True)
class RecordingFormat:
    """How one modality's recordings are stored."""

    modality: str
    suffixes: tuple[str, ...]
    """A file with one of these endings belongs to the modality even if it is empty or damaged.
    Several endings are the parts of one recording, which is named by the first."""
    describe: Callable[[Path], dict[str, Any]]
    recognises: Callable[[bytes], object] = lambda head: False
    """Tells a file with any other ending by its first bytes."""


FORMATS = (
    RecordingFormat("wifi", (".dat",), cards.describe_csi, cards.recognised_card),
    RecordingFormat("acoustic", (".wav",), wav.describe_wav, wav.has_audio_header),
    RecordingFormat("fr3", (sigmf.META, sigmf.DATA), sigmf.describe_fr3),
)
SUFFIXES = {suffix: stored for stored in FORMATS for suffix in stored.suffixes}


def format_of(file: Path) -> RecordingFormat | None:
    """Return a recording's format, from its ending or else its bytes."""
    if named := SUFFIXES.get(file.suffix.lower()):
        return named
    if not os.path.isfile(file):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        return None
    try:
        with file.open("rb") as stream:
            head = stream.read(HEAD_BYTES)
    except PermissionError:
        return None
    return next((stored for stored in FORMATS if stored.recognises(head)), None)


def modality_of(file: Path) -> str | None:
    """Return the name of a recording's modality, or None for any other file."""
    stored = format_of(file)
    return stored.modality if stored else None


def is_audio(file: Path, raw: wav.RawLayout | None) -> bool:
    """Tell whether to read a file as sound, given what the user said of raw samples."""
    stored = format_of(file)
    if stored and stored.describe is wav.describe_wav:
        return True
    if not raw:
        return not stored and file.suffix.lower() in wav.RAW_SUFFIXES
    with file.open("rb") as stream:
        return not stored or (
            len(stored.suffixes) == 1 and not stored.recognises(stream.read(HEAD_BYTES))
        )


def check_is_file(file: Path) -> None:
    if not file.is_file():
        fault = "not a plain file" if file.exists() else "no such file"
        raise XgaitError(f"{file}: {fault}. Give one recording, such as a .dat or a .wav.")


def unknown_kind(file: Path, other_suffixes: Iterable[str] = ()) -> XgaitError:
    endings = suggest(file.suffix, [*SUFFIXES, *other_suffixes])
    return XgaitError(
        f"{file}: cannot tell its kind from '{file.suffix}' or from its bytes. {endings} "
        f"Is it raw audio? {wav.ASK_FOR_LAYOUT}"
    )


def recording_parts(file: Path) -> list[Path]:
    """Return all the files of the recording that this one belongs to."""
    stored = SUFFIXES.get(file.suffix.lower())
    if not stored or len(stored.suffixes) == 1:
        return [file]
    return [file.with_suffix(suffix) for suffix in stored.suffixes]
