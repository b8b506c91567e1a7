"""A torch network behind the `Classifier` interface."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import torch

from rigs import XgaitError
from xgait_proc.learning.data.samples import Batch, Samples
from xgait_proc.learning.models.base import Classifier, History, Outputs, State, TrainingOptions
from xgait_proc.learning.models.networks.network import Network
from xgait_proc.learning.models.networks.trainer import Recipe, Trainer

SAMPLES_FOR_SCALING = 1024
TUNING_EPOCHS = 30
MIN_TUNING_STEPS = 100
"""A few samples get more epochs, to make this many steps."""
TUNING_RATE_DIVISOR = 10
"""The XGait paper fine-tunes at a tenth of the learning rate."""
MAX_ZERO_SHARE = 0.1
"""Training leaves hardly any weight at exactly zero, so a layer with more has been damaged."""


@contextmanager
def _explaining_gpu_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise XgaitError(
            "The GPU ran out of memory. Pool the input with --bins 64, or choose a smaller model."
        ) from None


class NetworkClassifier(Classifier):
    """Trains and runs a network.

    :param prescaled: whether the input is already standardised, sample by sample.
    """

    def __init__(self, network: Network, recipe: Recipe, *, prescaled: bool) -> None:
        super().__init__([1.0])
        self._network = network
        self._recipe = recipe
        self._prescaled = prescaled

    @property
    def parameter_count(self) -> int:
        return sum(each.numel() for each in self._network.parameters() if each.requires_grad)

    def forward(self, batch: Batch) -> Outputs:
        self._network.eval()
        with torch.no_grad(), _explaining_gpu_memory():
            logits, embedding = self._network(batch)
        return Outputs(logits[:, None].cpu().numpy(), embedding.cpu().numpy())

    def fit(self, train: Samples, validation: Samples, options: TrainingOptions) -> History:
        if not self._prescaled:
            order = np.random.default_rng(options.seed).permutation(len(train))
            self._network.fit_scalers(train[order[:SAMPLES_FOR_SCALING]])
        trainer = Trainer(self._network, self._network, self._recipe, options)
        if train.domains is not None:
            trainer.add_adversary(domains=int(train.domains.max()) + 1)
        with _explaining_gpu_memory():
            history = trainer.run(train, validation.known())
        self.calibrate(validation)
        return history

    def refit(self, train: Samples, validation: Samples, options: TrainingOptions) -> None:
        """Do nothing, since training further would need a new choice of when to stop."""

    def adapt(
        self, new: Samples, earlier: Samples, options: TrainingOptions, *, head_only: bool
    ) -> None:
        """Fine-tune every layer at a lower rate, or the last layer alone at the full one."""
        samples = _with_rehearsal(new, earlier, options.seed)
        batches = math.ceil(len(samples) / self._recipe.batch_size)
        epochs = max(TUNING_EPOCHS, MIN_TUNING_STEPS // batches)
        recipe = replace(self._recipe, epochs=epochs, warm_up_epochs=0)
        self._network.head.requires_grad_(True)
        if head_only:
            trainer = Trainer(self._network, self._network.head, recipe, options)
        else:
            recipe = replace(recipe, learning_rate=recipe.learning_rate / TUNING_RATE_DIVISOR)
            trainer = Trainer(self._network, self._network, recipe, options)
        with _explaining_gpu_memory():
            trainer.run(samples, validation=samples[:0])

    def state(self) -> dict[str, np.ndarray]:
        tensors = self._network.snapshot()
        return super().state() | {name: tensor.numpy() for name, tensor in tensors.items()}

    def restore(self, state: State) -> None:
        super().restore(state)
        tensors = {name: torch.tensor(array) for name, array in state.items() if name != "weights"}
        try:
            self._network.restore(tensors)
        except RuntimeError as mismatch:
            raise ValueError(str(mismatch)) from None

    def is_plausible(self) -> bool:
        for name, array in self.state().items():
            if not np.isfinite(array).all():
                return False
            if name.endswith(("spread", "weights")) and not np.all(array > 0):
                return False
            if name.endswith("weight") and np.mean(array == 0) > MAX_ZERO_SHARE:
                return False
        return True


def _with_rehearsal(new: Samples, earlier: Samples, seed: int) -> Samples:
    """Add earlier samples of the classes that `new` lacks, which would otherwise be forgotten."""
    per_class = len(new) // len(np.unique(new.targets))
    order = np.random.default_rng(seed).permutation(len(earlier))
    samples = new
    for target in np.setdiff1d(earlier.targets, new.targets):
        members = order[earlier.targets[order] == target]
        samples += earlier[members[:per_class]]
    return samples
