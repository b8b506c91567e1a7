"""Where each file of a session lives, relative to the session's folder."""

from pathlib import PurePosixPath

from sessions.names import TrialId

RIG_FILE = "rig.yaml"
CALIBRATION_FILE = "calibration.yaml"
SESSION_FILE = "session.yaml"
REJECTED_FOLDER = "rejected"

RECORD_FOLDER = "trials"
TRUTH_FOLDER = "track_groundTruth"
TRUTH_TIMES_FOLDER = "track_times"

RECEIVER_SUFFIXES = {"wifi": ".dat", "acoustic": ".wav"}
"""The modalities that have one file per receiver."""


def trial_file(trial: TrialId, folder: str, ending: str) -> PurePosixPath:
    return PurePosixPath(f"user{trial.user}", folder, f"{trial}{ending}")


def receiver_file(trial: TrialId, modality: str, receiver: str) -> PurePosixPath:
    return trial_file(trial, modality, f"-{receiver}{RECEIVER_SUFFIXES[modality]}")


def record_file(trial: TrialId) -> PurePosixPath:
    return trial_file(trial, RECORD_FOLDER, ".json")


def truth_file(trial: TrialId) -> PurePosixPath:
    """(frame, xy) float32 in metres."""
    return trial_file(trial, TRUTH_FOLDER, ".npy")


def truth_times_file(trial: TrialId) -> PurePosixPath:
    """(frame,) float64: seconds since the trial's start, one for each row of the truth.

    It has its own folder because Widar-style tools take every `.npy` beside the truth for a track.
    """
    return trial_file(trial, TRUTH_TIMES_FOLDER, ".npy")


def rig_version_file(version: int) -> PurePosixPath:
    """`rig.yaml` is the rig that the session began with; later ones are numbered."""
    return PurePosixPath(RIG_FILE if version == 1 else f"rig.v{version}.yaml")


def calibration_version_file(version: int) -> PurePosixPath:
    return PurePosixPath(CALIBRATION_FILE if version == 1 else f"calibration.v{version}.yaml")
