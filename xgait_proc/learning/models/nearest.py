"""One nearest neighbour on each bin's mean and spread.

It ignores the order of time, so it cannot see how anyone moves. Whatever it scores comes from the
fingerprint that a room and a stance leave, which makes it the audit's probe.
"""

import torch

from xgait_proc.learning.data.samples import Batch, Samples
from xgait_proc.learning.models.base import CHUNK, Classifier, History, Training

MAX_MEMORIES = 30_000


class Nearest(Classifier):
    mean: torch.Tensor
    spread: torch.Tensor
    memories: torch.Tensor
    targets: torch.Tensor

    def __init__(self, classes: int) -> None:
        super().__init__([10.0])
        self._classes = classes
        for name in ("mean", "spread", "memories", "targets"):
            self.register_buffer(name, torch.empty(0))

    def forward(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        placed = ((_summary(batch) - self.mean) / self.spread).nan_to_num(0.0)
        distances = torch.cdist(placed, self.memories)
        nearest = torch.full((len(placed), self._classes), 1e6)
        nearest.scatter_reduce_(1, self.targets.expand_as(distances), distances, "amin")
        return -torch.log(nearest + 1e-6)[:, None], placed

    def learn(self, train: Samples, validation: Samples, training: Training) -> History:
        self._fit(train)
        self.calibrate(validation)
        return History()

    def absorb(self, train: Samples, validation: Samples, training: Training) -> None:
        self._fit(train + validation.known())

    def adapt(self, new: Samples, earlier: Samples, training: Training, *, head: bool) -> None:
        self._fit(earlier + new)

    def _fit(self, samples: Samples) -> None:
        samples = samples[:: len(samples) // MAX_MEMORIES + 1]
        values = torch.cat([_summary(chunk.load()) for chunk in samples.chunks(CHUNK)])
        self.mean = values.nanmean(0)
        spread = (values - self.mean).square().nanmean(0).sqrt()
        self.spread = torch.where(spread > 1e-6, spread, torch.inf)
        self.memories = ((values - self.mean) / self.spread).nan_to_num(0.0)
        self.targets = torch.tensor(samples.targets)


def _summary(batch: Batch) -> torch.Tensor:
    columns = []
    for images in batch.values():
        mean = images.nanmean(2, keepdim=True)
        columns += [mean.flatten(1), (images - mean).square().nanmean(2).sqrt().flatten(1)]
    return torch.cat(columns, 1)
