"""A trial's spectra, track and PPVP as plain arrays, for MATLAB and NumPy."""

from pathlib import Path

import numpy as np
from scipy.io import savemat

from xgait_proc.analysis import Analysis, UntrackableError
from xgait_proc.features.ppvp import MAX_SPEED, SPEEDS


def trial_arrays(
    analysis: Analysis, names: dict[str, str], directions: int
) -> dict[str, np.ndarray]:
    """Return a trial's arrays by name. One without a track, such as an activity, has spectra only.

    :param names: what each link is called in the export.
    """
    values: dict[str, object] = {"format": 1}
    for name, spectrum in analysis.spectra.items():
        parts = {
            "power": spectrum.power,
            "times": spectrum.times,
            "rates": spectrum.rates,
            "doppler_hz": spectrum.doppler_hz,
            "ends": spectrum.link.ends,
        }
        values |= {f"{names[name].replace('/', '_')}_{key}": part for key, part in parts.items()}
    try:
        track = analysis.track()
    except UntrackableError:
        pass
    else:
        profiles = analysis.ppvp(directions=directions)
        values |= {
            "track_times": track.times,
            "track_positions": track.positions,
            "track_velocities": track.velocities,
            "track_uncertainty": track.uncertainty,
            "ppvp": profiles,
            "ppvp_directions": np.linspace(0, 2 * np.pi, directions, endpoint=False),
            "ppvp_speeds": np.linspace(0, MAX_SPEED, SPEEDS, endpoint=False),
        }
    return {key: np.asarray(value) for key, value in values.items() if value is not None}


def write_arrays(file: Path, arrays: dict[str, np.ndarray]) -> None:
    """Write arrays in the format of the file's suffix. Both keep the order of the axes."""
    if file.suffix == ".mat":
        savemat(file, arrays, oned_as="column")
    else:
        np.savez(file, allow_pickle=False, **arrays)
