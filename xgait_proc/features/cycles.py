"""Gait-cycle features of one link's spectrum, after AcousticID (Xu et al., IMWUT 2019).

They need no track and no node positions. Speeds are half the path length change rate, so they
depend on the direction of the walk, as they do for that study's single speaker and microphone.
"""

import numpy as np

from xgait_proc.dsp.filters import quantile, running_mean
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.features.cadence import find_cadence, usual_cadence

TORSO_SHARE = 0.5
LEG_SHARE = 0.95
"""The torso's and the legs' speeds are those below which these shares of the echo lie."""
PHASES = 4
BAND_EDGES = np.linspace(0, 3, 13)
"""The signature's bands of speed, in multiples of the torso's mean."""

_CURVE_MEASURES = ("mean", "spread", "low", "high", "acceleration")
CYCLE_FEATURES = (
    "cycle_s",
    "cadence",
    "step_length",
    *(f"{part}_{measure}" for part in ("torso", "leg") for measure in _CURVE_MEASURES),
    *(f"phase{p}_band{b}" for p in range(1, PHASES + 1) for b in range(1, len(BAND_EDGES))),
)

_MIN_SPEED = 0.15
"""Slower echoes, in m/s, are the remains of what stands still."""
_SMOOTHING_HALF_WINDOW_S = 0.25
_WALKING_SHARE = 0.25
"""A frame shows walking if its echo has this share of the walk's usual amplitude."""
_STEADY_SHARE = 0.6
_USUAL_SPEED = 1.1
"""A link sees only part of a walker's speed, which would make strides pass for steps."""
_MIN_WALK_S = 1.0
_MIN_ENERGY = 1e-4


def cycle_features(spectrum: LinkSpectrum) -> np.ndarray:
    """Return a value for each name in `CYCLE_FEATURES`, in metres and seconds.

    All are NaN if the link shows less than a second of walking. The cycle's time, the cadence and
    the step length are NaN if the steps show no clear beat.
    """
    speeds, power = _by_speed(spectrum)
    totals = power.cumsum(1)
    torso, legs = (_percentile_speeds(totals, speeds, share) for share in (TORSO_SHARE, LEG_SHARE))
    steady = _steady_frames(totals[:, -1], torso, spectrum.hop_s)
    if np.count_nonzero(steady) * spectrum.hop_s < _MIN_WALK_S:
        return np.full(len(CYCLE_FEATURES), np.nan)

    speed = float(torso[steady].mean())
    cues = np.where(steady[:, None], np.column_stack([torso, legs]), np.nan)
    pace = max(speed, _USUAL_SPEED)
    cadence = find_cadence(cues, spectrum.hop_s, pace)
    timing = [2 / cadence, cadence, speed / cadence] if cadence else [np.nan] * 3
    curves = [_describe(curve, steady, spectrum.hop_s) for curve in (torso, legs)]
    steps = spectrum.times[steady] * (cadence or usual_cadence(pace))
    signature = _signature(totals[steady], speeds / speed, steps, legs[steady])
    return np.concatenate([timing, *curves, signature.ravel()])


def _by_speed(spectrum: LinkSpectrum) -> tuple[np.ndarray, np.ndarray]:
    """Return each bin's upper speed, and the power above the noise, whichever way it moves."""
    centre = len(spectrum.rates) // 2
    power = spectrum.power[:, centre:].astype(float) + spectrum.power[:, centre::-1]
    speeds = (spectrum.rates[centre:] + spectrum.rate_step / 2) / 2
    # The fastest quarter of the band seldom holds more than noise.
    noise = np.median(power[:, -len(speeds) // 4 :])
    return speeds, np.maximum(power - 2 * noise, 0) * (speeds > _MIN_SPEED)


def _percentile_speeds(totals: np.ndarray, speeds: np.ndarray, share: float) -> np.ndarray:
    return np.array([np.interp(share * row[-1], row, speeds) for row in totals])


def _steady_frames(echo: np.ndarray, torso: np.ndarray, hop_s: float) -> np.ndarray:
    amplitude = np.sqrt(echo)
    walking = amplitude > _WALKING_SHARE * quantile(amplitude, 0.75)
    if not walking.any():
        return walking
    half_window = round(_SMOOTHING_HALF_WINDOW_S / hop_s)
    speed = running_mean((torso * walking)[:, None], half_window)[:, 0]
    return walking & (speed > _STEADY_SHARE * quantile(speed[walking], 0.75))


def _describe(curve: np.ndarray, steady: np.ndarray, hop_s: float) -> list[float]:
    """Return the `_CURVE_MEASURES` of a speed."""
    values = curve[steady]
    acceleration = np.abs(np.gradient(curve, hop_s)[steady]).mean()
    return [values.mean(), values.std(), *np.quantile(values, [0.1, 0.9]), acceleration]


def _signature(
    totals: np.ndarray, speeds: np.ndarray, steps: np.ndarray, legs: np.ndarray
) -> np.ndarray:
    """Return the log share of the echo in each (phase, band). A step begins at the legs' peak."""
    peak = np.angle(np.sum((legs - legs.mean()) * np.exp(2j * np.pi * steps))) / (2 * np.pi)
    phases = np.rint((steps - peak) * PHASES).astype(int) % PHASES
    shares = np.diff([np.interp(BAND_EDGES, speeds, row / row[-1]) for row in totals])
    members = phases == np.arange(PHASES)[:, None]
    means = members @ shares / np.maximum(members.sum(1, keepdims=True), 1)
    return np.log10(means + _MIN_ENERGY)
