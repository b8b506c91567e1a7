"""A user's scikit-learn classifier behind the `Classifier` interface."""

import math
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_clusterer, is_regressor

from xgait_proc.learning.data.samples import Batch, Samples, Shapes
from xgait_proc.learning.data.stacking import check_fits_in_memory, stack, stacked_shape
from xgait_proc.learning.models.base import (
    CHUNK,
    History,
    Outputs,
    OwnClassifier,
    State,
    TrainingOptions,
)
from xgait_proc.learning.models.own.estimator_files import decode_estimator, encode_estimator
from xgait_proc.learning.models.own.reference import OwnModelError, explaining
from xgait_proc.learning.models.scaling import Scaling

PROBABILITY_FLOOR = 1e-3
"""It is added to each probability, so that calibration can soften an answer of exactly 0 or 1."""
ABSENT_CLASS_SCORE = -1e4
PROBE_ROWS = 4


class EstimatorClassifier(OwnClassifier):
    """Gives an estimator one row for each sample, with gaps filled by the training mean.

    :param template: the unfitted estimator, or None if a saved one is about to be restored.
    """

    _fitted: Any
    _scaling: Scaling
    _learnt: np.ndarray
    """The classes that it was fitted on. The estimator knows them by their position here."""
    _probe_rows: np.ndarray

    def __init__(self, name: str, template: Any, shapes: Shapes, classes: int) -> None:
        super().__init__([1.0])
        if isinstance(template, BaseEstimator) and (
            is_regressor(template) or is_clusterer(template)
        ):
            raise OwnModelError(
                f"{name} gives a {type(template).__name__}, which is not a classifier. xgait "
                "scores models that name a class."
            )
        self._name = name
        self._template = template
        self._width = math.prod(stacked_shape(shapes))
        self._classes = classes

    def forward(self, batch: Batch) -> Outputs:
        rows = _rows(batch)
        scores = np.full((len(rows), 1, self._classes), ABSENT_CLASS_SCORE)
        scores[:, 0, self._learnt] = self._class_scores(self._filled(rows))
        return Outputs(scores, self._scaling.apply(rows))

    def fit(self, train: Samples, validation: Samples, options: TrainingOptions) -> History:
        self._fit(train, options.seed)
        self.calibrate(validation)
        return History()

    def refit(self, train: Samples, validation: Samples, options: TrainingOptions) -> None:
        if len(validation.known()):
            self._fit(train + validation.known(), options.seed)

    def adapt(
        self, new: Samples, earlier: Samples, options: TrainingOptions, *, head_only: bool
    ) -> None:
        self._fit(earlier + new, options.seed)

    def probe(self) -> np.ndarray:
        return self._class_scores(self._probe_rows.copy())

    def state(self) -> dict[str, np.ndarray]:
        content = encode_estimator(self._name, self._fitted, self._template)
        return super().state() | {
            "estimator": np.frombuffer(content, np.uint8),
            "mean": self._scaling.mean,
            "spread": self._scaling.spread,
            "learnt": self._learnt,
            "probe_rows": self._probe_rows,
        }

    def restore(self, state: State) -> None:
        super().restore(state)
        self._fitted = decode_estimator(self._name, state["estimator"].tobytes(), self._template)
        if self._template is None:
            self._template = clone(self._fitted, safe=False)
        self._scaling = Scaling(state["mean"], state["spread"])
        self._learnt = state["learnt"]
        self._probe_rows = state["probe_rows"]

    def _fit(self, samples: Samples, seed: int) -> None:
        check_fits_in_memory(len(samples) * self._width)
        rows = np.concatenate([_rows(chunk.load()) for chunk in samples.chunks(CHUNK)])
        self._scaling = Scaling.fit(rows)
        rows = self._filled(rows)
        self._probe_rows = rows[:PROBE_ROWS].copy()
        self._learnt, targets = np.unique(samples.targets, return_inverse=True)
        given = f"It was given {len(rows)} rows of {self._width} values."
        with explaining(f"Fitting {self._name} failed", given):
            self._fitted = _seeded(clone(self._template, safe=False), seed)
            self._fitted.fit(rows, targets)

    def _filled(self, rows: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(rows), self._scaling.mean, rows)

    def _class_scores(self, rows: np.ndarray) -> np.ndarray:
        """Return log-probabilities up to a constant, from the best answer that it can give."""
        estimator = self._fitted
        count = len(self._learnt)
        with explaining(f"{self._name} failed to predict"), np.errstate(invalid="ignore"):
            if hasattr(estimator, "predict_proba"):
                scores = np.log(np.asarray(estimator.predict_proba(rows)) + PROBABILITY_FLOOR)
            elif hasattr(estimator, "decision_function") and not _scores_pairs(estimator):
                scores = np.asarray(estimator.decision_function(rows), float)
                if scores.ndim == 1:
                    scores = np.column_stack([np.zeros(len(scores)), scores])
            else:
                named = np.asarray(estimator.predict(rows)).reshape(-1, 1) == np.arange(count)
                if not named.any(1).all():
                    raise OwnModelError(
                        f"{self._name} predicts values that it was not fitted on. Return one of "
                        f"the numbers in y, from 0 to {count - 1}, for each row."
                    )
                scores = np.log(named + PROBABILITY_FLOOR)
        if scores.shape != (len(rows), count):
            raise OwnModelError(
                f"{self._name} answered {len(rows)} rows and {count} classes with an array of "
                f"shape {scores.shape}. Return a row for each row, and a column for each class."
            )
        if not np.isfinite(scores).all():
            raise OwnModelError(
                f"{self._name} gives scores that are NaN, infinite or negative probabilities. "
                "Look for a division by zero, or put a StandardScaler before it."
            )
        return scores


def _rows(batch: Batch) -> np.ndarray:
    stacked = stack(batch)
    return stacked.reshape(len(stacked), -1)


def _settings(estimator: Any) -> dict[str, Any]:
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def _seeded(estimator: Any, seed: int) -> Any:
    """Give the run's seed to every step whose `random_state` the user left open."""
    np.random.seed(seed)  # noqa: NPY002 (the user's code may draw from the global generator)
    for name, value in _settings(estimator).items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: seed})
    return estimator


def _scores_pairs(estimator: Any) -> bool:
    """Tell whether its decision function has a column for each pair of classes."""
    settings = _settings(estimator).items()
    return any(name.endswith("decision_function_shape") and v == "ovo" for name, v in settings)
