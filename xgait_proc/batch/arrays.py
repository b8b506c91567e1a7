"""A trial's CSI, spectra, track, PPVP, truth and labels as plain arrays, for MATLAB and NumPy."""

import io
import re
from contextlib import suppress

import numpy as np
from scipy.io import savemat

from rigs import XgaitError
from sessions.labelled import PERSON_LABELS
from sessions.session import Trial
from xgait_proc.analysis import Analysis, UntrackableError
from xgait_proc.features.ppvp import MAX_SPEED, SPEEDS

MAX_MATLAB_NAME = 63


def trial_arrays(
    analysis: Analysis, names: dict[str, str], directions: int = 360
) -> dict[str, np.ndarray]:
    """Return a trial's arrays by name. Sound is left out, since it may hold speech.

    :param names: what each link is called in the export.
    """
    values: dict[str, object] = {"format": 1}
    for name, spectrum in analysis.spectra.items():
        parts: dict[str, object] = {
            "power": spectrum.power,
            "times": spectrum.times,
            "rates": spectrum.rates,
            "doppler_hz": spectrum.doppler_hz,
            "ends": spectrum.link.ends,
        }
        values |= {f"{names[name].replace('/', '_')}_{key}": part for key, part in parts.items()}
    for name, signal in analysis.signals.items():
        if signal.is_channel:
            parts = {"csi": signal.values, "csi_times": signal.times}
            parts["subcarrier_hz"] = signal.subcarrier_hz
            values |= {f"{names[name].replace('/', '_')}_{key}": v for key, v in parts.items()}
    with suppress(XgaitError):  # Truth that belongs to another walk is left out.
        if truth := analysis.truth:
            values |= {"truth_positions": truth.positions, "truth_times": truth.times}
    values |= _labels(analysis.trial)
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


def encode_arrays(arrays: dict[str, np.ndarray], kind: str) -> bytes:
    """Return arrays as a `mat` or an `npz` file. Both keep the order of the axes."""
    content = io.BytesIO()
    if kind == "mat":
        savemat(content, arrays, oned_as="column")
    else:
        np.savez(content, allow_pickle=False, **arrays)
    return content.getvalue()


def public_labels(trial: Trial) -> dict[str, str]:
    """Return what a trial's name and its table say of it, with people as numbers."""
    name = trial.id
    own = {key: value for key, value in trial.labels.items() if key not in PERSON_LABELS}
    named = {"path": name.path, "activity": name.activity}
    if name.day and "session" not in own:
        named["day"] = name.day
    return {"user": f"user{name.user}"} | {k: str(v) for k, v in named.items() if v} | own


def _labels(trial: Trial) -> dict[str, str]:
    """Return each label under a name that MATLAB accepts. People are numbers."""
    own = trial.record.labels if trial.record else {}
    name = trial.id
    fixed = {"trial": str(name), "repetition": name.repetition, "activity": name.activity or "walk"}
    labels = fixed | public_labels(trial) | {k: v for k, v in own.items() if k not in PERSON_LABELS}
    return {
        re.sub(r"\W", "_", f"label_{key}", flags=re.ASCII)[:MAX_MATLAB_NAME]: str(value)
        for key, value in labels.items()
    }
