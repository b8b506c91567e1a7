"""A classifier that is trained by gradient descent: scaling, a body, and one last linear layer."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from xgait_proc.learning.data.samples import Batch, Samples, Shapes
from xgait_proc.learning.models.base import CHUNK, Classifier, History, Training
from xgait_proc.learning.models.trainer import Recipe, Trainer

SAMPLES_FOR_SCALING = 1024
TUNING_EPOCHS = 30
TUNING_STEPS = 100
"""A few samples get more epochs, to make this many steps."""


class Backbone(nn.Module):
    """Turns a list of parts, each (sample, channel, time, bin), into (sample, `width`)."""

    width: int


class Scaler(nn.Module):
    """Centres each bin and scales each channel as in training. What is missing becomes 0."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(1))
        self.register_buffer("spread", torch.ones(1))

    def fit(self, samples: Samples, part: str) -> None:
        only = replace(samples, shapes={part: samples.shapes[part]})
        is_image = len(only.shapes[part]) == 3
        over = (0, 2) if is_image else (0, 1)
        sums = torch.zeros(1)
        for chunk in only.chunks(CHUNK):
            values = chunk.load()[part]
            powers = (values.isfinite().float(), values, values.square())
            sums = sums + torch.stack([p.nansum(over, keepdim=True).double() for p in powers])
        mean, square = sums[1:] / sums[0].clamp(min=1)
        variance = (square - mean.square()).clamp(min=0)
        spread = (variance.mean(-1, keepdim=True) if is_image else variance).sqrt()
        self.mean = mean.float().to(self.mean.device)
        self.spread = torch.where(spread > 1e-6, spread, 1).float().to(self.mean.device)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return ((values - self.mean) / self.spread).nan_to_num(0.0)


class Network(Classifier):
    """:param scaled: the input is already standardised, sample by sample."""

    def __init__(
        self, body: Backbone, shapes: Shapes, classes: int, recipe: Recipe, *, scaled: bool
    ) -> None:
        super().__init__([1.0])
        self.scalers = nn.ModuleDict({part: Scaler() for part in shapes})
        self.body, self.head = body, nn.Linear(body.width, classes)
        self._recipe, self._scaled = recipe, scaled

    def forward(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        embedding = self.body([scaler(batch[part]) for part, scaler in self.scalers.items()])
        return self.head(embedding)[:, None], embedding

    def learn(self, train: Samples, validation: Samples, training: Training) -> History:
        if not self._scaled:
            rows = np.random.default_rng(training.seed).permutation(len(train))
            for part, scaler in self.scalers.items():
                scaler.fit(train[rows[:SAMPLES_FOR_SCALING]], part)  # type: ignore[operator]
        descent = Trainer(self, self, self._recipe, training)
        if train.domains is not None:
            descent.oppose(self.body.width, int(train.domains.max()) + 1)
        history = descent.run(train, validation.known())
        self.calibrate(validation)
        return history

    def adapt(self, new: Samples, earlier: Samples, training: Training, *, head: bool) -> None:
        """Fine-tune at a tenth of the rate, or the last layer alone at the full one.

        Classes that the new samples lack are rehearsed from earlier ones, or they would be lost.
        """
        each = len(new) // len(set(new.targets.tolist()))
        shuffled = np.random.default_rng(training.seed).permutation(len(earlier))
        absent = np.setdiff1d(earlier.targets, new.targets)
        for target in absent:
            new = new + earlier[shuffled[earlier.targets[shuffled] == target][:each]]
        batches = -(-len(new) // self._recipe.batch)
        recipe = replace(
            self._recipe,
            rate=self._recipe.rate / (1 if head else 10),
            epochs=max(TUNING_EPOCHS, TUNING_STEPS // batches),
            warm_up=0,
        )
        Trainer(self, self.head if head else self, recipe, training).run(new, new[:0])

    def restore(self, state: Mapping[str, torch.Tensor]) -> None:
        """Classes that the saved model did not have keep their fresh rows of the last layer."""
        grown = {
            f"head.{name}": torch.cat(
                [state[f"head.{name}"], fresh.cpu()[len(state["head.bias"]) :]]
            )
            for name, fresh in self.head.state_dict().items()
        }
        super().restore({**state, **grown})
