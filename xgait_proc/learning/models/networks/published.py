"""M1-M5 of the XGait paper. One part of input gives the single model, two give the fused one.

Each branch takes its own channel count, M4 has a class head and all five get their intended
training preset; the published code differs in those three ways. Layer sizes and dropout rates are
the published ones.
"""

import math

import torch
from torch import nn

from xgait_proc.learning.data.samples import Shapes
from xgait_proc.learning.models.networks.network import Backbone


def conv_block(before: int, after: int, stride: int | tuple[int, int] = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(before, after, 3, stride, 1), nn.BatchNorm2d(after), nn.ReLU())


def _pool(size: int | tuple[int, int] = 2) -> nn.Module:
    return nn.MaxPool2d(size, ceil_mode=True)


def _dense(before: int, after: int, dropout: float, norm: type = nn.BatchNorm1d) -> nn.Sequential:
    return nn.Sequential(nn.Linear(before, after), norm(after), nn.ReLU(), nn.Dropout(dropout))


def _encoder(layers: int, width: int, heads: int, inner: int, dropout: float) -> nn.Module:
    layer = nn.TransformerEncoderLayer(width, heads, inner, dropout, batch_first=True)
    return nn.TransformerEncoder(layer, layers, enable_nested_tensor=False)


def _three_blocks(channels: int, pool: int | tuple[int, int]) -> list[nn.Module]:
    return [
        conv_block(channels, 32),
        _pool(pool),
        conv_block(32, 64),
        _pool(pool),
        conv_block(64, 128),
    ]


class _EachFrame(nn.Sequential):
    """Applies its layers to each time frame as a 1 x F image, giving (sample, time, feature)."""

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        frames = images.transpose(1, 2).flatten(0, 1)[:, :, None]
        return super().forward(frames).unflatten(0, (len(images), -1))


