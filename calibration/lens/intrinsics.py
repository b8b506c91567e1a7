"""Finds a lens's focal length, centre and distortion from pictures of a board."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from calibration.lens.boards import Board, BoardView
from calibration.orientation import turned, turned_size
from calibration.pictures import Picture
from rigs import XgaitError
from rigs.geometry.links import at_height
from sessions.formats.calibration import Intrinsics

# These limits are chosen.
MIN_VIEWS = 5
MAX_FOCAL_ERROR = 0.01
MIN_TILT_SPREAD_DEGREES = 10
MAX_REPROJECTION = 2e-3
"""The largest reprojection error, as a share of the picture's width."""
OUTLIER_RATIO = 3
OUTLIER_PX = 0.5
"""A view is left out if its error is over this, and over `OUTLIER_RATIO` times the median."""
GOOD_REACH = 0.8
"""The share of the way to the picture's corners that boards must reach to determine k3."""

_ADVICE = {
    "chess": (
        "inner corners, one fewer than squares, and keep the whole board in the picture. "
        "If its white squares hold markers, write charuco and count the squares."
    ),
    "charuco": "squares, and come close enough for each marker to be 20 px across.",
    "circles": "circles, and keep the whole board in the picture.",
}


@dataclass(frozen=True)
class LensFit:
    """A fitted lens, and how well the pictures determine it."""

    intrinsics: Intrinsics
    views: int
    skipped: dict[str, str]
    """The pictures that were left out, each with the reason."""
    focal_error: float
    """The focal length's standard deviation, as a share of it."""
    reach: float
    """The share of the way to the picture's corners that the board reached."""

    def summary(self) -> str:
        """Return the fit and any advice as text for the user."""
        (fx, _, cx), (_, fy, cy), _ = self.intrinsics.camera_matrix
        width, height = self.intrinsics.resolution
        lines = [f"Left out {name}: {reason}." for name, reason in self.skipped.items()]
        lines.append(
            f"{self.views} views at {width}x{height}: focal length {fx:.1f} x {fy:.1f} px "
            f"(+-{self.focal_error:.2%}, {np.degrees(2 * np.arctan(width / 2 / fx)):.1f} degrees "
            f"across), centre ({cx:.1f}, {cy:.1f}), reprojection error "
            f"{self.intrinsics.reprojection_px:.2f} px."
        )
        if self.reach < GOOD_REACH:
            lines.append(
                f"The board reached only {self.reach:.0%} of the way to the picture's corners, so "
                "distortion there is extrapolated. Add views with the board in the corners."
            )
        return "\n".join(lines)


def calibrate_lens(pictures: Iterable[Picture], board: Board) -> LensFit:
    """Fit the lens, leaving out blurred views and refusing a set that cannot determine it."""
    views: dict[str, BoardView] = {}
    skipped: dict[str, str] = {}
    first: Picture | None = None
    find = board.finder()
    for picture in pictures:
        if first is None:
            first = picture
        picture = _in_frame_of(picture, first)
        if view := find(picture.image):
            views[picture.name] = view
        elif board.kind == "charuco":
            skipped[picture.name] = "too little of the board was found"
        else:
            skipped[picture.name] = "the whole board was not found"
    if not first or len(views) < MIN_VIEWS:
        raise XgaitError(
            f"The board {board} was found in {len(views)} of {len(views) + len(skipped)} "
            f"pictures, and {MIN_VIEWS} are needed. Check that {board.columns}x{board.rows} counts "
            f"the {_ADVICE.get(board.kind, _ADVICE['circles'])}"
        )
    while True:
        fit, errors = _fit(views, first.size, skipped)
        worst = list(views)[errors.argmax()]
        limit = max(OUTLIER_RATIO * np.median(errors), OUTLIER_PX)
        if errors.max() < limit or len(views) == MIN_VIEWS:
            break
        skipped[worst] = f"its error of {errors.max():.1f} px suggests blur or a bent board"
        del views[worst]
    if (error := float(np.sqrt(np.mean(errors**2)))) > MAX_REPROJECTION * first.size[0]:
        raise XgaitError(
            f"The views fit one lens only to {error:.1f} px. Glue the board to something flat, "
            "fix the zoom and the focus, and take them again."
        )
    return fit


def _in_frame_of(picture: Picture, first: Picture) -> Picture:
    """Return a picture the same way round as the first.

    A phone stores all of them as its sensor saw them, but some programs turn the pixels.
    """
    if picture.size == first.size:
        return picture
    turns = picture.turns - first.turns
    if turned_size(picture.size, turns) != first.size:
        raise XgaitError(
            f"{picture.name} is {picture.size[0]}x{picture.size[1]}, but {first.name} is "
            f"{first.size[0]}x{first.size[1]}. Calibrate each resolution by itself."
        )
    return Picture(picture.name, turned(picture.image, turns))


def _fit(
    views: dict[str, BoardView], size: tuple[int, int], skipped: dict[str, str]
) -> tuple[LensFit, np.ndarray]:
    """Return the fit to these views, and each view's error in pixels."""
    half = np.divide(size, 2)
    found = [pixels.astype(np.float32) for _, pixels in views.values()]
    reach = np.linalg.norm(np.concatenate(found) - half, axis=1).max() / np.linalg.norm(half)
    error, matrix, distortion, rotations, _, deviations, _, errors = cv2.calibrateCameraExtended(
        [at_height(points).astype(np.float32) for points, _ in views.values()],
        found,
        size,
        np.eye(3),
        np.zeros(5),
        flags=cv2.CALIB_FIX_K3 if reach < GOOD_REACH else 0,
    )
    normals = np.array([cv2.Rodrigues(rotation)[0][:, 2] for rotation in rotations])
    spread = np.degrees(np.arccos(min(np.abs(normals @ normals.T).min(), 1)))
    focal_error = float(deviations.flat[0] / abs(matrix[0, 0]))
    # A blurred view inflates the error, so judge it by the typical one.
    typical = focal_error * np.median(errors) / max(error, 1e-9)
    if spread < MIN_TILT_SPREAD_DEGREES or not typical < MAX_FOCAL_ERROR or matrix.min() < 0:
        raise XgaitError(
            f"These {len(found)} views are too alike to give the focal length. Tilt the board by "
            "about 30 degrees in different directions, and let it fill a third of the picture."
        )
    intrinsics = Intrinsics(
        resolution=size,
        camera_matrix=matrix.round(3).tolist(),
        distortion=distortion.ravel().round(6).tolist(),
        reprojection_px=round(error, 3),
    )
    return LensFit(intrinsics, len(found), skipped, focal_error, reach), errors.ravel()
