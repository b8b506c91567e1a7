"""The pictures that someone calibrating the simulated room would take."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from calibration.camera import Camera
from calibration.lens.boards import Board
from calibration.pictures import Picture, save_picture
from calibration.survey.apriltags import CORNERS
from calibration.survey.poses import Pose
from rigs import Rig, XgaitError
from rigs.design.obstacles import is_free, obstacles_of
from rigs.geometry.spots import walking_area, walking_middle
from sim.film.canvas import Canvas
from sim.film.optics import SensorNoise, encode_scene, rig_camera, vignetted
from sim.film.scenery import printed_panel, render_room
from sim.seeds import generator

BOARD = Board("chess", 9, 6, 0.025)
HAND_HEIGHT_M = 1.5
BOARD_PHOTOS = 13
SURVEY_PHOTOS = 12


def write_photos(
    rig: Rig,
    folder: Path,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Write `board/*.jpg`, `survey/*.jpg` and `view.jpg` into a new folder."""
    if folder.exists():
        raise XgaitError(f"{folder} exists already. Name a new folder, so that no photo is lost.")
    total = 1 + BOARD_PHOTOS + SURVEY_PHOTOS
    progress(0, total)
    pictures = chain([fixed_view(rig, seed)], board_photos(rig, seed), survey_photos(rig, seed))
    for done, picture in enumerate(pictures, 1):
        save_picture(folder / picture.name, picture.image)
        progress(done, total)


def fixed_view(rig: Rig, seed: int = 0) -> Picture:
    """Return the empty room with all its tags, as the rig's camera sees it."""
    return Picture("view.jpg", photograph(rig, rig_camera(rig), generator(seed, "view")))


def photograph(rig: Rig, camera: Camera, rng: np.random.Generator) -> np.ndarray:
    scene = render_room(rig, camera, surveying=True).scene
    return SensorNoise(camera.size, rng).added_to(encode_scene(scene))


def survey_photos(
    rig: Rig, seed: int = 0, count: int = SURVEY_PHOTOS, height: float = HAND_HEIGHT_M
) -> Iterator[Picture]:
    """Yield photos from all round the paths, each looking across them at the far side."""
    rng = generator(seed, "survey")
    lens = rig_camera(rig)
    middle = walking_middle(rig)
    half = np.ptp(walking_area(rig), axis=0) / 2 + 0.4
    for index in range(count):
        angle = 2 * np.pi * (index + rng.uniform(-0.2, 0.2)) / count
        outward = half * (np.cos(angle), np.sin(angle))
        stands = middle + np.linspace(1, 0.1, 10)[:, None] * outward
        stand = stands[is_free(obstacles_of(rig.room), stands, 0.2).argmax()]
        heading = np.arctan2(*-outward[::-1]) + (-1) ** index * rng.uniform(0.15, 0.4)
        target = np.r_[stand + 4 * np.array([np.cos(heading), np.sin(heading)]), 0.5]
        camera = lens.aimed(np.r_[stand, height], target)
        yield Picture(f"survey/{index + 1:02}.jpg", photograph(rig, camera, rng))


def board_photos(
    rig: Rig, seed: int = 0, count: int = BOARD_PHOTOS, board: Board = BOARD
) -> Iterator[Picture]:
    """Yield photos of the board in the middle of the picture and round its edges, all tilted."""
    rng = generator(seed, "board")
    camera = rig_camera(rig).at(np.eye(3), np.zeros(3))
    noise = SensorNoise(camera.size, rng)
    cell = board.cell or board.pitch / 100
    white = board.sheet(cell)
    half_size = np.array(white.shape[::-1]) * cell / 2 - 0.7 * board.pitch
    corners = 2 * CORNERS * (*half_size, 0)
    for index in range(count):
        # Directions in the picture are written as x + jy. The first board stays in the middle.
        towards = np.exp(2j * np.pi * index / (count - 1)) if index > 0 else 0j
        tilt = 0.5 * np.exp(2.4j * index) * rng.uniform(0.7, 1.2)
        turn = Rotation.from_rotvec((tilt.real, tilt.imag, rng.uniform(-0.2, 0.2)))
        rotation = turn.as_matrix() @ np.diag([1, -1, -1])
        distance = 2 * corners[2, 1] * camera.focal[1] / camera.size[1] / rng.uniform(0.45, 0.55)
        pose = Pose(rotation, np.array([0, 0, distance]))
        # Slide it sideways, then up or down, until it is about to leave the picture.
        for step in np.diag([towards.real, towards.imag, 0]) * distance / 60:
            for _ in range(round(60 * np.abs(step).sum() * 60 / distance)):
                if camera.sees(pose.apply(corners) + step).all():
                    pose = Pose(rotation, pose.position + step)
        canvas = Canvas(camera)
        canvas.draw(printed_panel(pose, white, cell))
        image = noise.added_to(encode_scene(vignetted(canvas.scene, camera)))
        yield Picture(f"board/{index + 1:02}.jpg", image)
