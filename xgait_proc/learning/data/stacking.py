"""One array for each sample, which is how a user's model and the Python API see an input."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from rigs import XgaitError
from xgait_proc.learning.data.samples import Batch, Shapes
from xgait_proc.learning.inputs.spec import EVIDENCE, PROFILE

MAX_STACKED_VALUES = 1_000_000_000
"""They take 4 GB."""

_Value = TypeVar("_Value")


def stacked_parts(parts: Mapping[str, _Value]) -> dict[str, _Value]:
    """Leave out the standing channel and the evidence, which tell mostly of the room."""
    return {name: part for name, part in parts.items() if name not in (PROFILE, EVIDENCE)}


def stacked_shape(shapes: Shapes) -> tuple[int, ...]:
    """Return (channel, time, bin) for images, or (value,) for descriptors."""
    sizes = np.array(list(stacked_parts(shapes).values()))
    if sizes.shape[1] == 2:
        return (int(sizes[:, 1].sum()),)
    return int(sizes[:, 0].sum()), int(sizes[:, 1].max()), int(sizes[0, 2])


def stack(batch: Batch) -> np.ndarray:
    """Join the modalities' channels, or their descriptors. NaN marks what is missing.

    Descriptors give their first view, which is the one that is made from every antenna.
    """
    parts = list(stacked_parts(batch).values())
    if parts[0].ndim == 3:
        return np.concatenate([part[:, 0] for part in parts], 1)
    frames = max(part.shape[2] for part in parts)
    padded = [
        np.pad(part, [(0, 0), (0, 0), (0, frames - part.shape[2]), (0, 0)], constant_values=np.nan)
        for part in parts
    ]
    return np.concatenate(padded, 1)


def check_fits_in_memory(values: int) -> None:
    if values > MAX_STACKED_VALUES:
        raise XgaitError(
            f"The input would take {4 * values / 1e9:.0f} GB in one array, over the limit of 4 GB. "
            "Pool it with --bins 32, or use a torch module, which reads it batch by batch."
        )
