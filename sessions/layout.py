"""Where each file of a session lives, relative to the session's folder."""

from collections.abc import Callable
from pathlib import Path, PurePosixPath

from sessions.names import TrialId

RIG_FILE = "rig.yaml"
CALIBRATION_FILE = "calibration.yaml"
SESSION_FILE = "session.yaml"
LOCATION_FILE = "location.json"
REJECTED_FOLDER = "rejected"
REJECTION_FILE = "rejection.json"
NOTES_FOLDER = "notes"
LOGS_FOLDER = "logs"
PARTICIPANTS_FILE = "participants.yaml"
VISITS_FILE = "visits.yaml"
WITHDRAWALS_FOLDER = "withdrawals"

LEDGER_FOLDER = ".xgait"
"""Where an imported set, or a folder of results, notes whose data it holds."""
LOCK_FILE = ".lock"
INCOMING_FOLDER = ".incoming"
OUTGOING_FOLDER = ".outgoing"

RECORD_FOLDER = "trials"
LATE_FOLDER = "attachments"
RECORDS = f"user*/{RECORD_FOLDER}/[!.]*.json"
LATE_RECORDS = f"user*/{LATE_FOLDER}/[!.]*.json"
TRUTH_FOLDER = "track_groundTruth"
TRUTH_TIMES_FOLDER = "track_times"

PERSONAL_DATA = (
    "user[0-9]*",
    REJECTED_FOLDER,
    NOTES_FOLDER,
    LOGS_FOLDER,
    WITHDRAWALS_FOLDER,
    PARTICIPANTS_FILE,
    VISITS_FILE,
    INCOMING_FOLDER,
    OUTGOING_FOLDER,
)
"""Patterns for everything in a session that says something about a participant."""

RESERVED_FOLDERS = (RECORD_FOLDER, LATE_FOLDER, TRUTH_FOLDER.lower(), TRUTH_TIMES_FOLDER)

RECEIVER_SUFFIXES = {"wifi": ".dat", "acoustic": ".wav"}
"""The modalities that have one file per receiver."""


def trial_file(trial: TrialId, folder: str, ending: str) -> PurePosixPath:
    return PurePosixPath(f"user{trial.user}", folder, f"{trial}{ending}")


def receiver_file(trial: TrialId, modality: str, receiver: str) -> PurePosixPath:
    return trial_file(trial, modality, f"-{receiver}{RECEIVER_SUFFIXES[modality]}")


def device_file(trial: TrialId, device: str, suffix: str) -> PurePosixPath:
    """Return the path of the file that a device such as `wifi/r1` or `video` recorded."""
    folder, _, receiver = device.partition("/")
    return trial_file(trial, folder, f"-{receiver}{suffix}" if receiver else suffix)


def late_record_file(trial: TrialId, source: str) -> PurePosixPath:
    return trial_file(trial, LATE_FOLDER, f".{source.replace('/', '-')}.json")


def late_record_pattern(trial: TrialId) -> str:
    return str(late_record_file(trial, "*"))


def rejected_folder(trial: TrialId | str, take: str) -> PurePosixPath:
    """Return a rejected take's folder, in which its files are laid out as in the session."""
    return PurePosixPath(REJECTED_FOLDER, f"{trial}.{take}")


def record_file(trial: TrialId) -> PurePosixPath:
    return trial_file(trial, RECORD_FOLDER, ".json")


def truth_file(trial: TrialId) -> PurePosixPath:
    """Return the path of the true positions: (frame, xy), float32, in metres."""
    return trial_file(trial, TRUTH_FOLDER, ".npy")


def truth_times_file(trial: TrialId) -> PurePosixPath:
    """Return the path of the truth's times: (frame,), float64, seconds since the trial's start.

    It has its own folder because Widar-style tools take every `.npy` beside the truth for a track.
    """
    return trial_file(trial, TRUTH_TIMES_FOLDER, ".npy")


def withdrawal_file(user: int) -> PurePosixPath:
    return PurePosixPath(WITHDRAWALS_FOLDER, f"{user}.json")


def rig_version_file(version: int) -> PurePosixPath:
    """Return `rig.yaml` for the rig that the session began with. Later ones are numbered."""
    return PurePosixPath(RIG_FILE if version == 1 else f"rig.v{version}.yaml")


def calibration_version_file(version: int) -> PurePosixPath:
    return PurePosixPath(CALIBRATION_FILE if version == 1 else f"calibration.v{version}.yaml")


def plan_version_file(version: int) -> PurePosixPath:
    return PurePosixPath("plan.yaml" if version == 1 else f"plan.v{version}.yaml")


def latest_version(folder: Path, version_file: Callable[[int], PurePosixPath]) -> int:
    """Count the versions of the rig, plan or calibration that a session holds."""
    count = 0
    while (folder / version_file(count + 1)).exists():
        count += 1
    return count
