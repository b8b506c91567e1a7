"""One clip in, one trajectory out, in memory that does not depend on the clip's length."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from calibration.camera import Camera
from calibration.pictures import (
    clip_shape,
    median_image,
    read_frames,
    read_view,
    sample_frames,
    size_of,
    unpack_picture,
)
from calibration.survey.camera_shift import relocate, same_view
from calibration.truth.background import clip_background
from calibration.truth.floor import Floor, Footing
from calibration.truth.keypoints import PoseNetwork
from calibration.truth.silhouettes import DetectedPerson, find_people
from calibration.truth.trajectory import Trajectory, follow
from rigs import Rig, XgaitError
from sessions.formats.calibration import Calibration

SAMPLES = 13
STILLS = 6
MAX_FRAMES = 110_000
"""An hour at 30 frames a second. A few hundred bytes are kept for each."""

Finder = Callable[[np.ndarray], list[DetectedPerson]]


class Calibrations:
    """A session's calibrations by version, to which a bumped camera adds. Threads may share it."""

    def __init__(
        self, versions: dict[int, Calibration], store: Callable[[Calibration], int]
    ) -> None:
        self.versions, self._store = versions, store
        self.added: list[int] = []
        self._choosing = threading.Lock()

    def version_for(self, file: Path, picture: np.ndarray, expected: int, rig: Rig) -> int:
        """The version that fits a clip: the expected one, one made after a bump, or a new one."""
        with self._choosing:
            base, size = self.versions[expected], clip_shape(file)[0]
            if size != base.intrinsics.resolution:
                raise XgaitError(
                    "the clip is {}x{}, but the calibration is for {}x{}. Calibrate the camera at "
                    "the clip's resolution.".format(*size, *base.intrinsics.resolution)
                )
            kin = [n for n, each in self.versions.items() if each.tags == base.tags]
            for version in [expected, *reversed([n for n in kin if n != expected])]:
                if same_view(unpack_picture(self.versions[version].picture), picture):
                    return version
            if (found := relocate(base, read_view(file), rig)) is base:
                return expected
            self.versions[version := self._store(found)] = found
            self.added.append(version)
            return version


@dataclass(frozen=True, eq=False)
class Extraction:
    trajectory: Trajectory
    feet: np.ndarray
    """(frame, xy): the pixel of the nearest foot, or NaN."""
    camera: Camera
    """At the size of the stills."""
    version: int
    stills: dict[int, np.ndarray]
    """A few frames, by index."""


def extract(
    file: Path,
    rig: Rig,
    calibrations: Calibrations,
    expected: int,
    network: PoseNetwork | None = None,
) -> Extraction:
    """:param expected: the calibration version that was in force when the clip was filmed."""
    # The decoder's threads fill the other cores; OpenCV's would only spin against them.
    cv2.setNumThreads(-1 if network else 1)
    chosen = still_indices(file)
    samples = sample_frames(file, SAMPLES)
    if not same_view(samples[0], samples[-1]):
        raise XgaitError("the camera moved during the clip, or its view is blocked. Retake it.")
    version = calibrations.version_for(file, median_image(samples), expected, rig)
    calibration = calibrations.versions[version]
    camera = Camera.from_calibration(calibration).resized(size_of(samples[0]))
    floor = Floor(rig, camera)
    people_in: Finder
    if network:
        people_in = network.find_people
    else:
        people_in = finder(clip_background(samples, unpack_picture(calibration.picture), floor))
    del samples

    times: list[float] = []
    frames: list[list[Footing]] = []
    stills = {}
    for index, (time, frame) in enumerate(read_frames(file)):
        times.append(time)
        frames.append([found for person in people_in(frame) if (found := floor.locate(person))])
        if index in chosen:
            stills[index] = frame
    trajectory = follow(
        np.array(times) - times[0], frames, camera.position[:2], ankles=bool(network)
    )
    feet = np.array([found[0].pixel if found else (np.nan, np.nan) for found in frames])
    return Extraction(trajectory, feet, camera, version, stills)


def finder(background: np.ndarray) -> Finder:
    return lambda frame: find_people(frame, background)


def still_indices(file: Path) -> set[int]:
    if (count := clip_shape(file)[1]) > MAX_FRAMES:
        raise XgaitError(f"{file}: {count} frames are over the limit of {MAX_FRAMES}. Split it.")
    return set(np.linspace(0.1 * count, 0.9 * count, STILLS).astype(int).tolist())
