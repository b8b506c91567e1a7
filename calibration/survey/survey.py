"""The fixed camera's pose and every tag's, solved jointly from all the pictures."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from calibration.camera import Camera
from calibration.orientation import turned_lens, turned_size
from calibration.pictures import Picture, pack_picture, shrink, size_of
from calibration.survey.adjustment import CORNER_PX, Adjustment, adjust
from calibration.survey.apriltags import CORNERS, detect_tags, unique_tags
from calibration.survey.frame import RoomFrame
from calibration.survey.poses import (
    Pose,
    Sighting,
    camera_poses,
    choose_tag_poses,
    first_guess,
    misfit,
)
from rigs import Rig, XgaitError
from rigs.geometry.links import at_height
from rigs.geometry.spots import walking_area
from rigs.sections.tags import TagSetup
from sessions.formats.calibration import Calibration, Intrinsics

FIXED_VIEW = 0
"""The index of the fixed camera's picture."""

# These limits are chosen.
MAX_MISFIT = 1.5e-3
"""A worse sighting is left out. It is in radians, and is 2 px at 1080p behind a 70-degree lens."""
MAX_LEFT_OUT = 0.15
MAX_FLOOR_ERROR_M = 0.12
MAX_SIGHTINGS = 800
MAX_ROLL_DEGREES = 20
MIN_UPRIGHT = 0.5
"""The least vertical part of the picture's up, which allows looking down by 60 degrees."""
COPLANAR = 0.05
"""Tags lie in one plane if their spread out of it is under this share of their lesser within it."""
SHEET = (1.4, 1.8, 0)
"""The size of the paper round a tag, in tag sizes."""


@dataclass(frozen=True, eq=False)
class Survey:
    """A solved room, with notes for the user on what was left out or is doubtful."""

    calibration: Calibration
    tags: dict[int, Pose]
    viewpoints: dict[int, int]
    """By tag, how many pictures it was solved from."""
    pictures: int
    notes: list[str]


def survey_room(
    rig: Rig, lenses: Sequence[Intrinsics], view: Picture, photos: Iterable[Picture] = ()
) -> Survey:
    """Solve the room from the fixed camera's view and any further photos of the tags.

    :param lenses: one for each resolution among the pictures.
    """
    if not (setup := rig.tags):
        raise XgaitError(
            f"Rig '{rig.name}' has no 'tags'. 'xgait rig new FILE --from RIG --camera' plans some."
        )
    notes: list[str] = []
    # Feet are found in upright frames, so the fixed camera is solved upright. The others may roll.
    lens = upright_lens(view, lenses)
    view = view.upright()
    others = (_with_lens(photo, lenses) for photo in photos)
    names, sightings = _find_sightings(chain([(view, lens)], others), setup, notes)
    found = first_guess(sightings, FIXED_VIEW)
    notes += [
        f"Left out {name}: no tag connects it with the camera's view."
        for index, name in enumerate(names)
        if index not in found.views
    ]
    sightings = [s for s in sightings if s.view in found.views]
    found = adjust(found, sightings, []).found
    choose_tag_poses(found, sightings)
    free = adjust(found, sightings, [])
    sightings = _drop_misfits(free, sightings, names, notes)

    frame = RoomFrame(rig, setup, {s.tag for s in sightings})
    free.found.tags = {n: free.found.tags[n] for n in frame.tags}
    frame.check_way_up(free.found, FIXED_VIEW)
    found = frame.align(free.found)
    frame.check_size(found)
    solved = adjust(found, sightings, frame.priors())
    in_view = [s for s in sightings if s.view == FIXED_VIEW]
    if len(sightings) == len(in_view):
        _check_mirror_pose(solved, in_view, view.name)
    frame.check_placement(solved.found)
    if not frame.anchored:
        notes.append(
            "No two tags have a measured position, so the scale rests on the printed size, and the "
            "frame is the one that fits the rig's rough positions best."
        )

    if len([s for s in in_view if not setup.placed[s.tag].marks]) < 2:
        notes.append(
            "The camera sees fewer than two tags that stay up, so a bump could not be corrected. "
            "Add some on the walls in its view."
        )

    camera = Camera.from_intrinsics(lens).at(*solved.found.views[FIXED_VIEW])
    covariance = solved.covariance(FIXED_VIEW, anchored=frame.anchored)
    error = floor_error(camera, covariance, rig, view.name)
    right, down, _ = camera.rotation[2]
    if abs(right) > np.sin(np.radians(MAX_ROLL_DEGREES)) or -down < MIN_UPRIGHT:
        raise XgaitError(
            f"{view.name}: the camera is on its side or looks steeply down, and feet are found at "
            "the bottom of an upright figure. Mount it level."
            " A phone's own files say which way is up."
        )
    calibration = Calibration(
        made=datetime.now(UTC).replace(microsecond=0),
        source=f"a survey from {len(solved.found.views)} pictures",
        intrinsics=lens,
        **pose_fields(camera, float(np.sqrt(np.mean(solved.misfits**2))), error),
        family=setup.family,
        tags=_corners(solved, setup, in_view),
        picture=pack_picture(_without_floor_tags(view.image, camera, solved, setup)),
    )
    viewpoints = Counter(s.tag for s in sightings)
    return Survey(calibration, solved.found.tags, viewpoints, len(solved.found.views), notes)


