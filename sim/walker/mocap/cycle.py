"""One recorded walk as a gait cycle that can be repeated for any distance."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from rigs import XgaitError
from sim.walker.body import JOINTS, SOLE_M, UP, facing, leftwards
from sim.walker.mocap.reading import MotionCapture, read_motion

HARMONICS = 10
"""Of the gait cycle. Higher ones hold little but the markers' noise."""
CYCLES_S = np.arange(0.7, 1.9, 0.03)
FITTED_S = 3.0
"""The cycle is fitted to this much of a recording, where the walk is fastest and straightest."""
MIN_CYCLES = 1.3
MIN_SPEED = 0.4
MAX_MISFIT = 0.3
"""How far the ankles may stray from the cycle, as a share of their swing."""

_ANKLES = [JOINTS.index("left_ankle"), JOINTS.index("right_ankle")]
_HEELS = [JOINTS.index("left_heel"), JOINTS.index("right_heel")]


@dataclass(frozen=True, eq=False)
class GaitCycle:
    """Where each joint is through two steps, against a point that moves steadily on the floor."""

    speed: float
    """Metres per second."""
    duration_s: float
    leg_m: float
    coefficients: np.ndarray
    """(term, joint, xyz) of a Fourier series in metres, with x forwards and y to the left."""

    @property
    def mean_posture(self) -> np.ndarray:
        return self.coefficients[0]

    def swing(self, phase: np.ndarray) -> np.ndarray:
        """Return (time, joint, xyz) about the mean posture, at phases that count cycles."""
        return np.tensordot(_fourier_terms(phase, HARMONICS)[:, 1:], self.coefficients[1:], 1)


@lru_cache(256)
def read_cycle(file: Path) -> GaitCycle:
    """Return the gait cycle of the straight walk in a BVH or AMC file."""
    return fit_cycle(read_motion(file))


def fit_cycle(capture: MotionCapture) -> GaitCycle:
    """Return the cycle that best repeats a recording's steadiest part."""

    def refusal(cause: str) -> XgaitError:
        return XgaitError(
            f"{capture.file} is no steady, straight walk of three steps or more: {cause}. "
            "Move it out of the folder."
        )

    pelvis = capture.joint("pelvis")[:, :2]
    count = min(round(FITTED_S * capture.rate), len(pelvis))
    seconds = count / capture.rate
    if seconds <= MIN_CYCLES * CYCLES_S[0] or count < 4 * HARMONICS:
        raise refusal(f"it has {count} frames in {seconds:.1f} s")
    travels = pelvis[count - 1 :] - pelvis[: len(pelvis) - count + 1]
    first = np.hypot(*travels.T).argmax()
    if (rough_speed := np.hypot(*travels[first]) / seconds) < MIN_SPEED:
        raise refusal(f"it covers {rough_speed:.2f} m/s")
    heading = np.arctan2(travels[first, 1], travels[first, 0])
    axes = np.array([facing(heading), leftwards(heading), UP])
    joints = capture.joints[first : first + count] @ axes.T
    times = (np.arange(count) - count / 2) / capture.rate

    ankles = joints[:, _ANKLES, 0] - joints[:, :1, 0]
    durations = CYCLES_S[seconds >= MIN_CYCLES * CYCLES_S]
    rough = durations[np.argmin([_misfit(ankles, times / each) for each in durations])]
    nearby = rough + np.arange(-0.02, 0.021, 0.002)
    misfits = [_misfit(ankles, times / each) for each in nearby]
    duration = float(nearby[np.argmin(misfits)])
    if min(misfits) > MAX_MISFIT or rough == durations[-1]:
        raise refusal("its steps do not repeat")

    # The pelvis's steady progress, with any slow change of pace or direction, is not in the cycle.
    terms = _fourier_terms(times / duration, HARMONICS)
    trend = np.column_stack([times, times**2])
    progress = np.linalg.lstsq(np.hstack([trend, terms]), joints[:, 0])[0][:2]
    relative = joints - (trend @ progress)[:, None]
    coefficients = np.linalg.lstsq(terms, relative.reshape(count, -1))[0].reshape(
        -1, *relative.shape[1:]
    )
    floor = np.percentile(relative[:, _HEELS, 2], 10) - SOLE_M
    coefficients[0] -= (*coefficients[0, 0, :2], floor)
    return GaitCycle(float(np.hypot(*progress[0, :2])), duration, capture.leg_m, coefficients)


def _fourier_terms(phase: np.ndarray, harmonics: int) -> np.ndarray:
    angles = 2 * np.pi * np.outer(phase, np.arange(1, harmonics + 1))
    return np.column_stack([np.ones(len(phase)), np.cos(angles), np.sin(angles)])


def _misfit(values: np.ndarray, phase: np.ndarray) -> float:
    """Return the share of the values' spread that a cycle of two harmonics leaves unexplained."""
    terms = _fourier_terms(phase, 2)
    residuals = values - terms @ np.linalg.solve(terms.T @ terms, terms.T @ values)
    return float(np.sqrt(residuals.var(0).sum() / (values.var(0).sum() + 1e-12)))
