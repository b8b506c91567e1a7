"""Building a model from its name, or from the user's own code."""

from typing import Any

from rigs import import_extra
from xgait_proc.learning.data.samples import Shapes
from xgait_proc.learning.data.stacking import stacked_shape
from xgait_proc.learning.inputs.spec import GAIT_CYCLE, InputSpec
from xgait_proc.learning.models.base import Classifier, OwnClassifier
from xgait_proc.learning.models.ensemble import Ensemble
from xgait_proc.learning.models.gait.classifier import GaitClassifier
from xgait_proc.learning.models.names import (
    DEFAULT,
    NEAREST,
    NETWORKS,
    check_model_name,
    check_reads,
)
from xgait_proc.learning.models.nearest import Nearest
from xgait_proc.learning.models.own.maker import ModelMaker, is_module

Model = str | ModelMaker
"""One of ours by its name, or the user's own."""


def is_network(model: Model) -> bool:
    return model in NETWORKS if isinstance(model, str) else model.is_network


def is_quick(model: Model) -> bool:
    """Return whether a model is known to fit in seconds."""
    return model in (DEFAULT, NEAREST)


def check_model(model: Model, spec: InputSpec) -> None:
    """Refuse a model that is unknown, is not installed, or cannot read this input."""
    if isinstance(model, ModelMaker):
        return
    check_model_name(model)
    check_reads(model, spec.name, is_image=spec.is_image)
    if model in NETWORKS:
        import_extra("torch", "train")


def build(model: Model, spec: InputSpec, shapes: Shapes, classes: int, seed: int) -> Classifier:
    """Return an untrained model."""
    if isinstance(model, ModelMaker):
        return build_own(model, spec, shapes, classes, seed, made_for=classes)
    if model == DEFAULT and spec.name == GAIT_CYCLE:
        return GaitClassifier(classes)
    if model == DEFAULT:
        return Ensemble(shapes, classes)
    if model == NEAREST:
        return Nearest(classes)
    # Importing torch takes seconds, which only a network should cost.
    from xgait_proc.learning.models.networks.catalogue import build_network

    return build_network(model, shapes, classes, seed, prescaled=spec.is_scaled)


def build_own(
    maker: ModelMaker, spec: InputSpec, shapes: Shapes, classes: int, seed: int, *, made_for: int
) -> OwnClassifier:
    """Return the user's model, untrained.

    :param made_for: the number of classes that the user's code is told.
    """
    made = maker.make(shape=stacked_shape(shapes), classes=made_for)
    if not is_module(made):
        return build_estimator(maker.name, made, shapes, classes)
    from xgait_proc.learning.models.networks.catalogue import build_own_network

    return build_own_network(
        maker, shapes, classes, seed, made_for=made_for, prescaled=spec.is_scaled
    )


def build_estimator(name: str, template: Any, shapes: Shapes, classes: int) -> OwnClassifier:
    # Our own models predict without scikit-learn, which takes a second to import.
    from xgait_proc.learning.models.own.estimator import EstimatorClassifier

    return EstimatorClassifier(name, template, shapes, classes)
