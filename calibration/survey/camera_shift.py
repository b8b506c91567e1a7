"""Notices that the fixed camera has moved, and finds where it now points."""

from datetime import UTC, datetime

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from calibration.camera import Camera
from calibration.pictures import Picture, grey, pack_picture, shrink, size_of, unpack_picture
from calibration.survey.adjustment import CORNER_PX
from calibration.survey.apriltags import detect_tags, unique_tags
from calibration.survey.poses import Pose, camera_poses, misfit
from calibration.survey.survey import MAX_MISFIT, floor_error, pose_fields
from rigs import Rig, XgaitError
from sessions.formats.calibration import Calibration

# These limits are chosen.
BUMP = 3.5e-4
"""The least shift that is a bump, as a share of the picture's width. It is 0.7 px at 1080p, or
2 cm of floor at 6 m from 1 m high."""
LEAST_BUMP_PX = 0.25
MAX_SLIDE_M = 0.25
"""Further than this is a new set-up or a changed zoom, which the tags alone cannot tell apart."""
MAX_MATCH_ERROR = 8
"""A corner whose surroundings differ by more grey levels than this has gone or is covered."""
MIN_MATCHED = 0.1
SHIFT_QUANTILE = 0.3
"""A bump shifts every corner, so a low quantile shows it, and a swaying walker cannot reach it."""

_AGAIN = "Run 'xgait calibrate room' again, and pass its file to 'xgait truth --calibration'."


def same_view(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether two pictures show the room in one place, whatever the light or people."""
    before, after = (_texture(image) for image in (first, cv2.resize(second, size_of(first))))
    corners = cv2.goodFeaturesToTrack(grey(first), 150, 0.02, first.shape[1] / 80)
    if corners is None:
        return False
    moved, found, errors = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy())
    matched = (found.ravel() > 0) & (errors.ravel() < MAX_MATCH_ERROR)
    if matched.mean() <= MIN_MATCHED:
        return False
    shifts = np.linalg.norm(moved - corners, axis=-1).ravel()[matched]
    return bool(np.quantile(shifts, SHIFT_QUANTILE) < _limit_px(first.shape[1]))


def relocate(calibration: Calibration, view: Picture, rig: Rig) -> Calibration:
    """Return the calibration itself if its tags have not shifted, or else one solved from them."""
    camera = Camera.from_calibration(calibration)
    found = unique_tags(detect_tags(view.image, calibration.family))
    numbers = [number for number in found if number in calibration.tags]
    points = np.array([calibration.tags[number] for number in numbers]).reshape(-1, 4, 3)
    pixels = np.array([found[number] for number in numbers]).reshape(-1, 4, 2)
    shifts = np.linalg.norm((camera.project(points) - pixels).mean(1), axis=1)
    if numbers and np.mean(shifts < _limit_px(camera.size[0])) > 0.5:
        return calibration
    if len(numbers) < 2:
        raise XgaitError(
            f"the picture is not the calibration's, and it shows {len(numbers)} of the surveyed "
            f"tags where 2 are needed to find the camera again. {_AGAIN}"
        )

    seen = camera.undistort(pixels)
    focal = camera.focal.mean()
    _, misfits, _ = _solve(points, seen, focal)
    agree = misfits < MAX_MISFIT / 2
    if agree.sum() <= max(len(numbers) / 2, 1):
        raise XgaitError(f"the tags fit no pose, so they or the zoom have changed. {_AGAIN}")
    pose, misfits, covariance = _solve(points[agree], seen[agree], focal)
    if (slide := np.linalg.norm(pose.position - camera.position)) > MAX_SLIDE_M:
        raise XgaitError(f"the camera has moved {slide:.2f} m, or its zoom has changed. {_AGAIN}")
    bumped = camera.at(*pose)
    turn = Rotation.from_matrix(pose.rotation @ camera.rotation.T).magnitude()
    error = np.hypot(floor_error(bumped, covariance, rig, view.name), calibration.floor_error_m)
    reprojection_px = float(np.sqrt(np.mean(misfits**2)) * focal)
    empty_room = _reframed(unpack_picture(calibration.picture), camera, bumped, view)
    return calibration.model_copy(
        update={
            "made": datetime.now(UTC).replace(microsecond=0),
            "source": f"the tags in {view.name}, after the camera turned by "
            f"{np.degrees(turn):.2f} degrees and moved by {100 * slide:.1f} cm",
            **pose_fields(bumped, reprojection_px, float(error)),
            "picture": pack_picture(empty_room),
        }
    )


def _limit_px(width: int) -> float:
    return max(BUMP * width, LEAST_BUMP_PX)


def _texture(image: np.ndarray) -> np.ndarray:
    """Return each pixel divided by its surroundings, which a change of light leaves alone."""
    plain = grey(image)
    return cv2.divide(plain, cv2.blur(plain, (25, 25)), scale=110)


def _solve(
    points: np.ndarray, seen: np.ndarray, focal: float
) -> tuple[Pose, np.ndarray, np.ndarray]:
    """Return the camera's pose, each tag's error in radians, and the pose's covariance.

    :param points: the tags' corners in the room, (tag, corner, xyz).
    :param seen: where they appear, one metre ahead of the camera, (tag, corner, xy).
    """
    corners = points.reshape(-1, 3)
    rays = seen.reshape(-1, 2)
    start = camera_poses(corners, rays, cv2.SOLVEPNP_SQPNP)[0]

    def pose_at(steps: np.ndarray) -> Pose:
        turn = Rotation.from_rotvec(steps[:3]).as_matrix()
        return Pose(turn @ start.rotation, start.position + steps[3:])

    def residuals(steps: np.ndarray) -> np.ndarray:
        local = pose_at(steps).inverse().apply(corners)
        return (local[:, :2] / local[:, 2:] - rays).ravel() * focal / CORNER_PX

    fit = least_squares(residuals, np.zeros(6), loss="soft_l1", f_scale=2)
    pose = pose_at(fit.x)
    misfits = np.array([misfit(pose, *tag) for tag in zip(points, seen, strict=True)])
    return pose, misfits, np.linalg.inv(fit.jac.T @ fit.jac + 1e-3 * np.eye(6))


def _reframed(empty: np.ndarray, old: Camera, new: Camera, view: Picture) -> np.ndarray:
    """Return the empty room as the new pose sees it, taking everything to be floor or far away."""
    size = size_of(empty)
    old, new = old.resized(size), new.resized(size)
    rays = new.rays(np.dstack(np.meshgrid(*map(np.arange, size))).astype(float))
    reach = new.position[2] / np.maximum(-rays[..., 2:], new.position[2] / 8)
    source = np.nan_to_num(old.project(new.position + rays * reach), nan=-1).astype(np.float32)
    edges = shrink(view.image, size[0])
    return cv2.remap(empty, source, None, cv2.INTER_LINEAR, edges, cv2.BORDER_TRANSPARENT)
