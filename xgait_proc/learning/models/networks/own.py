"""A user's torch module, trained as our own networks are."""

from dataclasses import fields, replace

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from rigs import suggest
from xgait_proc.learning.data.samples import Samples, Shapes
from xgait_proc.learning.data.stacking import stacked_parts, stacked_shape
from xgait_proc.learning.models.base import History, OwnClassifier, TrainingOptions
from xgait_proc.learning.models.networks.classifier import NetworkClassifier
from xgait_proc.learning.models.networks.network import Backbone, Network
from xgait_proc.learning.models.networks.trainer import Recipe
from xgait_proc.learning.models.own.maker import ModelMaker
from xgait_proc.learning.models.own.reference import OwnModelError, explaining

PROBE_SAMPLES = 3


class OwnBackbone(Backbone):
    """Gives the user's module one stacked tensor, and checks what it returns."""

    def __init__(self, name: str, module: nn.Module, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.module = module
        self._name = name
        self._shape = shape
        self._gives_probabilities = False
        outputs = self.probe()  # This also gives lazy layers their sizes.
        self.width = outputs.shape[1]
        sums = outputs.sum(1)
        is_softmax = (outputs >= 0).all() and torch.allclose(sums, torch.ones_like(sums))
        self._gives_probabilities = bool(is_softmax)

    def forward(self, parts: list[torch.Tensor]) -> torch.Tensor:
        if len(self._shape) == 1:
            return self._run(torch.cat([part[:, 0] for part in parts], 1))
        frames = self._shape[1]
        padded = [functional.pad(part, (0, 0, 0, frames - part.shape[2])) for part in parts]
        return self._run(torch.cat(padded, 1))

    @torch.no_grad()
    def probe(self) -> torch.Tensor:
        """Return its outputs for a fixed random input."""
        generator = torch.Generator().manual_seed(0)
        inputs = torch.randn(PROBE_SAMPLES, *self._shape, generator=generator)
        self.eval()
        device = next((parameter.device for parameter in self.parameters()), "cpu")
        return self._run(inputs.to(device)).cpu()

    def _run(self, inputs: torch.Tensor) -> torch.Tensor:
        axes = "batch, value" if len(self._shape) == 1 else "batch, channel, time, bin"
        given = (
            f"It was given a float32 tensor ({axes}) of shape {tuple(inputs.shape)}. Take `shape` "
            "and `classes` as arguments, or use lazy layers such as nn.LazyLinear."
        )
        with explaining(f"The forward pass of {self._name} failed", given):
            outputs = self.module(inputs)
        is_tensor = isinstance(outputs, torch.Tensor)
        if not is_tensor or outputs.ndim != 2 or len(outputs) != len(inputs):
            found = f"shape {tuple(outputs.shape)}" if is_tensor else f"a {type(outputs).__name__}"
            raise OwnModelError(
                f"{self._name} returns {found} for an input of shape {tuple(inputs.shape)}. "
                "Return one tensor (batch, class) of scores."
            )
        if not outputs.isfinite().all():
            raise OwnModelError(
                f"{self._name} returns NaN or infinity. Look for a logarithm or a division, or "
                "lower the rate with an attribute such as recipe = {'learning_rate': 1e-4}."
            )
        if self._gives_probabilities:
            return outputs.float().clamp(min=1e-12).log()
        return outputs.float()


class OwnNetwork(NetworkClassifier, OwnClassifier):
    def __init__(
        self, name: str, body: OwnBackbone, network: Network, recipe: Recipe, *, prescaled: bool
    ) -> None:
        super().__init__(network, recipe, prescaled=prescaled)
        self._name = name
        self._body = body

    def fit(self, train: Samples, validation: Samples, options: TrainingOptions) -> History:
        with explaining(f"Training {self._name} failed"):
            return super().fit(train, validation, options)

    def probe(self) -> np.ndarray:
        return self._body.probe().numpy()


def own_network(
    maker: ModelMaker, shapes: Shapes, classes: int, *, made_for: int, device: str, prescaled: bool
) -> OwnNetwork:
    """Return the user's module, untrained.

    :param made_for: the number of classes that the user's code is told. Adapting adds others.
    """
    shape = stacked_shape(shapes)
    module = maker.make(shape=shape, classes=made_for)
    body = OwnBackbone(maker.name, module, shape)
    network = Network(body, stacked_parts(shapes), classes)
    can_learn = any(parameter.requires_grad for parameter in module.parameters())
    if body.width == classes and can_learn:
        # Its outputs are already the scores, so the last layer passes them on until it is adapted.
        nn.init.eye_(network.head.weight)
        nn.init.zeros_(network.head.bias)
        network.head.requires_grad_(False)
    recipe = _recipe(maker.name, getattr(module, "recipe", {}))
    return OwnNetwork(maker.name, body, network.to(device), recipe, prescaled=prescaled)


def _recipe(name: str, changes: object) -> Recipe:
    if not isinstance(changes, dict):
        raise OwnModelError(f"The recipe of {name} must be a dict, such as {{'epochs': 100}}.")
    usual = Recipe()
    keys = [field.name for field in fields(Recipe)]
    for key, value in changes.items():
        if key not in keys:
            raise OwnModelError(f"A recipe has no '{key}' ({name}). {suggest(str(key), keys)}")
        may_be_zero = key in ("weight_decay", "warm_up_epochs")
        is_number = isinstance(value, int | type(getattr(usual, key)))
        if not is_number or value < 0 or (value == 0 and not may_be_zero):
            raise OwnModelError(
                f"The recipe of {name} has {key} {value!r}. Give a positive number such as "
                f"{getattr(usual, key) or 5}."
            )
    return replace(usual, **changes)
