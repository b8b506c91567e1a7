"""`xgait predict`: who or what is in new captures."""

import logging
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import special

from rigs import XgaitError
from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.data.features import Progress, RunContext, extract, quiet
from xgait_proc.learning.data.samples import UNKNOWN_CLASS, Samples, pool_windows, windows_of
from xgait_proc.learning.model_files import SavedModel
from xgait_proc.learning.open_set import MIN_CONFIDENCE, PERSON_TASK

log = logging.getLogger(__name__)

UNKNOWN = "unknown"
MIN_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Prediction:
    capture: str
    answer: str
    """A class, or `unknown`."""
    likeliest: str | None = None
    confidence: float | None = None
    """The probability of `likeliest`, given that it is of a class that the model knows."""
    note: str = ""
    probabilities: dict[str, float] = field(default_factory=dict)


def predict(
    saved: SavedModel,
    captures: Sequence[CaptureEntry],
    *,
    min_confidence: float = MIN_CONFIDENCE,
    closed_set: bool = False,
    same_person: bool = False,
    jobs: int | None = None,
    progress: Progress = quiet,
) -> list[Prediction]:
    """Name the class of each capture. Its labels and its file names play no part.

    :param closed_set: every capture is of a known class, so always name the likeliest.
    :param same_person: all captures are of one class, so pool them and give each that answer.
    """
    card = saved.card
    if card.task == PERSON_TASK and card.limit_from == "validation" and not closed_set:
        log.warning(
            "This model is from release 0.1.0, whose limit gives most strangers a name. "
            "Train it again to keep them out."
        )
    with tempfile.TemporaryDirectory(prefix="xgait-") as scratch:
        stored = extract(captures, card.input, RunContext(Path(scratch), jobs, progress=progress))
        notes = ["; ".join(each.problems.values()) for each in stored]
        if not (usable := [number for number, each in enumerate(stored) if each.shapes]):
            raise XgaitError(f"No capture is usable. The first, {captures[0].name}: {notes[0]}")
        card.check_layout(stored[usable[0]])
        counts = np.array([each.windows for each in stored])
        index = windows_of(np.array(usable), counts)
        samples = Samples(
            [each.file for each in stored], card.shapes, index, np.full(len(index), UNKNOWN_CLASS)
        )
        _, pooled = pool_windows(index[:, 0], saved.model.probabilities(samples))
        # A limit from held-out people was set without allowing for a walk's length.
        walks = captures if card.limit_from == "validation" else ()
        distances = saved.clusters.distances(saved.model, samples, walks)
    if same_person:
        # Walks of one visit are far from independent, so they count as the root of their number.
        evidence = np.log(pooled + MIN_PROBABILITY).sum(0) / np.sqrt(len(pooled))
        pooled[:] = special.softmax(evidence)
        distances[:] = distances.mean(0)
    found = [
        Prediction(c.name, UNKNOWN, note=note) for c, note in zip(captures, notes, strict=True)
    ]
    for number, probabilities, distance in zip(usable, pooled, distances.min(1), strict=True):
        likeliest = card.classes[probabilities.argmax()]
        confidence = float(probabilities.max())
        doubt = ""
        if card.limit is not None and distance > card.limit:
            doubt = f"not clearly like any {card.task} it knows"
        elif confidence < min_confidence:
            doubt = "too close to call"
        found[number] = Prediction(
            captures[number].name,
            UNKNOWN if doubt and not closed_set else likeliest,
            likeliest,
            confidence,
            "; ".join(filter(None, [doubt, notes[number]])),
            dict(zip(card.classes, probabilities.tolist(), strict=True)),
        )
    return found
