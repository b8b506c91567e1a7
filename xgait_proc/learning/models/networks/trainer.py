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
from xgait_proc.learning.models.base import CHUNK, History, TrainingOptions
from xgait_proc.learning.models.networks.network import Network

LABEL_SMOOTHING = 0.1
FIRST_WARM_UP_FACTOR = 0.1
CHECKPOINT_INTERVAL_S = 20.0

ADVERSARY_WIDTH = 64
ADVERSARY_RATE_MULTIPLIER = 10
"""A network defeats a slower adversary by swapping the domains over, which hides nothing."""
ADVERSARY_WEIGHT = 0.3
ADVERSARY_RAMP = 5
"""The reversed gradient grows as tanh(5 x progress), as in Ganin and Lempitsky (2015)."""


@dataclass(frozen=True)
class Recipe:
    """Adam under a cosine schedule. The defaults are the XGait paper's."""

    batch_size: int = 32
    weight_decay: float = 5e-4
    learning_rate: float = 1e-3
    epochs: int = 50
    patience: int = 20
    warm_up_epochs: int = 0


@dataclass
class _Status:
    epoch: int = 0
    seconds: float = 0.0
    best_epoch: int = 0
    best_accuracy: float = -1.0
    best_loss: float = 0.0
    improved_epoch: int = 0
    """The last epoch that raised the accuracy. A lower loss alone does not renew the patience."""

    @property
    def epochs_without_gain(self) -> int:
        return self.epoch - self.improved_epoch


