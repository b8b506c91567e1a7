"""A camera's lens and its place in the room, and their versions within a session."""

from datetime import datetime
from pathlib import Path, PurePosixPath

from pydantic import Field, field_validator

from rigs import Format, StrictModel, XgaitError, dump_model, load_model
from rigs.sections.camera import Pixels
from rigs.sections.tags import Family, TagId
from sessions import layout
from sessions.names import TrialId

Triple = tuple[float, float, float]
Matrix = tuple[Triple, Triple, Triple]


class Intrinsics(StrictModel):
    """A lens at one zoom, focus and resolution, in OpenCV's model."""

    format: Format = 1
    resolution: tuple[Pixels, Pixels]
    """The picture's [width, height] in pixels."""
    camera_matrix: Matrix
    """[[fx, 0, cx], [0, fy, cy], [0, 0, 1]] in pixels."""
    distortion: tuple[float, float, float, float, float]
    """OpenCV's coefficients k1, k2, p1, p2 and k3."""
    reprojection_px: float | None = None
    """The root mean square error over the board's points."""

    @field_validator("camera_matrix")
    @classmethod
    def _check_matrix(cls, matrix: Matrix) -> Matrix:
        (fx, skew, _), (zero, fy, _), last = matrix
        if min(fx, fy) <= 0 or skew or zero or last != (0, 0, 1):
            raise ValueError("write it as [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], with fx, fy > 0")
        return matrix


class Calibration(StrictModel):
    """Where the fixed camera stands, and what is needed to find that again after a bump."""

    format: Format = 1
    made: datetime
    source: str
    """What it was solved from."""
    intrinsics: Intrinsics
    position: Triple
    """The camera's position in metres, in the room's frame."""
    rotation: Triple
    """The rotation vector, in radians, from the camera's right, down and ahead to the room."""
    reprojection_px: float
    floor_error_m: float
    """The error that this pose's uncertainty is expected to add to a point on the paths."""
    family: Family
    tags: dict[TagId, tuple[Triple, Triple, Triple, Triple]]
    """Each tag's corners in the room: bottom left, bottom right, top right, top left."""
    picture: str = Field(repr=False, pattern=r"^[A-Za-z0-9+/]+=*$")
    """The empty room as this camera sees it: a JPEG in base 64."""


def calibration_beside(rig_file: Path) -> Path:
    """Return where a rig's calibration is kept: `office.yaml` has `office.calibration.yaml`."""
    return rig_file.with_suffix(f".{layout.CALIBRATION_FILE}")


def calibration_text(rig_file: Path) -> str | None:
    """Return what a session with this rig should store, or None if the room is not calibrated."""
    file = calibration_beside(rig_file)
    return dump_model(load_model(file, Calibration)) if file.exists() else None


def stored_calibrations(session: Path) -> dict[int, Calibration]:
    """Return a session's calibrations by version."""
    name = layout.calibration_version_file
    versions = range(1, layout.latest_version(session, name) + 1)
    return {version: load_model(session / name(version), Calibration) for version in versions}


def check_replaceable(file: Path, kind: type[Intrinsics | Calibration]) -> None:
    """Refuse to replace anything but an earlier result of this kind, just as xgait wrote it."""
    if not file.exists():
        return
    name = kind.__name__.lower()
    try:
        earlier = load_model(file, kind)
    except XgaitError:
        raise XgaitError(
            f"{file} exists and holds no {name}. Move it, or choose another --out."
        ) from None
    is_as_written = file.read_text("utf-8", "replace") == dump_model(earlier)
    if not is_as_written or earlier.reprojection_px is None:
        raise XgaitError(
            f"{file} was not written by xgait, or has been edited since. "
            "Move it, or choose another --out."
        )


def check_same_resolution(file: Path, lens: Intrinsics) -> None:
    """Refuse to replace the lens for one resolution with that for another, as both are needed."""
    if not file.exists():
        return
    width, height = load_model(file, Intrinsics).resolution
    if (width, height) != lens.resolution:
        raise XgaitError(
            f"{file} holds the lens for {width}x{height}, and these pictures are "
            f"{lens.resolution[0]}x{lens.resolution[1]}. Choose another --out to keep both."
        )


def truth_frames_file(trial: TrialId) -> PurePosixPath:
    """Return the CSV file with a row for every frame of a trial's clip, hidden ones too."""
    return layout.trial_file(trial, "track_frames", ".csv")


def overlay_file(trial: TrialId, suffix: str) -> PurePosixPath:
    """Return the file that shows a trial's truth over its clip, as `.jpg` or `.mp4`."""
    return layout.trial_file(trial, "track_overlay", suffix)
