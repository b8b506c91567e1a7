"""Finding the code of a saved model that is the user's own. The model's folder holds none."""

from pathlib import Path

import numpy as np
from pydantic import Field

from rigs import StrictModel
from xgait_proc.learning.models.base import OwnClassifier
from xgait_proc.learning.models.own.maker import ModelMaker, NamedMaker
from xgait_proc.learning.models.own.reference import FROM_PYTHON, OwnModelError, Reference

PROBE = "probe"
PROBE_TOLERANCE = 0.02
"""A GPU's outputs differ from a processor's by less than this share of the largest."""


class OwnCode(StrictModel):
    """What a saved model records of the user's code."""

    is_network: bool
    made_for: int = Field(ge=2, le=100_000)
    """The number of classes that the code was told. Adapting may have added others since."""
    source_sha256: str


def find_maker(name: str, code: OwnCode, folder: Path) -> ModelMaker | None:
    """Import the code that a saved model names. An estimator from Python needs none.

    :param folder: the model's folder. Code that came inside it runs only if the user names it.
    """
    if name.startswith(f"{FROM_PYTHON}:"):
        if not code.is_network:
            return None
        raise OwnModelError(
            f"{folder} needs the code of {name.partition(':')[2]}, which was given as a Python "
            "object. Pass it to predict() as model=, or name its file with --model FILE.py:NAME."
        )
    try:
        file = Reference.parse(name).file
    except OwnModelError as problem:
        raise OwnModelError(
            f"{folder} needs the code that it was trained with, {name}. {problem}\n"
            "To use code from another place, add --model FILE.py:NAME."
        ) from None
    if file and file.resolve().is_relative_to(folder.resolve()):
        raise OwnModelError(
            f"{folder} names code inside its own folder, {file.name}, which xgait does not run "
            f"unasked. If you trust it, add --model {name}."
        )
    return NamedMaker(name)


def computes_the_same(model: OwnClassifier, saved_outputs: np.ndarray) -> bool:
    outputs = model.probe()
    tolerance = PROBE_TOLERANCE * np.abs(saved_outputs).max()
    return outputs.shape == saved_outputs.shape and np.allclose(
        outputs, saved_outputs, atol=tolerance
    )
