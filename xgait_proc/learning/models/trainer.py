"""Gradient descent with early stopping, an optional adversary, and checkpoints to resume from."""

import json
import math
import time
from dataclasses import asdict, dataclass

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from scipy import special
from torch import nn
from torch.nn import functional

from sessions.storage.atomic import write_atomically
from xgait_proc.learning.data.samples import Samples
from xgait_proc.learning.models.base import Classifier, History, Training

LABEL_SMOOTHING = 0.1
CHECKPOINT_INTERVAL_S = 20.0
ADVERSARY_HASTE, ADVERSARY_WEIGHT = 10, 0.3
"""A slow adversary is beaten by swapping the domains over, which hides nothing."""


@dataclass(frozen=True)
class Recipe:
    """Adam under a cosine schedule. The defaults are the XGait paper's."""

    batch: int = 32
    decay: float = 5e-4
    rate: float = 1e-3
    epochs: int = 50
    patience: int = 20
    warm_up: int = 0


@dataclass
class _State:
    epoch: int = 0
    seconds: float = 0.0
    best_epoch: int = 0
    best_accuracy: float = -1.0
    best_loss: float = 0.0
    improved_epoch: int = 0
    """The last that raised the accuracy. One that only lowers the loss is kept but is no news."""


class Trainer:
    """:param trained: the part of the model that changes. The rest stays in evaluation mode."""

    def __init__(
        self, model: Classifier, trained: nn.Module, recipe: Recipe, training: Training
    ) -> None:
        self._model, self._trained, self._recipe, self._training = model, trained, recipe, training
        self._epochs = training.epochs or recipe.epochs
        self._limit_s = 60 * (training.minutes or math.inf)
        self._adversary = nn.Sequential()
        self._state, self._best = _State(), model.snapshot()
        self._optimiser = torch.optim.Adam(
            trained.parameters(), recipe.rate, weight_decay=recipe.decay, fused=True
        )

    def oppose(self, width: int, domains: int) -> None:
        """DANN (Ganin and Lempitsky, 2015): learn an embedding that hides the samples' domain."""
        self._adversary.extend([nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, domains)])
        self._adversary.to(self._model.weights.device)
        self._optimiser.add_param_group({"params": list(self._adversary.parameters())})

    def run(self, train: Samples, validation: Samples) -> History:
        """Leave the model as it was in its best validation epoch, or in the last without any."""
        self._resume()
        self._model.requires_grad_(False)
        self._trained.requires_grad_(True)
        state, saved = self._state, time.monotonic()
        while self._progress() < 1 and state.epoch - state.improved_epoch < self._recipe.patience:
            self._epoch(train)
            self._judge(validation)
            if time.monotonic() - saved > CHECKPOINT_INTERVAL_S:
                self._save()
                saved = time.monotonic()
        self._model.restore(self._best)
        if self._training.checkpoint:
            self._training.checkpoint.unlink(missing_ok=True)
        rising = len(validation) > 0 and state.improved_epoch == state.epoch
        return History(state.seconds < self._limit_s and not rising, state.epoch, state.best_epoch)

    def _progress(self, part_of_epoch: float = 0.0) -> float:
        """By epochs or by the clock, so that a run under a time limit still anneals."""
        state = self._state
        return max((state.epoch + part_of_epoch) / self._epochs, state.seconds / self._limit_s)

    def _epoch(self, train: Samples) -> None:
        state, recipe = self._state, self._recipe
        # Seeded by epoch, so that a resumed run goes on exactly as an unbroken one.
        rng = np.random.default_rng([self._training.seed, state.epoch])
        torch.manual_seed(int(rng.integers(2**62)))
        warmth = min(0.1 + 0.9 * state.epoch / recipe.warm_up, 1) if recipe.warm_up else 1
        rate = recipe.rate * warmth * (1 + math.cos(math.pi * self._progress())) / 2
        for group, haste in zip(self._optimiser.param_groups, (1, ADVERSARY_HASTE), strict=False):
            group["lr"] = haste * rate
        self._model.eval()
        self._trained.train(len(train) > 1)
        batches = np.array_split(rng.permutation(len(train)), -(-len(train) // recipe.batch))
        for done, rows in enumerate(batches, 1):
            began = time.monotonic()
            self._optimiser.zero_grad()
            self._loss(train[rows]).backward()
            self._optimiser.step()
            state.seconds += time.monotonic() - began
            self._training.progress(min(self._progress(done / len(batches)), 1))
            if state.seconds >= self._limit_s:
                break
        state.epoch += 1

    def _loss(self, batch: Samples) -> torch.Tensor:
        device = self._model.weights.device
        scores, embedding = self._model(batch.load(device))
        targets = torch.from_numpy(batch.targets).to(device)
        loss = functional.cross_entropy(scores[:, 0], targets, label_smoothing=LABEL_SMOOTHING)
        if not self._adversary:
            return loss
        # The same values going forwards, and the gradient reversed going back.
        strength = ADVERSARY_WEIGHT * math.tanh(5 * self._progress())
        guesses = self._adversary((1 + strength) * embedding.detach() - strength * embedding)
        return loss + functional.cross_entropy(guesses, torch.as_tensor(batch.domains).to(device))

    def _judge(self, validation: Samples) -> None:
        state = self._state
        accuracy, loss = float(state.epoch), 0.0
        if len(validation):
            logs = special.log_softmax(self._model.scores(validation)[:, 0], axis=1)
            accuracy = float(np.mean(logs.argmax(1) == validation.targets))
            loss = -float(logs[np.arange(len(logs)), validation.targets].mean())
        if accuracy > state.best_accuracy:
            state.improved_epoch = state.epoch
        if (accuracy, -loss) > (state.best_accuracy, -state.best_loss):
            state.best_epoch, state.best_accuracy, state.best_loss = state.epoch, accuracy, loss
            self._best = self._model.snapshot()

    def _save(self) -> None:
        if not self._training.checkpoint:
            return
        groups = {
            "model": self._model.snapshot(),
            "best": self._best,
            "adversary": self._adversary.state_dict(),
        } | {str(number): kept for number, kept in self._optimiser.state_dict()["state"].items()}
        tensors = {
            f"{group}/{name}": tensor.cpu().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        state = {"state": json.dumps(asdict(self._state))}
        write_atomically(self._training.checkpoint, save(tensors, state), sync=False)

    def _resume(self) -> None:
        if not (file := self._training.checkpoint):
            return
        groups: dict[str, dict[str, torch.Tensor]] = {}
        try:
            with safe_open(file, "pt") as stored:
                self._state = _State(**json.loads(stored.metadata()["state"]))
                for key in stored.keys():  # noqa: SIM118 (not a dict)
                    group, name = key.split("/")
                    groups.setdefault(group, {})[name] = stored.get_tensor(key).clone()
        except (SafetensorError, OSError):
            return
        self._model.restore(groups.pop("model"))
        self._best = groups.pop("best")
        self._adversary.load_state_dict(groups.pop("adversary", {}))
        moments = {"state": {int(number): kept for number, kept in groups.items()}}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | moments)
