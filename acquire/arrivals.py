"""A device's clock against its host's, from when its data arrived."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sessions.records import Timing

MAX_DRIFT = 1e-3
"""Two crystals, and NTP slewing the host's clock as hard as it can."""
MIN_ARRIVALS = 4


@dataclass(frozen=True)
class ArrivalFit:
    timing: Timing
    bounds: list[list[float]]
    """The (device, host) pairs on the lower hull, from which alone the line follows."""


def fit_arrivals(device_s: ArrayLike, host_s: ArrayLike) -> ArrivalFit:
    """The line that lies under every arrival and as close to them as it can.

    Data can arrive late but never early, so delays only lift points above the true line and the
    quickest deliveries define it. The delay that even those suffer cannot be seen from here.

    :param device_s: seconds into the file by the device's clock, at least one.
    :param host_s: when the host had the data up to there.
    """
    order = np.lexsort((host_s, device_s))
    x = np.asarray(device_s, float)[order]
    lag = np.asarray(host_s, float)[order] - x

    hull: list[tuple[float, float]] = []
    for point in zip(x.tolist(), lag.tolist(), strict=True):
        if hull and point[0] == hull[-1][0]:
            continue
        while len(hull) > 1 and _slope(hull[-2], hull[-1]) >= _slope(hull[-1], point):
            hull.pop()
        hull.append(point)

    # The summed gaps are least for the hull's edge above the mean of x.
    edge = min(int(np.searchsorted([at for at, _ in hull], x.mean(), "right")), len(hull) - 1)
    drift = _slope(hull[edge - 1], hull[edge]) if edge and len(x) >= MIN_ARRIVALS else 0.0
    drift = float(np.clip(drift, -MAX_DRIFT, MAX_DRIFT))
    gaps = lag - drift * x
    start = float(gaps.min())
    # How tightly the quick deliveries crowd onto the line says how well it is known. Two points
    # always lie on it, so they are no evidence.
    spread = np.sort(gaps - start)[min(len(x) // 10 + 2, len(x) - 1)]
    unknown = MAX_DRIFT * np.abs(x).max() if len(x) < MIN_ARRIVALS else 0.0
    timing = Timing(start_s=start, scale=1 + drift, uncertainty_s=float(spread + unknown))
    return ArrivalFit(timing, [[at, at + delay] for at, delay in hull])


def _slope(first: tuple[float, float], second: tuple[float, float]) -> float:
    return (second[1] - first[1]) / (second[0] - first[0])