def upright_lens(picture: Picture, lenses: Sequence[Intrinsics]) -> Intrinsics:
    """Return the lens of a picture once it is turned upright."""
    fitting, lens = _with_lens(picture, lenses)
    return turned_lens(lens, fitting.turns)


def _with_lens(picture: Picture, lenses: Sequence[Intrinsics]) -> tuple[Picture, Intrinsics]:
    """Return a picture and its lens. It is turned only if the lens was measured on upright ones."""
    sizes = [lens.resolution for lens in lenses]
    if picture.size not in sizes and turned_size(picture.size, picture.turns) in sizes:
        picture = picture.upright()
    return picture, lens_for(picture, lenses)


def lens_for(picture: Picture, lenses: Sequence[Intrinsics]) -> Intrinsics:
    """Return the lens with a picture's resolution.

    A lens is never rescaled, because a camera crops its sensor differently for each format.
    """
    for lens in lenses:
        if lens.resolution == picture.size:
            return lens
    given = " and ".join("{}x{}".format(*lens.resolution) for lens in lenses)
    raise XgaitError(
        f"{picture.name} is {picture.size[0]}x{picture.size[1]}, but the intrinsics are for "
        f"another resolution, {given}. Run 'xgait calibrate intrinsics' on pictures of this size."
    )


def pose_fields(camera: Camera, reprojection_px: float, floor_error_m: float) -> dict:
    """Return a pose and its quality as the fields of a `Calibration`."""
    return {
        "position": tuple(camera.position.round(5).tolist()),
        "rotation": tuple(Rotation.from_matrix(camera.rotation).as_rotvec().round(7).tolist()),
        "reprojection_px": round(reprojection_px, 3),
        "floor_error_m": round(floor_error_m, 4),
    }


def floor_error(camera: Camera, covariance: np.ndarray, rig: Rig, name: str) -> float:
    """Return the error in metres that a pose's uncertainty gives the visible parts of the paths.

    A pose that leaves too much error is refused.

    :param covariance: that of a turn about the room's axes and a shift, (6, 6).
    """
    points = at_height(walking_area(rig))
    visible = camera.sees(points)
    if camera.position[2] <= 0 or not visible.any():
        raise XgaitError(
            f"{name}: solved as a camera at {camera.position.round(2).tolist()} that sees none of "
            "the paths. Aim it at them, and check the tags' numbers and places in the rig."
        )
    rays = points[visible] - camera.position
    # How each of the six motions moves the ray's end, which then slides along it to the floor.
    moves = np.concatenate(
        [np.cross(np.eye(3)[:, None], rays), np.broadcast_to(np.eye(3)[:, None], (3, *rays.shape))]
    )
    slides = (moves - rays * moves[..., 2:] / rays[:, 2:])[..., :2]
    error = float(np.sqrt(np.einsum("ipx,ij,jpx->p", slides, covariance, slides).mean()))
    if not error <= MAX_FLOOR_ERROR_M:
        raise XgaitError(
            f"{name}: the camera's pose is ambiguous. These tags leave points on the paths "
            f"uncertain by {error:.2f} m, and {MAX_FLOOR_ERROR_M} m is the limit. Put up more or "
            "larger tags, far apart and on different walls, and add photos from other places."
        )
    return error


def _find_sightings(
    pictures: Iterable[tuple[Picture, Intrinsics]], setup: TagSetup, notes: list[str]
) -> tuple[list[str], list[Sighting]]:
    """Return the pictures' names and the rig's tags in them, and add to the notes."""
    names: list[str] = []
    sightings: list[Sighting] = []
    unlisted: set[int] = set()
    for index, (picture, lens) in enumerate(pictures):
        camera = Camera.from_intrinsics(lens)
        detections = detect_tags(picture.image, setup.family)
        found = unique_tags(detections)
        names.append(picture.name)
        notes += [
            f"Left out tag {number} in {picture.name}: it shows more than once."
            for number in sorted({each.number for each in detections} - found.keys())
        ]
        unlisted |= found.keys() - setup.placed.keys()
        sightings += [
            Sighting(index, n, camera.undistort(corners), camera.focal.mean(), setup.side(n))
            for n, corners in found.items()
            if n in setup.placed
        ]
        if not sightings:
            others = f" It shows {sorted(unlisted)}, which are not listed." if unlisted else ""
            raise XgaitError(
                f"{picture.name}: none of the rig's {setup.family} tags is in the camera's view."
                f"{others} Check tags.family and tags.placed; a tag must be 20 px across or more."
            )
        if len(sightings) > MAX_SIGHTINGS:
            raise XgaitError(
                f"The pictures show over {MAX_SIGHTINGS} tags in all, which is the limit. "
                "Choose 10 to 30 pictures that differ."
            )
    if unlisted:
        notes.append(f"Ignored tags {sorted(unlisted)}: they are not under tags.placed.")
    return names, sightings


