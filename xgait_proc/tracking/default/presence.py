"""When the walker is walking, from how loud the moving echoes are."""

import numpy as np
from scipy import ndimage

from xgait_proc.dsp.filters import quantile, running_mean
from xgait_proc.tracking.default.likelihood import TorsoLikelihood

LEAST_WALK = 0.7
"""The loudness below which a whole recording is taken for noise: 3 dB."""
SHORTEST_PAUSE_S = 1.0

# Shares of the way from the recording's quiet level to its loud one.
_WALKING = 0.22
_SETTING_OFF = 0.35
_MARGIN_S = 0.2


def walking(evidence: TorsoLikelihood, times: np.ndarray) -> np.ndarray:
    """From 0 (standing) to 1 (walking) at each time.

    It takes more to begin a walk than to keep one going, since fidgeting on the start marker
    would displace the whole track.
    """
    step = times[1] - times[0]
    pairs = zip(evidence.frame_times, evidence.loudness, strict=True)
    links = np.array([np.interp(times, frames, loudness) for frames, loudness in pairs])
    level = running_mean(links.mean(0)[:, None], 1)[:, 0]
    loud = max(quantile(level, 0.8), 0.6 * level.max(), LEAST_WALK)
    quiet = min(quantile(level, 0.03), 0.4 * loud)
    level = (level - quiet) / (loud - quiet)
    share = np.clip(level / _WALKING - 0.5, 0, 1)
    clear = np.flatnonzero(level > _SETTING_OFF)
    share[: max(clear[0] - round(_MARGIN_S / step), 0) if len(clear) else None] = 0
    width = round(SHORTEST_PAUSE_S / step) | 1
    widened = ndimage.maximum_filter1d(np.hstack([np.zeros(width), share, np.zeros(width)]), width)
    return ndimage.minimum_filter1d(widened, width)[width:-width]