class _Branched(Backbone):
    def __init__(self, branches: list[nn.Module], top: nn.Module, width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(branches)
        self.top = top
        self.width = width

    def forward(self, parts: list[torch.Tensor]) -> torch.Tensor:
        outputs = [branch(part) for branch, part in zip(self.branches, parts, strict=True)]
        return self.top(torch.cat(outputs, 1))


def m1(shapes: Shapes) -> Backbone:
    """Return the CNN."""
    branches: list[nn.Module] = [
        nn.Sequential(*_three_blocks(shape[0], 2), _pool(), nn.AdaptiveAvgPool2d(4), nn.Flatten())
        for shape in shapes.values()
    ]
    top = _dense(2048 * len(branches), 256, 0.6 if len(branches) > 1 else 0.3)
    return _Branched(branches, top, 256)


class _Recurrent(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.frames = _EachFrame(
            *_three_blocks(channels, (1, 2)),
            nn.AdaptiveAvgPool2d((1, 4)),
            nn.Flatten(),
            nn.Linear(512, 256),
            nn.Dropout(0.3),
        )
        self.memory = nn.LSTM(256, 256, 2, batch_first=True, dropout=0.3, bidirectional=True)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        _, (final, _) = self.memory(self.frames(images))
        return torch.cat([final[-2], final[-1]], 1)


def m2(shapes: Shapes) -> Backbone:
    """Return the CNN followed by an LSTM."""
    branches: list[nn.Module] = [_Recurrent(shape[0]) for shape in shapes.values()]
    top = _dense(512 * len(branches), 256, 0.3)
    if len(branches) == 1:
        return _Branched(branches, top, 256)
    return _Branched(branches, nn.Sequential(top, _dense(256, 128, 0)), 128)


class _ClassToken(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.frames = _EachFrame(
            conv_block(channels, 32, (1, 2)),
            conv_block(32, 64, (1, 2)),
            nn.AdaptiveAvgPool2d((1, 8)),
            nn.Flatten(),
            nn.Linear(512, 256),
        )
        self.token = nn.Parameter(torch.zeros(1, 1, 256))
        self.encoder = _encoder(layers=4, width=256, heads=8, inner=256, dropout=0.3)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        tokens = torch.cat([self.token.expand(len(images), 1, -1), self.frames(images)], 1)
        rates = torch.exp(torch.arange(0, 256, 2) * -math.log(10_000) / 256)
        angles = torch.arange(tokens.shape[1])[:, None] * rates
        positions = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)
        return self.encoder(tokens + positions.to(tokens.device))[:, 0]


def m3(shapes: Shapes) -> Backbone:
    """Return the CNN followed by a Transformer."""
    branches: list[nn.Module] = [_ClassToken(shape[0]) for shape in shapes.values()]
    if len(branches) == 1:
        return _Branched(branches, _dense(256, 128, 0), 128)
    return _Branched(branches, _dense(256 * len(branches), 256, 0.4), 256)


class _Residual(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        without_relu = conv_block(after, after)[:2]
        self.main = nn.Sequential(conv_block(before, after), without_relu)
        self.shortcut = nn.Sequential(nn.Conv2d(before, after, 1), nn.BatchNorm2d(after))

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.main(images) + self.shortcut(images))


class _ResidualTransformer(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.frames = _EachFrame(
            nn.Conv2d(channels, 64, 7, 2, 3, bias=False),
            nn.BatchNorm2d(64),
            nn.ReLU(),
            nn.MaxPool2d(3, 2, 1),
            _Residual(64, 128),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
        )
        self.encoder = _encoder(layers=2, width=128, heads=4, inner=2048, dropout=0.3)
        self.out = nn.Linear(128, 256)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.out(self.encoder(self.frames(images)).mean(1))


class _ModalityWeights(nn.Module):
    def __init__(self, modalities: int) -> None:
        super().__init__()
        self.preference = nn.Parameter(torch.zeros(modalities))

    def forward(self, joined: torch.Tensor) -> torch.Tensor:
        return joined * self.preference.softmax(0).repeat_interleave(256)


def m4(shapes: Shapes) -> Backbone:
    """Return the ResNet followed by a Transformer."""
    branches: list[nn.Module] = [_ResidualTransformer(shape[0]) for shape in shapes.values()]
    if len(branches) == 1:
        return _Branched(branches, nn.Identity(), 256)
    count = len(branches)
    top = nn.Sequential(_ModalityWeights(count), _dense(256 * count, 256, 0.5, nn.LayerNorm))
    return _Branched([nn.Sequential(branch, nn.LayerNorm(256)) for branch in branches], top, 256)


class M5(Backbone):
    """Attention over 64 tokens of a CNN, and across the modalities if there are two."""

    width = 256

    def __init__(self, shapes: Shapes) -> None:
        super().__init__()
        fused = len(shapes) > 1
        grid = (8, 8) if fused else (64, 1)
        layers = 2 if fused else 3
        dropout = 0.3 if fused else 0.2
        self.stacks = nn.ModuleList(
            nn.Sequential(*_three_blocks(shape[0], 2), nn.AdaptiveAvgPool2d(grid), nn.Flatten(2))
            for shape in shapes.values()
        )
        self.positions = nn.Parameter(torch.zeros(64, 128))
        self.encoders = nn.ModuleList(
            _encoder(layers, width=128, heads=8, inner=512, dropout=dropout) for _ in shapes
        )
        if fused:
            self.across = nn.MultiheadAttention(128, 8, batch_first=True)
            self.norm = nn.LayerNorm(128)
        self.top = _dense(128 * len(shapes), 256, 0.4 if fused else 0.3, nn.LayerNorm)

    def forward(self, parts: list[torch.Tensor]) -> torch.Tensor:
        tokens = [
            encoder(stack(part).transpose(1, 2) + self.positions)
            for stack, encoder, part in zip(self.stacks, self.encoders, parts, strict=True)
        ]
        if len(tokens) > 1:
            tokens = [
                self.norm(own + self.across(own, other, other, need_weights=False)[0])
                for own, other in zip(tokens, tokens[::-1], strict=True)
            ]
        return self.top(torch.cat([each.mean(1) for each in tokens], 1))
