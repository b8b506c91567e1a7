"""The torch module of every network: scaling, a backbone, and one last linear layer."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import nn

from xgait_proc.learning.data.samples import Batch, Samples, Shapes
from xgait_proc.learning.models.base import CHUNK
from xgait_proc.learning.models.scaling import MIN_SPREAD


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
        samples = replace(samples, shapes={part: samples.shapes[part]})
        is_image = len(samples.shapes[part]) == 3
        axes = (0, 2) if is_image else (0, 1)
        sums = torch.zeros(1)
        for chunk in samples.chunks(CHUNK):
            values = torch.from_numpy(chunk.load()[part])
            powers = (values.isfinite().float(), values, values.square())
            sums = sums + torch.stack([p.nansum(axes, keepdim=True).double() for p in powers])
        mean, mean_square = sums[1:] / sums[0].clamp(min=1)
        variance = (mean_square - mean.square()).clamp(min=0)
        if is_image:
            variance = variance.mean(-1, keepdim=True)
        spread = variance.sqrt()
        self.mean = mean.float().to(self.mean.device)
        self.spread = torch.where(spread > MIN_SPREAD, spread, 1).float().to(self.mean.device)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return ((values - self.mean) / self.spread).nan_to_num(0.0)


class Network(nn.Module):
    """The attributes' names are stored in models."""

    def __init__(self, body: Backbone, shapes: Shapes, classes: int) -> None:
        super().__init__()
        self.scalers = nn.ModuleDict({part: Scaler() for part in shapes})
        self.body = body
        self.head = nn.Linear(body.width, classes)

    @property
    def device(self) -> torch.device:
        return self.head.weight.device

    def forward(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the logits (sample, class) and the embedding that they are computed from."""
        parts = [
            scaler(torch.from_numpy(batch[part]).to(self.device))
            for part, scaler in self.scalers.items()
        ]
        embedding = self.body(parts)
        return self.head(embedding), embedding

    def fit_scalers(self, samples: Samples) -> None:
        for part, scaler in self.scalers.items():
            scaler.fit(samples, part)  # type: ignore[operator]

    def snapshot(self) -> dict[str, torch.Tensor]:
        """Return a copy of every parameter and buffer, on the CPU."""
        return {name: tensor.detach().cpu().clone() for name, tensor in self.state_dict().items()}

    def restore(self, state: Mapping[str, torch.Tensor]) -> None:
        """Load a snapshot. Classes that it lacks keep their fresh rows of the last layer."""
        for part, scaler in self.scalers.items():
            # A scaler's buffers take their size from the data that it was fitted on.
            scaler.mean = state[f"scalers.{part}.mean"].to(self.device)
            scaler.spread = state[f"scalers.{part}.spread"].to(self.device)
        saved_classes = len(state["head.bias"])
        head = {
            f"head.{name}": torch.cat([state[f"head.{name}"], fresh.cpu()[saved_classes:]])
            for name, fresh in self.head.state_dict().items()
        }
        self.load_state_dict({**state, **head})
