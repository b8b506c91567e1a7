"""A first guess at the poses of pictures and tags, built up one picture at a time."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from calibration.survey.apriltags import CORNERS


class Pose(NamedTuple):
    """A rigid transform from an object's own frame into its parent's."""

    rotation: np.ndarray
    position: np.ndarray

    def apply(self, points: np.ndarray) -> np.ndarray:
        return points @ self.rotation.T + self.position

    def compose(self, inner: "Pose") -> "Pose":
        """Return the transform that applies `inner` and then this one."""
        return Pose(self.rotation @ inner.rotation, self.apply(inner.position))

    def inverse(self) -> "Pose":
        return Pose(self.rotation.T, -self.position @ self.rotation)


@dataclass(frozen=True, eq=False)
class Sighting:
    """One tag in one picture."""

    view: int
    tag: int
    corners: np.ndarray
    """Its corners (corner, xy) one metre ahead of the camera, without lens distortion."""
    focal: float
    """The picture's focal length in pixels."""
    side: float
    """The tag's size in metres."""

    @property
    def shape(self) -> np.ndarray:
        """The corners in the tag's own frame, (corner, xyz) in metres."""
        return CORNERS * self.side

    def misfit(self, camera: Pose, tag: Pose) -> float:
        """Return the root mean square reprojection error in pixels."""
        return self.focal * misfit(camera, tag.apply(self.shape), self.corners)


@dataclass(eq=False)
class PoseGraph:
    """The poses of pictures, by index, and of tags, by number, in one frame."""

    views: dict[int, Pose]
    tags: dict[int, Pose]

    def moved(self, by: Pose) -> "PoseGraph":
        """Return the arrangement after one transform of everything in it."""
        views = {n: by.compose(pose) for n, pose in self.views.items()}
        tags = {n: by.compose(pose) for n, pose in self.tags.items()}
        return PoseGraph(views, tags)


def misfit(camera: Pose, points: np.ndarray, seen: np.ndarray) -> float:
    """Return the root mean square reprojection error of points (point, xyz), in radians."""
    local = (points - camera.position) @ camera.rotation
    if (local[:, 2] <= 0).any():
        return np.inf
    return float(np.sqrt(((local[:, :2] / local[:, 2:] - seen) ** 2).sum(1).mean()))


def camera_poses(points: np.ndarray, seen: np.ndarray, method: int) -> list[Pose]:
    """Return the camera poses that fit points to `seen`. IPPE gives both of a flat target's."""
    _, rotations, shifts, _ = cv2.solvePnPGeneric(points, seen, np.eye(3), None, flags=method)
    pairs = zip(rotations, shifts, strict=True)
    poses = [Pose(cv2.Rodrigues(r)[0], t.ravel()).inverse() for r, t in pairs]
    return [pose for pose in poses if np.isfinite(pose.rotation).all()]


def first_guess(sightings: list[Sighting], start: int) -> PoseGraph:
    """Place every picture that shared tags connect with picture `start`, in that one's frame."""
    found = PoseGraph({start: Pose(np.eye(3), np.zeros(3))}, {})
    while True:
        choose_tag_poses(found, sightings)
        usable: dict[int, list[Sighting]] = {}
        for sighting in sightings:
            if sighting.view not in found.views and sighting.tag in found.tags:
                usable.setdefault(sighting.view, []).append(sighting)
        if not usable:
            return found
        known = max(usable.values(), key=len)
        points = np.concatenate([found.tags[s.tag].apply(s.shape) for s in known])
        seen = np.concatenate([s.corners for s in known])
        # The poses from single tags are candidates too, in case another tag has been moved.
        options = camera_poses(points, seen, cv2.SOLVEPNP_SQPNP) + [
            found.tags[s.tag].compose(pose) for s in known for pose in _cameras_facing(s)
        ]
        found.views[known[0].view] = min(
            options, key=lambda pose: _cost([s.misfit(pose, found.tags[s.tag]) for s in known])
        )


def choose_tag_poses(found: PoseGraph, sightings: list[Sighting]) -> None:
    """Give each tag the pose that the placed pictures agree on best.

    A small tag looks almost the same tilted either way, and only another viewpoint tells which.
    """
    by_tag: dict[int, list[Sighting]] = {}
    for sighting in sightings:
        if sighting.view in found.views:
            by_tag.setdefault(sighting.tag, []).append(sighting)
    for tag, seen in by_tag.items():
        nearest = sorted(seen, key=lambda s: -np.ptp(s.corners, axis=0).prod())[:3]
        options = [found.tags[tag]] if tag in found.tags else []
        options += [
            found.views[s.view].compose(pose.inverse())
            for s in nearest
            for pose in _cameras_facing(s)
        ]
        found.tags[tag] = min(
            options, key=lambda pose: _cost([s.misfit(found.views[s.view], pose) for s in seen])
        )


def _cameras_facing(sighting: Sighting) -> list[Pose]:
    """Return the poses that the camera may have in the tag's frame."""
    poses = camera_poses(sighting.shape, sighting.corners, cv2.SOLVEPNP_IPPE)
    if poses:
        return poses
    return camera_poses(sighting.shape, sighting.corners, cv2.SOLVEPNP_SQPNP)


def _cost(misfits: list[float]) -> float:
    """Return a total of errors in pixels that one outlier cannot dominate."""
    return float(np.log1p(np.minimum(misfits, 1e6)).sum())
