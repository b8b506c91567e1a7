"""Models by name."""

from collections.abc import Callable
from functools import partial

import torch

from rigs import XgaitError, suggest
from xgait_proc.learning.data.samples import Shapes
from xgait_proc.learning.inputs.spec import InputSpec
from xgait_proc.learning.models import published
from xgait_proc.learning.models.base import Classifier
from xgait_proc.learning.models.ensemble import Ensemble
from xgait_proc.learning.models.family import SIZES, Cnn, Flat
from xgait_proc.learning.models.nearest import Nearest
from xgait_proc.learning.models.network import Backbone, Network
from xgait_proc.learning.models.trainer import Recipe

_TRANSFORMER = Recipe(decay=4e-5, warm_up=5)
_SMALL = Recipe(batch=64, decay=1e-4, rate=3e-3, epochs=20, patience=8)

NETWORKS: dict[str, tuple[Callable[[Shapes], Backbone], Recipe]] = {
    "m1": (published.m1, Recipe()),
    "m2": (published.m2, Recipe()),
    "m3": (published.m3, _TRANSFORMER),
    "m4": (published.m4, _TRANSFORMER),
    "m5": (published.M5, _TRANSFORMER),
    "logistic": (Flat, Recipe(batch=64, decay=1e-5, rate=0.05, epochs=20, patience=8)),
    **{name: (partial(Cnn, widths), _SMALL) for name, widths in SIZES.items()},
}
MODELS = ("default", "nearest", *NETWORKS)


def check_model(name: str, spec: InputSpec | None = None) -> None:
    """Refuse an unknown model, or an input that it cannot read."""
    if name not in MODELS:
        raise XgaitError(f"There is no model '{name}'. {suggest(name, MODELS)}")
    if spec and name != "logistic" and spec.is_image == (name == "default"):
        raise XgaitError(
            f"Model '{name}' cannot read the input '{spec.name}'. Leave --input out, or use "
            f"--model {'m1' if spec.is_image else 'default'}."
        )


def has_gpu() -> bool:
    return torch.cuda.is_available()


def build(name: str, spec: InputSpec, shapes: Shapes, classes: int, seed: int) -> Classifier:
    """An untrained model. A network goes on the GPU if there is one."""
    if name == "default":
        return Ensemble(shapes, classes)
    if name == "nearest":
        return Nearest(classes)
    torch.manual_seed(seed)
    body, recipe = NETWORKS[name]
    network = Network(body(shapes), shapes, classes, recipe, scaled=spec.is_scaled)
    return network.to("cuda" if has_gpu() else "cpu")
