"""Logistic regression and one CNN at nine sizes, as in the FR3 Sensing study.

The study names four sizes by their parameter counts and gives no layers, so the layers are ours.
"""

import itertools
import math

import torch
from torch import nn

from xgait_proc.learning.data.samples import Shapes
from xgait_proc.learning.models.networks.network import Backbone
from xgait_proc.learning.models.networks.published import conv_block

SIZES = {
    "femto": (3, 2),
    "pico": (8, 8),
    "nano": (12, 16, 18),
    "micro": (20, 32, 40),
    "milli": (32, 48, 56, 56),
    "centi": (40, 64, 80, 96),
    "deci": (48, 96, 112, 144),
    "unit": (64, 112, 160, 224),
    "kilo": (96, 160, 256, 288),
}
"""The number of channels in each block."""
BINS_KEPT = 4
"""The last pooling keeps some of the frequency axis, since where a pattern lies matters."""


def _halving_blocks(*widths: int) -> list[nn.Module]:
    return [conv_block(before, after, stride=2) for before, after in itertools.pairwise(widths)]


class Cnn(Backbone):
    def __init__(self, widths: tuple[int, ...], shapes: Shapes) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(
                *_halving_blocks(shape[0], *widths),
                nn.AdaptiveAvgPool2d((1, BINS_KEPT)),
                nn.Flatten(),
            )
            for shape in shapes.values()
        )
        self.width = BINS_KEPT * widths[-1] * len(shapes)

    def forward(self, parts: list[torch.Tensor]) -> torch.Tensor:
        outputs = [branch(part) for branch, part in zip(self.branches, parts, strict=True)]
        return torch.cat(outputs, 1)


class Flat(Backbone):
    """The input itself, scaled so that one learning rate suits any size of it."""

    def __init__(self, shapes: Shapes) -> None:
        super().__init__()
        self.width = sum(math.prod(shape) for shape in shapes.values())

    def forward(self, parts: list[torch.Tensor]) -> torch.Tensor:
        return torch.cat([part.flatten(1) for part in parts], 1) / math.sqrt(self.width)
