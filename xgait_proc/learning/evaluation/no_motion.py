"""The no-motion control: what could be had from the standing channel alone.

Each test capture is given the class of the learnt capture whose time-averaged channel is nearest.
Nothing of how a person moves survives that average.
"""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from sklearn.metrics import pairwise_distances_argmin

from xgait_proc.learning.data.confounds import is_about_people
from xgait_proc.learning.data.dataset import Dataset
from xgait_proc.learning.data.feature_files import read_fingerprint
from xgait_proc.learning.models.scaling import Scaling


def no_motion_accuracy(
    data: Dataset, sides: Iterable[tuple[np.ndarray, np.ndarray]]
) -> float | None:
    """Return the control's accuracy, or None if the task is not about people.

    :param sides: the learnt and the tested captures of each fold.
    """
    if not is_about_people(data.pool, data.task):
        return None
    channels = _standing_channels(data)
    classes = data.pool.classes
    correct = []
    for learnt, tested in sides:
        points = Scaling.fit(channels[learnt]).apply(channels)
        nearest = pairwise_distances_argmin(points[tested], points[learnt])
        correct.append(classes[learnt[nearest]] == classes[tested])
    return float(np.concatenate(correct).mean())


@lru_cache(1)
def _standing_channels(data: Dataset) -> np.ndarray:
    """Return (capture, value), with the links side by side and NaN for a missing one."""
    blocks = []
    for link in data.spec.links:
        found = {
            capture: read_fingerprint(stored.file, link).standing_channel
            for capture, stored in enumerate(data.stored)
            if link in stored.digests
        }
        width = max(map(len, found.values()), default=0)
        block = np.full((len(data.stored), width), np.nan, np.float32)
        for capture, values in found.items():
            block[capture, : len(values)] = values
        blocks.append(block)
    return np.hstack(blocks)