class Trainer:
    """Trains a network once.

    :param trained: the part of the network that changes. The rest stays in evaluation mode.
    """

    def __init__(
        self, network: Network, trained: nn.Module, recipe: Recipe, options: TrainingOptions
    ) -> None:
        self._network = network
        self._trained = trained
        self._recipe = recipe
        self._options = options
        self._epochs = options.epochs or recipe.epochs
        self._limit_s = 60 * (options.minutes or math.inf)
        self._adversary = nn.Sequential()
        self._status = _Status()
        self._best = network.snapshot()
        self._optimiser = torch.optim.Adam(
            trained.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
        )

    def add_adversary(self, domains: int) -> None:
        """Learn an embedding that hides the samples' domain (DANN; Ganin and Lempitsky, 2015)."""
        hidden = nn.Linear(self._network.body.width, ADVERSARY_WIDTH)
        self._adversary.extend([hidden, nn.ReLU(), nn.Linear(ADVERSARY_WIDTH, domains)])
        self._adversary.to(self._network.device)
        self._optimiser.add_param_group({"params": list(self._adversary.parameters())})

    def run(self, train: Samples, validation: Samples) -> History:
        """Train, and leave the network as in its best validation epoch, or else in its last."""
        self._resume()
        # Layers that a user's module freezes for itself stay frozen.
        learning = {each for each in self._network.parameters() if each.requires_grad}
        held = learning - set(self._trained.parameters())
        for parameter in held:
            parameter.requires_grad_(False)
        status = self._status
        saved_at = time.monotonic()
        while self._progress() < 1 and status.epochs_without_gain < self._recipe.patience:
            self._train_epoch(train)
            self._validate(validation)
            if time.monotonic() - saved_at > CHECKPOINT_INTERVAL_S:
                self._save_checkpoint()
                saved_at = time.monotonic()
        for parameter in held:
            parameter.requires_grad_(True)
        self._network.restore(self._best)
        if self._options.checkpoint:
            self._options.checkpoint.unlink(missing_ok=True)
        return History(self._has_converged(validation), status.epoch, status.best_epoch)

    def _has_converged(self, validation: Samples) -> bool:
        """Return whether the network learnt something and then stopped gaining.

        A run that was cut short shows that only by using up the recipe's patience.
        """
        status = self._status
        if status.seconds >= self._limit_s:
            return False
        ran_in_full = status.epoch >= self._recipe.epochs
        if not len(validation):
            return ran_in_full
        chance = np.bincount(validation.targets).max() / len(validation)
        if status.best_accuracy <= chance < 1:
            return False
        if ran_in_full:
            return status.epochs_without_gain > 0
        return status.epochs_without_gain >= self._recipe.patience

    def _progress(self, part_of_epoch: float = 0.0) -> float:
        """Return the share done by epochs or by the clock, so that a timed run still anneals."""
        by_epochs = (self._status.epoch + part_of_epoch) / self._epochs
        return max(by_epochs, self._status.seconds / self._limit_s)

    def _set_learning_rate(self) -> None:
        rate = self._recipe.learning_rate
        if self._status.epoch < self._recipe.warm_up_epochs:
            warmed = self._status.epoch / self._recipe.warm_up_epochs
            rate *= FIRST_WARM_UP_FACTOR + (1 - FIRST_WARM_UP_FACTOR) * warmed
        rate *= (1 + math.cos(math.pi * self._progress())) / 2
        self._optimiser.param_groups[0]["lr"] = rate
        if self._adversary:
            self._optimiser.param_groups[1]["lr"] = ADVERSARY_RATE_MULTIPLIER * rate

    def _train_epoch(self, train: Samples) -> None:
        status = self._status
        # Each epoch has its own seed, so that a resumed run goes on exactly as an unbroken one.
        rng = np.random.default_rng([self._options.seed, status.epoch])
        torch.manual_seed(int(rng.integers(2**62)))
        self._set_learning_rate()
        self._network.eval()
        if len(train) > 1:  # Batch normalisation cannot train on one sample.
            self._trained.train()
        count = math.ceil(len(train) / self._recipe.batch_size)
        for done, rows in enumerate(np.array_split(rng.permutation(len(train)), count), 1):
            began = time.monotonic()
            self._optimiser.zero_grad()
            self._loss(train[rows]).backward()
            self._optimiser.step()
            status.seconds += time.monotonic() - began
            self._options.progress(min(self._progress(done / count), 1))
            if status.seconds >= self._limit_s:
                break
        status.epoch += 1

    def _loss(self, batch: Samples) -> torch.Tensor:
        device = self._network.device
        logits, embedding = self._network(batch.load())
        targets = torch.from_numpy(batch.targets).to(device)
        loss = functional.cross_entropy(logits, targets, label_smoothing=LABEL_SMOOTHING)
        if not self._adversary:
            return loss
        # This has the embedding's values going forwards, and reverses the gradient going back.
        strength = ADVERSARY_WEIGHT * math.tanh(ADVERSARY_RAMP * self._progress())
        reversed_embedding = (1 + strength) * embedding.detach() - strength * embedding
        domains = torch.as_tensor(batch.domains).to(device)
        return loss + functional.cross_entropy(self._adversary(reversed_embedding), domains)

    def _validate(self, validation: Samples) -> None:
        """Keep this epoch's network if it is the best so far. Without validation it always is."""
        status = self._status
        if len(validation):
            accuracy, loss = self._accuracy_and_loss(validation)
            if accuracy > status.best_accuracy:
                status.improved_epoch = status.epoch
            elif accuracy < status.best_accuracy or loss >= status.best_loss:
                return
            status.best_accuracy = accuracy
            status.best_loss = loss
        else:
            status.improved_epoch = status.epoch
        status.best_epoch = status.epoch
        self._best = self._network.snapshot()

    @torch.no_grad()
    def _accuracy_and_loss(self, samples: Samples) -> tuple[float, float]:
        self._network.eval()
        logits = torch.cat([self._network(chunk.load())[0] for chunk in samples.chunks(CHUNK)])
        logs = special.log_softmax(logits.cpu().double().numpy(), axis=1)
        accuracy = np.mean(logs.argmax(1) == samples.targets)
        return float(accuracy), -float(logs[np.arange(len(logs)), samples.targets].mean())

    def _save_checkpoint(self) -> None:
        if not self._options.checkpoint:
            return
        groups = {
            "model": self._network.snapshot(),
            "best": self._best,
            "adversary": self._adversary.state_dict(),
        }
        for parameter, moments in self._optimiser.state_dict()["state"].items():
            groups[str(parameter)] = moments
        tensors = {
            f"{group}/{name}": tensor.cpu().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        metadata = {"state": json.dumps(asdict(self._status))}
        write_atomically(self._options.checkpoint, save(tensors, metadata), sync=False)

    def _resume(self) -> None:
        if not self._options.checkpoint:
            return
        groups: dict[str, dict[str, torch.Tensor]] = {}
        try:
            with safe_open(self._options.checkpoint, "pt") as stored:
                self._status = _Status(**json.loads(stored.metadata()["state"]))
                for key in stored.keys():  # noqa: SIM118 (not a dict)
                    group, name = key.split("/")
                    groups.setdefault(group, {})[name] = stored.get_tensor(key).clone()
        except (SafetensorError, OSError):
            return
        self._network.restore(groups.pop("model"))
        self._best = groups.pop("best")
        self._adversary.load_state_dict(groups.pop("adversary", {}))
        moments = {int(parameter): tensors for parameter, tensors in groups.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
