"""Calibration and video ground truth, on rendered 1080p scenes of the laboratory.

python benchmarks/video.py [survey] [truth] [speed] [--cache FOLDER]

With XGAIT_RECORDINGS set, `truth` also films real walks from motion capture.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from mocap_actor import mocap_walk
from scipy.interpolate import interp1d
from scipy.spatial.transform import Rotation
from walker import RATE

from calibration.lens.intrinsics import calibrate_lens
from calibration.pictures import read_pictures, read_view, save_picture
from calibration.survey.room import surveyed_spots
from calibration.survey.survey import Survey, survey_room
from calibration.truth.clips import Calibrations, extract
from calibration.truth.movie import Movie
from rigs import Rig, dump_model, load_model, load_rig
from rigs.design.editing import moved_rig
from rigs.design.filming import with_filming
from rigs.geometry.spots import Spot, marker_spots, node_spots, walking_middle
from rigs.sections.room import WalkPath
from sessions import layout
from sessions.formats.calibration import Calibration, Intrinsics, calibration_beside
from sessions.names import TrialId
from sessions.plan import Plan
from sessions.records import TrialRecord
from sessions.storage.staging import now
from sessions.storage.writer import SessionWriter
from sim.film import write_clip
from sim.film.clip import Actor
from sim.film.figure import PersonFigure
from sim.film.optics import SensorNoise
from sim.film.photos import BOARD, board_photos, fixed_view, survey_photos
from sim.scene import Cue, Scene
from sim.walker.body import SEGMENTS

SEEDS = (1, 2, 3)
TAPE_ERROR_M, SKETCH_ERROR_M = 0.003, 0.3
MEASURED_TAGS = (0, 2, 4, 5)
DISTANCES_M = (2, 3, 4, 5, 6, 8)
BYSTANDER = WalkPath(points=((-0.6, 0), (-0.6, 4.8), (5, 4.8)))

LABORATORY = with_filming(load_rig("laboratory"))


def with_tags(rig: Rig, placed: dict) -> Rig:
    return rig.model_copy(update={"tags": rig.tags.model_copy(update={"placed": placed})})


def lens(cache: Path, seed: int) -> Intrinsics:
    if not (file := cache / f"lens{seed}.yaml").exists():
        fit = calibrate_lens(board_photos(LABORATORY, seed), BOARD)
        file.write_text(dump_model(fit.intrinsics))
    return load_model(file, Intrinsics)


def survey(cache: Path, seed: int, *, tape: bool) -> tuple[Rig, Survey]:
    """Survey from a rig whose nodes, camera and markers are only roughly right.

    :param tape: upright tags only, four of them measured, from 1 m high. Otherwise nothing is
        measured, tags lie on the floor markers too, and the photos are taken from 1.5 m.
    """
    placed = {n: t for n, t in LABORATORY.tags.placed.items() if not tape or t.mount == "upright"}
    true, rng = with_tags(LABORATORY, placed), np.random.default_rng(seed)
    if not (folder := cache / f"{'tape' if tape else 'floor'}{seed}").exists():
        height = 1.0 if tape else 1.5
        for picture in (fixed_view(true, seed), *survey_photos(true, seed, height=height)):
            save_picture(folder / picture.name, picture.image)
    rough = [
        Spot(key, (*(at[:2] + rng.normal(0, SKETCH_ERROR_M, 2)), *at[2:]))
        for key, at in (node_spots(true) | marker_spots(true)).values()
    ]
    for n in MEASURED_TAGS if tape else ():
        read = tuple(placed[n].near + rng.normal(0, TAPE_ERROR_M, 3))
        placed = placed | {n: placed[n].model_copy(update={"position": read, "near": None})}
    given = with_tags(moved_rig(true, rough), placed)
    photos = read_pictures([folder / "survey"])
    return given, survey_room(given, [lens(cache, seed)], read_view(folder / "view.jpg"), photos)


def report_survey(cache: Path) -> None:
    print("| Survey | Nodes, median / worst | Camera, median / worst | Reprojection |")
    print("|---|---|---|---|")
    true = np.array([spot.position for spot in node_spots(LABORATORY).values()])
    is_camera = np.array([name == "camera" for name in node_spots(LABORATORY)])
    for label, tape in (("Upright tags, four measured", True), ("No tape measure", False)):
        errors, pixels = [], []
        for seed in SEEDS:
            given, solved = survey(cache, seed, tape=tape)
            moves = surveyed_spots(given, solved)[0]
            found = np.array([moves[name].position for name in node_spots(LABORATORY)])
            errors.append(
                np.linalg.norm((found if tape else slid_onto(found, true)) - true, axis=1)
            )
            pixels.append(solved.calibration.reprojection_px)
        groups = (100 * np.array(errors)[:, chosen] for chosen in (~is_camera, is_camera))
        cells = " | ".join(f"{np.median(group):.1f} / {group.max():.1f} cm" for group in groups)
        print(f"| {label} | {cells} | {np.mean(pixels):.2f} px |", flush=True)


def slid_onto(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """With nothing measured, origin and heading are arbitrary. Scale and height are not."""
    ours, theirs = (points[:, 0] + 1j * points[:, 1] for points in (found, true))
    turn = np.vdot(ours - ours.mean(), theirs - theirs.mean())
    plan = (ours - ours.mean()) * turn / abs(turn) + theirs.mean()
    return np.column_stack([plan.real, plan.imag, found[:, 2]])


def simulated_clips(cache: Path) -> Iterator[tuple[Path, interp1d]]:
    """Each path by another person. In every third clip someone walks round the outside."""
    for path in LABORATORY.paths:
        scene = Scene(LABORATORY, 1, Cue(trial=f"user{path}-{path}-{1 + path // 2 % 2}"))
        if not (file := cache / f"{scene.trial}.mp4").exists():
            others = [bystander(path)] * (path % 3 == 0)
            write_clip(
                draft := cache / "draft", LABORATORY, scene, 0, scene.duration_s, others=others
            )
            draft.rename(file)
        yield file, scene.floor_track


def bystander(seed: int) -> Actor:
    scene = Scene(
        LABORATORY.model_copy(update={"paths": {1: BYSTANDER}}), seed, Cue(trial="99-1-1")
    )
    return PersonFigure.dressed(scene.radii, "bystander", seed), lambda t: scene.joints(
        t + seed / 3
    )


def mocap_clips(cache: Path, folder: Path) -> Iterator[tuple[Path, interp1d]]:
    radii = np.array([segment.radius for segment in SEGMENTS])
    for index, source in enumerate(sorted(folder.glob("*.bvh"))):
        heading = Rotation.from_euler("z", 180 * index + (-30, -10, 10, 30)[index // 2 % 4], True)
        joints = mocap_walk(source) @ heading.as_matrix().T + (*walking_middle(LABORATORY), 0)
        times = np.arange(len(joints)) / RATE - 0.01
        if not (file := cache / f"{source.stem}.mp4").exists():
            actor = PersonFigure.dressed(radii, source.stem), interp1d(times, joints, axis=0)
            write_clip(
                draft := cache / "draft", LABORATORY, None, 0, times[-1] - 0.04, others=[actor]
            )
            draft.rename(file)
        yield file, interp1d(times, joints[:, 0, :2], axis=0)


def calibration(cache: Path) -> Calibration:
    if not (file := calibration_beside(cache / "rig.yaml")).exists():
        (cache / "rig.yaml").write_text(dump_model(LABORATORY))
        file.write_text(dump_model(survey(cache, SEEDS[0], tape=True)[1].calibration))
    return load_model(file, Calibration)


def report_truth(cache: Path) -> None:
    groups = {"Simulated walkers": simulated_clips(cache)}
    if recordings := os.environ.get("XGAIT_RECORDINGS"):
        groups["Motion capture"] = mocap_clips(cache, Path(recordings, "mocap"))
    calibrations = Calibrations({1: calibration(cache)}, lambda _: 2)
    print("| Walks | Distance | Frames | Hidden | Median | p95 |\n|---|---|---|---|---|---|")
    for label, clips in groups.items():
        errors, distances = [], []
        for file, pelvis in clips:
            trajectory = extract(Movie.starting_with(file), LABORATORY, calibrations, 1).trajectory
            true = pelvis(trajectory.times)
            errors += list(100 * np.hypot(*(trajectory.positions - true).T))
            distances += list(np.hypot(*(true - LABORATORY.camera.position[:2]).T))
        bands = [
            *pairwise(DISTANCES_M),
            (DISTANCES_M[0], DISTANCES_M[-1]),
        ]
        for near, far in bands:
            if len(chosen := np.array(errors)[np.digitize(distances, (near, far)) == 1]):
                median, p95 = np.nanpercentile(chosen, [50, 95])
                print(
                    f"| {label} | {near}-{far} m | {len(chosen)} | {np.isnan(chosen).mean():.1%} "
                    f"| {median:.1f} cm | {p95:.1f} cm |",
                    flush=True,
                )


def like_a_canon(source: Path, file: Path, repeats: int) -> float:
    """The clip as High-profile H.264 at 30 Mbit/s, which decodes slowly. Returns its length."""
    if not (once := file.with_name("canon.mp4")).exists():
        with av.open(source) as original, av.open(once, "w") as clip:
            options = {"preset": "superfast", "b": "30M", "g": "15", "bf": "2"}
            video = clip.add_stream("libx264", 30, options, width=1920, height=1080)
            noise = SensorNoise((1920, 1080), np.random.default_rng(0))
            for frame in original.decode(video=0):
                image = noise.added_to(frame.to_ndarray(format="bgr24"))
                clip.mux(video.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
            clip.mux(video.encode())
    with av.open(once) as original, av.open(file, "w") as clip:
        video = clip.add_stream_from_template(stream := original.streams.video[0])
        for repeat in range(repeats):
            original.seek(0)
            for packet in filter(lambda packet: packet.size, original.demux(stream)):
                packet.pts += repeat * stream.duration
                packet.dts += repeat * stream.duration
                packet.stream = video
                clip.mux(packet)
        return repeats * float(stream.duration * stream.time_base)


def report_speed(cache: Path) -> None:
    """The whole command, start-up and overlays included. The loop's clip can be repeated."""
    stored = dump_model(calibration(cache))
    loop = next(file for file, _ in simulated_clips(cache) if file.stem.startswith("user5"))
    print("| Input | Wall time | CPU time | Speed | Peak memory |\n|---|---|---|---|---|")
    for repeats in (8, 1):
        length = like_a_canon(loop, file := cache / "looped.mp4", repeats)
        measure(
            f"One clip of {length:.0f} s", length, file, "--rig", cache / "rig.yaml", "--out", cache
        )
    with tempfile.TemporaryDirectory() as folder:
        plan = Plan(users=(1,), paths=(5,), repetitions=4)
        with SessionWriter.start(Path(folder), LABORATORY, plan) as session:
            session.add_calibration(stored)
            for repetition in range(1, plan.repetitions + 1):
                trial, stage = TrialId(1, 5, repetition), session.stage()
                shutil.copy(file, stage.path(layout.device_file(trial, "video", ".mp4")))
                session.accept(
                    stage, TrialRecord(trial=str(trial), started=now(), duration_s=length)
                )
        measure(f"A session of 4 clips of {length:.0f} s", 4 * length, folder)


def measure(label: str, length: float, *arguments: object) -> None:
    command = [sys.executable, "-m", "xgait_cli", "truth", *arguments]
    # By way of a small parent, since a child's peak memory starts from its parent's.
    meter = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
    meter += "u = r.getrusage(r.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss)"
    start = time.perf_counter()
    run = subprocess.run([sys.executable, "-c", meter, *command], capture_output=True, check=True)
    wall, (cpu, peak) = time.perf_counter() - start, map(float, run.stdout.split()[-2:])
    print(
        f"| {label} | {wall:.1f} s | {cpu:.1f} s | {length / wall:.1f}x real time "
        f"| {peak / 1024:.0f} MB |",
        flush=True,
    )


if __name__ == "__main__":
    reports = {"survey": report_survey, "truth": report_truth, "speed": report_speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(reports))
    parser.add_argument("--cache", type=Path, help="keep the rendered scenes here between runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (cache := arguments.cache or Path(scratch)).mkdir(exist_ok=True)
        for part in arguments.parts or reports:
            reports[part](cache)
            print()
