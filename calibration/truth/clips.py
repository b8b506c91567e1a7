"""Extracts the trajectory from one movie, a frame at a time."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from calibration.camera import Camera
from calibration.pictures import median_image, read_view, size_of, unpack_picture
from calibration.survey.camera_shift import relocate, same_view
from calibration.truth.background import clip_background
from calibration.truth.floor import FloorContact, WalkingArea
from calibration.truth.keypoints import PoseNetwork
from calibration.truth.movie import Movie
from calibration.truth.silhouettes import DetectedPerson, find_people
from calibration.truth.trajectory import Trajectory, follow
from rigs import Rig, XgaitError
from sessions.formats.calibration import Calibration

SAMPLES = 13
"""The background is estimated from this many frames."""
STILLS = 6
MAX_FRAMES = 110_000
"""This is an hour at 30 frames a second. A few hundred bytes are kept for each frame."""

Finder = Callable[[np.ndarray], list[DetectedPerson]]


class Calibrations:
    """A session's calibrations by version, to which a bumped camera adds. Threads may share it."""

    def __init__(
        self, versions: dict[int, Calibration], store: Callable[[Calibration], int]
    ) -> None:
        self.versions = versions
        self._store = store
        self.added: list[int] = []
        self._choosing = threading.Lock()

    def version_for(self, movie: Movie, picture: np.ndarray, expected: int, rig: Rig) -> int:
        """Return the version that fits: the expected one, one made after a bump, or a new one."""
        with self._choosing:
            base = self.versions[expected]
            size = movie.size
            if size != base.intrinsics.resolution:
                raise XgaitError(
                    "the clip is {}x{}, but the calibration is for {}x{}. Calibrate the camera at "
                    "the clip's resolution.".format(*size, *base.intrinsics.resolution)
                )
            same_survey = [n for n, each in self.versions.items() if each.tags == base.tags]
            others = [n for n in reversed(same_survey) if n != expected]
            for version in [expected, *others]:
                if same_view(unpack_picture(self.versions[version].picture), picture):
                    return version
            found = relocate(base, read_view(movie.parts[0]).upright(), rig)
            if found is base:
                return expected
            version = self._store(found)
            self.versions[version] = found
            self.added.append(version)
            return version


@dataclass(frozen=True, eq=False)
class Extraction:
    """A movie's trajectory, with what is needed to draw it over the frames."""

    trajectory: Trajectory
    feet: np.ndarray
    """The pixel of the nearest foot in each frame, or NaN, as (frame, xy)."""
    camera: Camera
    """The camera at the size of the stills."""
    version: int
    stills: dict[int, np.ndarray]
    """A few frames, by index."""


def extract(
    movie: Movie,
    rig: Rig,
    calibrations: Calibrations,
    expected: int,
    network: PoseNetwork | None = None,
) -> Extraction:
    """Follow the walker through a movie.

    :param expected: the calibration version that was in force when it was filmed.
    """
    # The decoder's threads fill the other cores; OpenCV's would only spin against them.
    cv2.setNumThreads(-1 if network else 1)
    chosen = still_indices(movie)
    samples = movie.sample_frames(SAMPLES)
    if not same_view(samples[0], samples[-1]):
        raise XgaitError("the camera moved during the clip, or its view is blocked. Retake it.")
    version = calibrations.version_for(movie, median_image(samples), expected, rig)
    calibration = calibrations.versions[version]
    camera = Camera.from_calibration(calibration).resized(size_of(samples[0]))
    floor = WalkingArea(rig, camera)
    people_in: Finder
    if network:
        people_in = network.find_people
    else:
        people_in = finder(clip_background(samples, unpack_picture(calibration.picture), floor))
    del samples

    times: list[float] = []
    frames: list[list[FloorContact]] = []
    stills = {}
    for index, (time, frame) in enumerate(movie.frames()):
        times.append(time)
        located = [floor.locate(person) for person in people_in(frame)]
        frames.append([contact for contact in located if contact])
        if index in chosen:
            stills[index] = frame
    trajectory = follow(
        np.array(times) - times[0], frames, camera.position[:2], ankles=bool(network)
    )
    feet = np.array([found[0].pixel if found else (np.nan, np.nan) for found in frames])
    return Extraction(trajectory, feet, camera, version, stills)


def finder(background: np.ndarray) -> Finder:
    """Return a function that finds people as what differs from this background."""
    return lambda frame: find_people(frame, background)


def still_indices(movie: Movie) -> set[int]:
    """Return the indices of the frames for the overlay, refusing a movie that is too long."""
    count = movie.frame_count
    if count > MAX_FRAMES:
        raise XgaitError(
            f"{movie.parts[0]}: {count} frames are over the limit of {MAX_FRAMES}. Split it."
        )
    return set(np.linspace(0.1 * count, 0.9 * count, STILLS).astype(int).tolist())