def _drop_misfits(
    fit: Adjustment, sightings: list[Sighting], names: list[str], notes: list[str]
) -> list[Sighting]:
    """Return the sightings that fit, with a note on each of the others. Refuse if too few do."""
    angles = fit.misfits / [s.focal for s in sightings]
    kept = [s for s, angle in zip(sightings, angles, strict=True) if angle <= MAX_MISFIT]
    in_view = [s for s in sightings if s.view == FIXED_VIEW]
    kept_in_view = [s for s in kept if s.view == FIXED_VIEW]
    too_few = (
        len(kept) < (1 - MAX_LEFT_OUT) * len(sightings) or len(kept_in_view) < len(in_view) / 2
    )
    if too_few or np.median(angles) > MAX_MISFIT / 3:
        raise XgaitError(
            f"The pictures do not fit one room: the reprojection error is "
            f"{np.sqrt(np.mean(fit.misfits**2)):.1f} px. Check that zoom and focus are as for the "
            "intrinsics, that the tags are flat, and that none moved between pictures."
        )
    notes += [
        f"Left out tag {s.tag} in {names[s.view]}: it is {error:.0f} px from where the other "
        "pictures put it."
        for s, error in zip(sightings, fit.misfits, strict=True)
        if s not in kept
    ]
    return kept


def _check_mirror_pose(solved: Adjustment, seen: list[Sighting], name: str) -> None:
    """Refuse tags in one plane that look nearly the same from a second, mirrored place."""
    points = np.concatenate([solved.found.tags[s.tag].apply(s.shape) for s in seen])
    middle = points.mean(0)
    _, spreads, axes = np.linalg.svd(points - middle, full_matrices=False)
    if spreads[2] > COPLANAR * spreads[1]:
        return
    flat = (points - middle) @ axes.T * (1, 1, 0)
    corners = np.concatenate([s.corners for s in seen])
    poses = camera_poses(flat, corners, cv2.SOLVEPNP_IPPE)
    if len(poses) < 2:
        return
    best, other = sorted(misfit(pose, flat, corners) * seen[0].focal for pose in poses)
    apart = np.linalg.norm(poses[0].position - poses[1].position)
    if apart > 0.1 and other < 3 * max(best, CORNER_PX):
        raise XgaitError(
            f"{name}: the camera's pose is ambiguous. Two places {apart:.1f} m apart fit the tags "
            f"about equally ({best:.2f} and {other:.2f} px). Put up more tags, far apart and on "
            "different walls."
        )


def _corners(solved: Adjustment, setup: TagSetup, in_view: list[Sighting]) -> dict[int, list]:
    """Return each tag's corners in the room, (corner, xyz), for the calibration to keep."""
    corners = {
        n: pose.apply(CORNERS * setup.side(n) * solved.scale)
        for n, pose in sorted(solved.found.tags.items())
    }
    # They go exactly on the rays that saw them, so that an unmoved camera solves to the same pose.
    camera = solved.found.views[FIXED_VIEW]
    for s in in_view:
        depths = camera.inverse().apply(corners[s.tag])[:, 2:]
        corners[s.tag] = camera.apply(np.c_[s.corners, np.ones(4)] * depths)
    return {n: points.round(5).tolist() for n, points in corners.items()}


def _without_floor_tags(
    image: np.ndarray, camera: Camera, solved: Adjustment, setup: TagSetup
) -> np.ndarray:
    """Return the view without the floor markers' tags, which are removed before any walk."""
    image = shrink(image)
    camera = camera.resized(size_of(image))
    mask = np.zeros(image.shape[:2], np.uint8)
    for n, pose in solved.found.tags.items():
        sheet = pose.apply(CORNERS * SHEET * setup.side(n))
        if setup.placed[n].marks and setup.placed[n].mount == "floor" and camera.sees(sheet).any():
            outline = np.nan_to_num(camera.project(sheet)).round().astype(np.int32)
            cv2.fillConvexPoly(mask, outline, (255,))
    return cv2.inpaint(image, cv2.dilate(mask, np.ones((3, 3), np.uint8)), 3, cv2.INPAINT_NS)
