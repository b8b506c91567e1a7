"""Where photos and tags stand relative to each other: a first guess, built up photo by photo."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from calibration.survey.apriltags import CORNERS


class Pose(NamedTuple):
    """Carries points from an object's own frame into its parent's."""

    rotation: np.ndarray
    position: np.ndarray

    def apply(self, points: np.ndarray) -> np.ndarray:
        return points @ self.rotation.T + self.position

    def carry(self, inner: "Pose") -> "Pose":
        return Pose(self.rotation @ inner.rotation, self.apply(inner.position))

    def inverse(self) -> "Pose":
        return Pose(self.rotation.T, -self.position @ self.rotation)


@dataclass(frozen=True, eq=False)
class Sighting:
    """One tag in one picture."""

    view: int
    tag: int
    corners: np.ndarray
    """(corner, xy) one metre ahead of the camera, lens distortion removed."""
    focal: float
    side: float
    """The tag's size in metres."""

    @property
    def shape(self) -> np.ndarray:
        return CORNERS * self.side

    def misfit(self, camera: Pose, tag: Pose) -> float:
        """Root mean square reprojection error in pixels."""
        return self.focal * misfit(camera, tag.apply(self.shape), self.corners)


@dataclass(eq=False)
class Arrangement:
    views: dict[int, Pose]
    tags: dict[int, Pose]

    def moved(self, by: Pose) -> "Arrangement":
        views, tags = (
            {n: by.carry(p) for n, p in each.items()} for each in (self.views, self.tags)
        )
        return Arrangement(views, tags)


def misfit(camera: Pose, points: np.ndarray, seen: np.ndarray) -> float:
    local = (points - camera.position) @ camera.rotation
    if (local[:, 2] <= 0).any():
        return np.inf
    return float(np.sqrt(((local[:, :2] / local[:, 2:] - seen) ** 2).sum(1).mean()))


def camera_poses(points: np.ndarray, seen: np.ndarray, method: int) -> list[Pose]:
    """The cameras that would see these points so. IPPE gives both that a flat target allows."""
    _, rotations, shifts, _ = cv2.solvePnPGeneric(points, seen, np.eye(3), None, flags=method)
    pairs = zip(rotations, shifts, strict=True)
    poses = [Pose(cv2.Rodrigues(r)[0], t.ravel()).inverse() for r, t in pairs]
    return [pose for pose in poses if np.isfinite(pose.rotation).all()]


def first_guess(sightings: list[Sighting], start: int) -> Arrangement:
    """Place every picture that shared tags connect with picture `start`, in that one's frame."""
    found = Arrangement({start: Pose(np.eye(3), np.zeros(3))}, {})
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
        # One tag's own answers stay in the running in case another tag has been moved.
        options = camera_poses(points, seen, cv2.SOLVEPNP_SQPNP) + [
            found.tags[s.tag].carry(pose) for s in known for pose in _cameras_facing(s)
        ]
        found.views[known[0].view] = min(
            options, key=lambda pose: _cost([s.misfit(pose, found.tags[s.tag]) for s in known])
        )


def choose_tag_poses(found: Arrangement, sightings: list[Sighting]) -> None:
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
            found.views[s.view].carry(pose.inverse())
            for s in nearest
            for pose in _cameras_facing(s)
        ]
        found.tags[tag] = min(
            options, key=lambda pose: _cost([s.misfit(found.views[s.view], pose) for s in seen])
        )


def _cameras_facing(sighting: Sighting) -> list[Pose]:
    """Where the camera may be in the tag's frame."""
    points, seen = sighting.shape, sighting.corners
    return camera_poses(points, seen, cv2.SOLVEPNP_IPPE) or camera_poses(
        points, seen, cv2.SOLVEPNP_SQPNP
    )


def _cost(misfits: list[float]) -> float:
    return float(np.log1p(np.minimum(misfits, 1e6)).sum())
