"""Each network's layers and training recipe, by name."""

from collections.abc import Callable
from functools import partial

import torch

from xgait_proc.learning.data.samples import Shapes
from xgait_proc.learning.models.names import LOGISTIC
from xgait_proc.learning.models.networks import published
from xgait_proc.learning.models.networks.classifier import NetworkClassifier
from xgait_proc.learning.models.networks.cnn_family import SIZES, Cnn, Flat
from xgait_proc.learning.models.networks.network import Backbone, Network
from xgait_proc.learning.models.networks.own import OwnNetwork, own_network
from xgait_proc.learning.models.networks.trainer import Recipe
from xgait_proc.learning.models.own.maker import ModelMaker

_TRANSFORMER_RECIPE = Recipe(weight_decay=4e-5, warm_up_epochs=5)
_CNN_RECIPE = Recipe(batch_size=64, weight_decay=1e-4, learning_rate=3e-3, epochs=20, patience=8)
_LINEAR_RECIPE = Recipe(batch_size=64, weight_decay=1e-5, learning_rate=0.05, epochs=20, patience=8)

ARCHITECTURES: dict[str, tuple[Callable[[Shapes], Backbone], Recipe]] = {
    "m1": (published.m1, Recipe()),
    "m2": (published.m2, Recipe()),
    "m3": (published.m3, _TRANSFORMER_RECIPE),
    "m4": (published.m4, _TRANSFORMER_RECIPE),
    "m5": (published.M5, _TRANSFORMER_RECIPE),
    LOGISTIC: (Flat, _LINEAR_RECIPE),
    **{name: (partial(Cnn, widths), _CNN_RECIPE) for name, widths in SIZES.items()},
}


def has_gpu() -> bool:
    return torch.cuda.is_available()


def build_network(
    name: str, shapes: Shapes, classes: int, seed: int, *, prescaled: bool
) -> NetworkClassifier:
    """Return an untrained network, on the GPU if there is one."""
    torch.manual_seed(seed)
    make_backbone, recipe = ARCHITECTURES[name]
    network = Network(make_backbone(shapes), shapes, classes).to(_device())
    return NetworkClassifier(network, recipe, prescaled=prescaled)


def build_own_network(
    maker: ModelMaker, shapes: Shapes, classes: int, seed: int, *, made_for: int, prescaled: bool
) -> OwnNetwork:
    """Return the user's module untrained, on the GPU if there is one."""
    torch.manual_seed(seed)
    return own_network(
        maker, shapes, classes, made_for=made_for, device=_device(), prescaled=prescaled
    )


def _device() -> str:
    return "cuda" if has_gpu() else "cpu"
