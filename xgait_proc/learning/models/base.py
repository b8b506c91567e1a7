"""The interface of every model, so that `evaluate`, `train` and `predict` are written once.

It is stated in NumPy arrays and assumes no library. A model from another library joins through a
subclass that wraps it, as `networks.classifier` wraps a torch module.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from xgait_proc.learning.data.samples import Batch, Samples

CHUNK = 64
"""How many samples are in memory at once while a model scores them."""
WEIGHT_PRIOR_NATS = 3.0
"""What calibration pays for changing a member's weight by 1. It was chosen by hand."""
LOG_SCALE_PRIOR_SD = 2.0
MAX_LOG_SCALE = 4.0

State = Mapping[str, np.ndarray]
"""Everything that a model has learnt, by name."""


def ignore_progress(share: float) -> None:
    """Do nothing. This is a function because a lambda cannot be sent to a worker."""


@dataclass(frozen=True)
class TrainingOptions:
    """The settings of one fit."""

    seed: int = 0
    validation_like_test: bool = False
    """Whether validation differs from training in the way that the test does."""
    epochs: int | None = None
    minutes: float | None = None
    checkpoint: Path | None = None
    progress: Callable[[float], None] = ignore_progress


@dataclass(frozen=True)
class History:
    """How a fit went. A model without epochs leaves them None."""

    converged: bool = True
    """Whether there is evidence that more training would not help."""
    epochs: int | None = None
    best_epoch: int | None = None


class Outputs(NamedTuple):
    scores: np.ndarray
    """Log-probabilities up to a constant, as (sample, member, class)."""
    embedding: np.ndarray
    """Points (sample, dimension) among which each class forms a cluster."""


class Classifier(ABC):
    """A model of one or more members, whose scores are weighted and added."""

    scores_against_strangers = False
    """Whether the scores are log-likelihood ratios of each class against any other."""

    def __init__(self, member_weights: list[float]) -> None:
        self.member_weights = np.array(member_weights, np.float32)

    @abstractmethod
    def forward(self, batch: Batch) -> Outputs:
        """Score one batch."""

    @abstractmethod
    def fit(self, train: Samples, validation: Samples, options: TrainingOptions) -> History:
        """Fit on `train`, and make every choice on `validation`, which may be empty."""

    @abstractmethod
    def refit(self, train: Samples, validation: Samples, options: TrainingOptions) -> None:
        """Learn from the validation samples too, if that is possible without new choices."""

    @abstractmethod
    def adapt(
        self, new: Samples, earlier: Samples, options: TrainingOptions, *, head_only: bool
    ) -> None:
        """Learn from a few samples of a new person or room, without forgetting `earlier`."""

    def state(self) -> dict[str, np.ndarray]:
        """Return the arrays from which `restore` rebuilds the model. Subclasses add their own."""
        return {"weights": self.member_weights}

    def restore(self, state: State) -> None:
        """Take on a saved state.

        :raises KeyError, ValueError: if the state is not that of such a model.
        """
        if state["weights"].shape != self.member_weights.shape:
            raise ValueError("the state has another number of members")
        self.member_weights = state["weights"]

    def is_plausible(self) -> bool:
        """Return whether training could have given this state, for models without a checksum."""
        return bool(np.all(np.isfinite(self.member_weights) & (self.member_weights >= 0)))

    @property
    def parameter_count(self) -> int:
        """The number of parameters that gradient descent sets."""
        return 0

    def outputs(self, samples: Samples) -> Iterator[Outputs]:
        """Yield the outputs for each chunk of the samples."""
        for chunk in samples.chunks(CHUNK):
            yield self.forward(chunk.load())

    def scores(self, samples: Samples) -> np.ndarray:
        """Return the scores as (sample, member, class)."""
        return np.concatenate([each.scores for each in self.outputs(samples)], dtype=float)

    def probabilities(self, samples: Samples) -> np.ndarray:
        """Return the probabilities as (sample, class)."""
        return special.softmax(self.member_weights @ self.scores(samples), axis=1)

    def calibrate(self, validation: Samples, *, reweigh_members: bool = False) -> None:
        """Scale the scores so that confidence matches accuracy on the validation captures.

        :param reweigh_members: also let each member's weight change on its own.
        """
        known = validation.known()
        if not len(known):
            return
        scores = self.scores(known)
        prior = self.member_weights.astype(float)
        # The windows of one capture are nearly one observation.
        _, capture, sizes = np.unique(known.index[:, 0], return_inverse=True, return_counts=True)
        sample_weights = 1 / sizes[capture]

        def weights(parameters: np.ndarray) -> np.ndarray:
            scale = np.exp(parameters[0])
            if reweigh_members:
                return scale * np.maximum(prior + parameters[1:], 0)
            return scale * prior

        def cost(parameters: np.ndarray) -> float:
            logs = special.log_softmax(weights(parameters) @ scores, axis=1)
            log_likelihood = logs[np.arange(len(known)), known.targets] @ sample_weights
            penalty = (parameters[0] / LOG_SCALE_PRIOR_SD) ** 2 + parameters[1:] @ parameters[1:]
            return WEIGHT_PRIOR_NATS * penalty - log_likelihood

        bounds = [(-MAX_LOG_SCALE, MAX_LOG_SCALE), *((-weight, None) for weight in prior)]
        best = optimize.minimize(cost, np.zeros(1 + len(prior)), bounds=bounds)
        self.member_weights = weights(best.x).astype(np.float32)


class OwnClassifier(Classifier):
    """A model whose code is the user's, and so may change after its state has been saved."""

    @abstractmethod
    def probe(self) -> np.ndarray:
        """Return its outputs for a fixed input, which show whether it still computes the same."""
