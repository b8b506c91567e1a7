"""What every model does, so that protocols, `train` and `predict` are written once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy import optimize, special
from torch import nn

from xgait_proc.learning.data.samples import Batch, Samples

CHUNK = 64
PRIOR_STRENGTH = 3.0
"""How firmly members keep their usual weights, in nats for a change of their own size."""


def unwatched(share: float) -> None:
    """Progress that nobody follows. A lambda could not be sent to a worker."""


@dataclass(frozen=True)
class Training:
    """The circumstances of one fit."""

    seed: int = 0
    like_test: bool = False
    """Validation is as foreign to training as the test is."""
    epochs: int | None = None
    minutes: float | None = None
    checkpoint: Path | None = None
    progress: Callable[[float], None] = unwatched


@dataclass(frozen=True)
class History:
    """How a fit went. A model without epochs leaves them None."""

    converged: bool = True
    """False if time ran out, or validation was still improving in the last epoch."""
    epochs: int | None = None
    best_epoch: int | None = None


class Classifier(nn.Module):
    """One or more members whose scores are weighted and added."""

    weights: torch.Tensor

    def __init__(self, weights: list[float]) -> None:
        super().__init__()
        self.register_buffer("weights", torch.tensor(weights))

    def forward(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """Scores (sample, member, class), and an embedding in which a class is a cluster."""
        raise NotImplementedError

    def learn(self, train: Samples, validation: Samples, training: Training) -> History:
        """Fit on `train`. Every choice is made on `validation`, which may be empty."""
        raise NotImplementedError

    def absorb(self, train: Samples, validation: Samples, training: Training) -> None:
        """Learn from the validation samples too, if that is possible without new choices."""

    def adapt(self, new: Samples, earlier: Samples, training: Training, *, head: bool) -> None:
        """Take in a few samples of a new person or place."""
        raise NotImplementedError

    def restore(self, state: Mapping[str, torch.Tensor]) -> None:
        """Load saved tensors. Buffers take their size from the data that they were fitted on."""
        for name, _ in list(self.named_buffers()):
            owner, _, attribute = name.rpartition(".")
            setattr(self.get_submodule(owner), attribute, state[name].to(self.weights.device))
        self.load_state_dict(state)

    def snapshot(self) -> dict[str, torch.Tensor]:
        return {k: v.detach().cpu().clone().contiguous() for k, v in self.state_dict().items()}

    @torch.no_grad()
    def scores(self, samples: Samples) -> np.ndarray:
        """(sample, member, class)."""
        self.eval()
        found = [self(chunk.load(self.weights.device))[0].cpu() for chunk in samples.chunks(CHUNK)]
        return torch.cat(found).double().numpy()

    def probabilities(self, samples: Samples) -> np.ndarray:
        return special.softmax(self.weights.cpu().numpy() @ self.scores(samples), axis=1)

    def calibrate(self, validation: Samples, *, reweigh: bool = False) -> None:
        """Scale the scores so that confidence matches accuracy on validation captures.

        :param reweigh: also let each member's weight move on its own.
        """
        if not len(known := validation.known()):
            return
        scores, prior = self.scores(known), self.weights.cpu().numpy().astype(float)
        # The windows of one capture are nearly one observation.
        _, capture, sizes = np.unique(known.index[:, 0], return_inverse=True, return_counts=True)
        importance = 1 / sizes[capture]

        def weights(moves: np.ndarray) -> np.ndarray:
            return np.maximum(prior + reweigh * moves[1:], 0) * np.exp(moves[0])

        def cost(moves: np.ndarray) -> float:
            logs = special.log_softmax(weights(moves) @ scores, axis=1)
            surprise = -logs[np.arange(len(known)), known.targets] @ importance
            return surprise + PRIOR_STRENGTH * (moves[0] ** 2 / 4 + moves[1:] @ moves[1:])

        bounds = [(-4, 4), *((-weight, None) for weight in prior)]
        best = optimize.minimize(cost, np.zeros(1 + len(prior)), bounds=bounds)
        self.weights.copy_(torch.from_numpy(weights(best.x)))
