"""How far a capture lies from every class that a model knows, which lets it answer "unknown"."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.data.samples import Samples
from xgait_proc.learning.evaluation.metrics import pool_windows
from xgait_proc.learning.models.base import CHUNK, Classifier

ACCEPTED_SHARE = 0.95
"""Of validation captures, how many fall within the limit."""
FULL_WALK_M = 5.0
"""A shorter walk has too few steady steps, and strays further from its walker's usual gait."""
MAX_SAMPLES = 20_000
MAX_WIDTH = 1024


@dataclass(frozen=True, eq=False)
class Clusters:
    """Where each class's captures lie in a model's embedding."""

    centres: np.ndarray
    """(class, dimension)."""
    spread: np.ndarray
    """(dimension,): within classes."""

    @classmethod
    def fit(cls, model: Classifier, samples: Samples, classes: int) -> Self:
        samples = samples[:: len(samples) // MAX_SAMPLES + 1]
        points, targets = _embedded(model, samples), samples.targets
        members = np.eye(classes, dtype=np.float32)[targets]
        centres = members.T @ points / np.maximum(members.sum(0), 1)[:, None]
        variance = np.var(points - centres[targets], axis=0)
        return cls(centres, np.sqrt(variance + 0.1 * variance.mean() + 1e-12))

    def distances(
        self, model: Classifier, samples: Samples, captures: Sequence[CaptureEntry]
    ) -> np.ndarray:
        """(capture,): from the nearest class, in its spreads.

        :param captures: those that the samples' index counts.
        """
        numbers, points = pool_windows(samples.index[:, 0], _embedded(model, samples))
        squares = [np.mean(((points - centre) / self.spread) ** 2, 1) for centre in self.centres]
        trust = [_walk_share(captures[n]) if "gait" in samples.shapes else 1 for n in numbers]
        return np.sqrt(np.min(squares, axis=0)) * trust

    def limit(
        self, model: Classifier, validation: Samples, captures: Sequence[CaptureEntry]
    ) -> float | None:
        """The distance within which nearly all captures of known classes fall."""
        if not len(validation):
            return None
        distances = self.distances(model, validation, captures)
        return float(np.quantile(distances, ACCEPTED_SHARE, method="higher"))


def _walk_share(capture: CaptureEntry) -> float:
    path = capture.rig and capture.trial and capture.rig.paths.get(capture.trial.id.path or 0)
    return min(path.length / FULL_WALK_M, 1) if path else 1


@torch.no_grad()
def _embedded(model: Classifier, samples: Samples) -> np.ndarray:
    model.eval()
    points = (model(chunk.load(model.weights.device))[1] for chunk in samples.chunks(CHUNK))
    return torch.cat(
        [each[:, :: each.shape[1] // MAX_WIDTH + 1].cpu().clone() for each in points]
    ).numpy()
