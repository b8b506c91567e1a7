"""What the documented functions accept in place of their usual arguments."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from rigs import XgaitError
from sessions.nearby import trials_near
from sessions.session import Session, Trial
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.links import LinkChoice


def as_trial(given: object) -> Trial:
    """Return a trial, which a path may name as `SESSION/TRIAL` or by one of its files."""
    if isinstance(given, Trial):
        return given
    if isinstance(given, Session):
        first = next(iter(given.trials), "user1-1-1")
        raise XgaitError(
            f"Analysis takes one trial, and {given.folder} is a session. Index it, as in "
            f"session['{first}'], or loop over it."
        )
    if isinstance(given, str | PathLike):
        return _trial_named_by(Path(given))
    raise XgaitError(
        "Analysis takes a trial, as in open_session('study')['user1-1-1'], and was given a "
        f"{type(given).__name__}."
    )


def as_spectra(given: Any) -> list[LinkSpectrum]:
    """Return spectra that are given as a list, or by name as `Analysis.spectra` has them."""
    values = given.values() if isinstance(given, Mapping) else given
    spectra = list(values) if isinstance(values, Iterable) else [values]
    if not all(isinstance(each, LinkSpectrum) for each in spectra):
        raise XgaitError("The spectra must be LinkSpectrum objects, as in Analysis(trial).spectra.")
    if len(spectra) < 2:
        raise XgaitError(f"Motion across a floor takes 2 links' spectra, not {len(spectra)}.")
    return spectra


def as_point(given: Any, meaning: str = "start") -> tuple[float, float]:
    """Return (x, y). A height after them is dropped."""
    try:
        values = np.asarray(given, float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape not in ((2,), (3,)) or not np.isfinite(values).all():
        raise XgaitError(f"The {meaning} must be (x, y) in metres, not {given!r:.60}.")
    return float(values[0]), float(values[1])


def as_links(given: Any) -> LinkChoice:
    """Return the first argument of `Analysis.score`, if it names links."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise XgaitError("To score a track of your own, give both: score(times, positions).")
    return given if isinstance(given, str) else names


def _trial_named_by(path: Path) -> Trial:
    from xgait_proc.viewing.subject import trial_at  # Only a path needs it.

    trial = next(iter(trials_near(path)), None) if path.is_file() else trial_at(path)
    if trial:
        return trial
    if not path.exists():
        raise XgaitError(
            f"{path} is neither a file nor a trial. Name a trial with its session, as in "
            "Analysis('study/user1-1-1')."
        )
    raise XgaitError(
        f"{path} is in no session, and Analysis needs a trial of one. Read it with read_csi or "
        "read_wav, draw it with 'xgait show', or make a session with 'xgait import'."
    )
