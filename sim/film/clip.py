"""Writes what the simulated camera films as H.264 with an AAC sound track."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import av
import numpy as np

from rigs import Rig
from rigs.geometry.spots import walking_middle
from sim.film.canvas import Canvas
from sim.film.figure import PersonFigure, draw_people
from sim.film.frames import VideoSensor
from sim.film.optics import encode_scene, rig_camera
from sim.film.scenery import render_room
from sim.scene import Scene
from sim.seeds import SmoothNoise, generator

# These are chosen.
SHUTTER_S = 1 / 100
KEY_FRAME_INTERVAL = 15
QUANTISER = 20
EXPOSURE_DRIFT = 0.015
LAMPS = np.array([[-1.5, -0.6, 2.8], [1.5, 0.6, 2.8]])
"""The two lamps' positions in metres, from the middle of the paths."""

Actor = tuple[PersonFigure, Callable[[np.ndarray], np.ndarray]]
"""A figure, and its joints (time, joint, xyz) at any times."""


def write_clip(
    file: Path,
    rig: Rig,
    scene: Scene | None,
    start_s: float,
    duration_s: float,
    *,
    sound: np.ndarray | None = None,
    sound_rate: int = 48_000,
    seed: int = 0,
    knock_degrees: float = 0.0,
    others: Sequence[Actor] = (),
) -> None:
    """Film a scene, or the empty room, with the rig's camera.

    :param start_s: when the first frame and the first sound sample are, in seconds since the cue.
    :param knock_degrees: how far the camera has been turned from its place in the rig.
    :param others: people besides the scene's.
    """
    actors = list(others)
    if scene and scene.occupied:
        clothes = (seed, scene.trial.user, scene.trial.day, scene.labels.get("clothing"))
        actors.append((PersonFigure.dressed(scene.radii, *clothes), scene.joints))
    layout = scene.labels.get("layout") if scene else None
    room = _room(rig.model_dump_json(), layout, knock_degrees)
    rate = _exact_rate(rig.camera.frame_rate)  # type: ignore[union-attr]
    times = start_s + np.arange(max(round(duration_s * rate), 1)) / float(rate)
    rng = generator(seed, "film", scene.take if scene else None)
    frames = _frames(room, LAMPS + np.r_[walking_middle(rig), 0], actors, times, rng)
    with file.open("wb") as stream, av.open(stream, "w", format="mp4") as clip:
        options = {"preset": "ultrafast", "qp": str(QUANTISER), "g": str(KEY_FRAME_INTERVAL)}
        video = clip.add_stream("libx264", rate, options)
        video.width, video.height = room.camera.size
        # The encoder then works on one frame while the next is drawn.
        video.thread_type = "FRAME"
        video.thread_count = 2
        if sound is not None:
            audio = clip.add_stream("aac", sound_rate, layout="mono")
            block = av.AudioFrame.from_ndarray(sound.astype(np.float32)[None], "fltp", "mono")
            block.sample_rate = sound_rate
            block.pts = 0
            clip.mux([*audio.encode(block), *audio.encode()])
        for frame in frames:
            clip.mux(video.encode(frame))
        clip.mux(video.encode())


def _exact_rate(rate: float) -> Fraction:
    """Return a frame rate as a fraction. 29.97 stands for 30000/1001."""
    television = Fraction(round(rate) * 1000, 1001)
    return television if abs(television - rate) < 0.005 else Fraction(rate).limit_denominator(1000)


@lru_cache(2)
def _room(rig_json: str, layout: str | None, knock_degrees: float) -> Canvas:
    rig = Rig.model_validate_json(rig_json)
    return render_room(rig, rig_camera(rig, knock_degrees), layout=layout, surveying=False)


def _frames(
    room: Canvas,
    lamps: np.ndarray,
    actors: list[Actor],
    times: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[av.VideoFrame]:
    """Yield the room with the actors in it at each time, with motion blur and drifting exposure."""
    empty = encode_scene(room.scene)
    sensor = VideoSensor(empty, rng)
    gains = 1 + EXPOSURE_DRIFT * SmoothNoise(rng, 0.05, 0.5, 1)(times)[:, 0]
    moments = (times[:, None] + SHUTTER_S * np.array([-0.25, 0.25])).ravel()
    poses = [(figure, joints(moments)) for figure, joints in actors]
    for number, gain in enumerate(gains):
        patch = None
        if actors:
            people = [(figure, joints[2 * number : 2 * number + 2]) for figure, joints in poses]
            patch = draw_people(empty, room, lamps, people)
        yield sensor.frame(patch, gain)
