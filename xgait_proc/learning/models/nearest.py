"""One nearest neighbour on each bin's mean and spread.

It ignores the order of time, so it cannot see how anyone moves. Whatever it scores comes from the
fingerprint that a room and a stance leave, which makes it the audit's probe.
"""

import numpy as np

from xgait_proc.learning.data.samples import Batch, Samples
from xgait_proc.learning.models.base import (
    CHUNK,
    Classifier,
    History,
    Outputs,
    State,
    TrainingOptions,
)
from xgait_proc.learning.models.scaling import Scaling, mean_and_spread

MAX_NEIGHBOURS = 30_000
DISTANCE_EXPONENT = 10.0
"""Until it is calibrated, a class's probability falls with this power of its distance."""
MIN_DISTANCE = 1e-6
ABSENT_CLASS_DISTANCE = 1e6


class Nearest(Classifier):
    _scaling: Scaling
    _neighbours: np.ndarray
    _targets: np.ndarray

    def __init__(self, classes: int) -> None:
        super().__init__([DISTANCE_EXPONENT])
        self._classes = classes

    def forward(self, batch: Batch) -> Outputs:
        # The other models predict without scikit-learn, which takes a second to import.
        from sklearn.metrics import euclidean_distances

        points = self._scaling.apply(_summarise(batch))
        distances = euclidean_distances(points, self._neighbours)
        nearest = np.full((len(points), self._classes), ABSENT_CLASS_DISTANCE)
        for target in np.unique(self._targets):
            nearest[:, target] = distances[:, self._targets == target].min(1)
        return Outputs(-np.log(nearest + MIN_DISTANCE)[:, None], points)

    def fit(self, train: Samples, validation: Samples, options: TrainingOptions) -> History:
        self._store(train)
        self.calibrate(validation)
        return History()

    def refit(self, train: Samples, validation: Samples, options: TrainingOptions) -> None:
        self._store(train + validation.known())

    def adapt(
        self, new: Samples, earlier: Samples, options: TrainingOptions, *, head_only: bool
    ) -> None:
        self._store(earlier + new)

    def state(self) -> dict[str, np.ndarray]:
        return super().state() | {
            "mean": self._scaling.mean,
            "spread": self._scaling.spread,
            "memories": self._neighbours,
            "targets": self._targets,
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self._scaling = Scaling(state["mean"], state["spread"])
        self._neighbours = state["memories"]
        self._targets = state["targets"]

    def is_plausible(self) -> bool:
        """Return whether no neighbour is blank, and they are of several classes."""
        return bool(
            super().is_plausible()
            and self._scaling.is_plausible()
            and np.isfinite(self._neighbours).all()
            and self._neighbours.any(1).all()
            and len(np.unique(self._targets)) > 1
        )

    def _store(self, samples: Samples) -> None:
        samples = samples.thinned(MAX_NEIGHBOURS)
        values = np.concatenate([_summarise(chunk.load()) for chunk in samples.chunks(CHUNK)])
        self._scaling = Scaling.fit(values)
        self._neighbours = self._scaling.apply(values)
        self._targets = samples.targets


def _summarise(batch: Batch) -> np.ndarray:
    """Return each bin's mean and spread over time, as (sample, value)."""
    columns = []
    for images in batch.values():
        columns += [each.reshape(len(images), -1) for each in mean_and_spread(images, axis=2)]
    return np.concatenate(columns, 1)
