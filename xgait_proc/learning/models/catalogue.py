"""Building a model from its name."""

from rigs import XgaitError, import_extra
from xgait_proc.learning.data.samples import Shapes
from xgait_proc.learning.inputs.spec import InputSpec
from xgait_proc.learning.models.base import Classifier
from xgait_proc.learning.models.ensemble import Ensemble
from xgait_proc.learning.models.names import DEFAULT, LOGISTIC, NEAREST, NETWORKS, check_model_name
from xgait_proc.learning.models.nearest import Nearest


def check_model(name: str, spec: InputSpec) -> None:
    """Refuse a model that is unknown, is not installed, or cannot read this input."""
    check_model_name(name)
    needs_images = name != DEFAULT
    if name != LOGISTIC and spec.is_image != needs_images:
        raise XgaitError(
            f"Model '{name}' cannot read the input '{spec.name}'. Leave --input out, or use "
            f"--model {'m1' if spec.is_image else DEFAULT}."
        )
    if name in NETWORKS:
        import_extra("torch", "train")


def build(name: str, spec: InputSpec, shapes: Shapes, classes: int, seed: int) -> Classifier:
    """Return an untrained model."""
    if name == DEFAULT:
        return Ensemble(shapes, classes)
    if name == NEAREST:
        return Nearest(classes)
    # Importing torch takes seconds, which only a network should cost.
    from xgait_proc.learning.models.networks.catalogue import build_network

    return build_network(name, shapes, classes, seed, prescaled=spec.is_scaled)
