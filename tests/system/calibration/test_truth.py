import csv
import shutil
import tracemalloc
from datetime import UTC, datetime

import numpy as np
import pytest

from calibration.camera import Camera
from calibration.pictures import (
    Picture,
    clip_shape,
    read_frames,
    read_view,
    save_clip,
    unpack_picture,
)
from calibration.survey.camera_shift import relocate, same_view
from calibration.truth.batch import TruthOptions, make_truth
from calibration.truth.clips import Calibrations, extract
from calibration.truth.movie import Movie
from rigs import Rig, XgaitError, dump_model
from sessions import layout
from sessions.formats.calibration import overlay_file, stored_calibrations, truth_frames_file
from sessions.formats.truth import read_truth
from sessions.names import parse_trial
from sessions.plan import Plan
from sessions.records import LateRecord, StreamRecord, Timing, TrialRecord
from sessions.session import open_session
from sessions.storage.verify import verify
from sessions.storage.writer import SessionWriter
from sim.film import write_clip
from sim.film.figure import PersonFigure
from sim.film.optics import rig_camera
from sim.scene import Cue, Scene

START_S = -0.3


@pytest.fixture(scope="module")
def film(den, tmp_path_factory):
    def write(trial="user1-1-1", *, rig=den.rig, start=START_S, mistake=None, **options):
        scene = Scene(rig, 0, Cue(trial=trial, mistake=mistake))
        file = tmp_path_factory.mktemp("clip") / "clip.mp4"
        write_clip(file, rig, scene, start, scene.duration_s - start, **options)
        return file, lambda times: scene.floor_track(times + start)

    return write


@pytest.fixture(scope="module")
def walk(film):
    return film()


@pytest.fixture(scope="module")
def bumped_walk(film):
    return film("user1-1-2", knock_degrees=1.5)


def follow(den, file, rig=None):
    calibrations = Calibrations({1: den.survey.calibration}, lambda _: pytest.fail("not bumped"))
    return extract(Movie.starting_with(file), rig or den.rig, calibrations, 1).trajectory


def errors(trajectory, pelvis):
    return np.hypot(*(trajectory.positions - pelvis(trajectory.times)).T)[trajectory.seen]


def assert_close(distances):
    assert np.median(distances) < 0.06
    assert np.quantile(distances, 0.95) < 0.15


def rewritten(file, folder, change):
    """The clip with each (index, time, frame) replaced by a (time, frame), or dropped."""
    frames = (change(i, time, frame) for i, (time, frame) in enumerate(read_frames(file)))
    save_clip(out := folder / "changed.mp4", filter(None, frames))
    return out


def test_the_trajectory_is_under_the_pelvis_at_the_clips_own_times(den, walk):
    trajectory = follow(den, walk[0])
    assert trajectory.seen.all()
    assert trajectory.times == pytest.approx(np.arange(len(trajectory.times)) * 1001 / 15000)
    assert_close(errors(trajectory, walk[1]))


def test_dropped_frames_and_other_light_change_neither_times_nor_places(den, walk, tmp_path):
    def change(index, time, frame):
        light = np.linspace(0.65, 0.9, frame.shape[1])[:, None] * (1, 0.95, 1.05)
        return None if index % 5 == 3 else (time, (frame * light).astype(np.uint8))

    trajectory = follow(den, rewritten(walk[0], tmp_path, change))
    assert np.diff(trajectory.times).max() == pytest.approx(2 * 1001 / 15000, abs=1e-3)
    assert trajectory.seen.mean() > 0.95
    assert_close(errors(trajectory, walk[1]))


@pytest.mark.parametrize(
    ("case", "limit"),
    # Someone who never moves does not show which way their toes point.
    [({"trial": "user2-2-1", "start": -5}, 0.06), ({"mistake": "no_walk"}, 0.16)],
)
def test_standing_still_and_walking_at_the_camera_leave_no_ghost(den, film, case, limit):
    file, pelvis = film(**case)
    trajectory = follow(den, file)
    assert trajectory.seen.all()
    assert np.median(errors(trajectory, pelvis)) < limit


def standing_at(den, spot):
    scene = Scene(den.rig, 0, Cue(trial="user9-1-1", mistake="no_walk"))
    shift = np.r_[spot - scene.floor_track(np.zeros(1))[0], 0]
    return PersonFigure.dressed(scene.radii, "bystander"), lambda times: scene.joints(times) + shift


def test_a_bystander_outside_the_area_is_ignored(den, film):
    figure, joints = standing_at(den, (1.1, 3.5))
    pacing = figure, lambda times: joints(times) + 0.3 * np.sin(times)[:, None, None] * (1, 0, 0)
    file, pelvis = film(others=[pacing])
    trajectory = follow(den, file)
    assert trajectory.seen.mean() > 0.85
    distances = errors(trajectory, pelvis)
    # In the last third the walker crosses in front of the bystander, and their outlines merge.
    assert_close(distances[: 2 * len(distances) // 3])
    assert distances.max() < 0.25


@pytest.mark.parametrize("in_the_rig", [True, False])
def test_feet_behind_furniture_are_hidden_and_never_invented(den, film, in_the_rig):
    box = {"name": "box", "corners": [[3.3, 1.55], [3.6, 1.85]], "height": 0.6}
    furnished = Rig(**dict(den.rig) | {"room": den.rig.room.model_dump() | {"furniture": [box]}})
    file, pelvis = film(rig=furnished)
    trajectory = follow(den, file, furnished if in_the_rig else den.rig)
    assert 2 <= (~trajectory.seen).sum() < 0.4 * len(trajectory.times)
    assert [reason is None for reason in trajectory.hidden] == trajectory.seen.tolist()
    assert errors(trajectory, pelvis).max() < 0.25


def test_an_empty_room_has_no_truth(den, film):
    with pytest.raises(XgaitError, match=r"only 0 of .* nobody in the area"):
        follow(den, film("user1-empty-1")[0])


def test_a_bump_during_the_clip_is_refused(den, walk, tmp_path):
    file = rewritten(walk[0], tmp_path, lambda i, t, frame: (t, np.roll(frame, 3 * (i > 30), 0)))
    with pytest.raises(XgaitError, match="moved during the clip"):
        follow(den, file)


def test_a_clip_at_another_resolution_is_refused(den, walk, tmp_path):
    file = rewritten(walk[0], tmp_path, lambda _, time, frame: (time, frame[:400]))
    with pytest.raises(XgaitError, match="800x400, but the calibration is for 800x450"):
        follow(den, file)


@pytest.mark.parametrize("degrees", [0.08, 4])
def test_a_bump_is_noticed_and_the_pose_found_again(den, tmp_path, degrees):
    write_clip(file := tmp_path / "clip.mp4", den.rig, None, 0, 0.3, knock_degrees=degrees)
    calibration, view = den.survey.calibration, read_view(file)
    assert not same_view(unpack_picture(calibration.picture), view.image)
    found = relocate(calibration, view, den.rig)
    assert same_view(unpack_picture(found.picture), view.image)
    points = np.array([[1.3, 1.1, 0], [3.2, 2.8, 0]])
    pixels = rig_camera(den.rig, degrees).project(points)
    assert Camera.from_calibration(found).floor_points(pixels) == pytest.approx(
        points[:, :2], abs=0.04
    )


def test_a_changed_zoom_or_missing_tags_are_refused(den, tmp_path):
    zoomed = den.rig.model_copy(
        update={"camera": den.rig.camera.model_copy(update={"field_of_view": 62})}
    )
    write_clip(file := tmp_path / "clip.mp4", zoomed, None, 0, 0.3)
    with pytest.raises(XgaitError, match="zoom"):
        relocate(den.survey.calibration, read_view(file), den.rig)
    with pytest.raises(XgaitError, match="shows 0 of the surveyed tags"):
        relocate(den.survey.calibration, Picture("dark", den.view.image * 0), den.rig)


def test_memory_does_not_grow_with_the_clip(den, walk, tmp_path):
    frames = [frame for _, frame in read_frames(walk[0])][:16]
    peaks = []
    for count in (32, 160):
        save_clip(file := tmp_path / "long.mp4", ((i / 15, frames[i % 2]) for i in range(count)))
        tracemalloc.start()
        follow(den, file)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 2 * frames[0].nbytes


def record(den, folder, clips, *, calibrated=True, uncertainty_s=0.01):
    with SessionWriter.start(
        folder, den.rig, Plan(users=(1,), paths=(1,), repetitions=4)
    ) as session:
        if calibrated:
            session.add_calibration(dump_model(den.survey.calibration))
        for name, clip in clips.items():
            session.accept(
                session.stage(), TrialRecord(trial=name, started=datetime.now(UTC), duration_s=5)
            )
            stage = session.stage()
            parts = clip if isinstance(clip, list) else [clip]
            for part, ending in zip(parts, (".mp4", "-part2.mp4"), strict=False):
                target = layout.device_file(parse_trial(name), "video", ending)
                shutil.copy(part, stage.path(target))
            stream = StreamRecord(timing=Timing(start_s=START_S, uncertainty_s=uncertainty_s))
            session.attach(stage, LateRecord(trial=name, source="video", stream=stream))


def test_a_session_gets_truth_a_new_calibration_and_a_word_on_a_bad_clip(
    den, walk, bumped_walk, xgait, tmp_path
):
    (broken := tmp_path / "broken.mp4").write_bytes(walk[0].read_bytes()[:5000])
    clips = {"user1-1-1": walk, "user1-1-2": bumped_walk, "user1-1-4": bumped_walk}
    folder = tmp_path / "session"
    record(den, folder, {name: file for name, (file, _) in clips.items()} | {"user1-1-3": broken})

    run = xgait("truth", folder, status=1)

    assert "user1-1-3: " in run.stderr
    assert "calibration.v2.yaml" in run.stdout
    assert list(stored_calibrations(folder)) == [1, 2]
    assert verify(folder).problems == []
    for name, (clip, pelvis) in clips.items():
        trial = open_session(folder)[name]
        truth = read_truth(trial)
        assert np.load(trial.truth_file).dtype == np.float32
        assert truth.times[0] == pytest.approx(START_S)
        assert_close(np.hypot(*(truth.positions - pelvis(truth.times - START_S)).T))
        rows = list(csv.DictReader((folder / truth_frames_file(trial.id)).read_text().splitlines()))
        assert len(rows) == clip_shape(clip)[1]
        assert (folder / overlay_file(trial.id, ".jpg")).exists()
    again = make_truth(folder, open_session(folder), TruthOptions())
    assert (again.kept, len(again.failures)) == (3, 1)


def test_a_late_calibration_serves_and_a_rough_clock_gives_no_times(den, walk, tmp_path):
    record(den, tmp_path, {"user1-1-1": walk[0]}, calibrated=False, uncertainty_s=0.5)
    with pytest.raises(XgaitError, match="holds no calibration"):
        make_truth(tmp_path, open_session(tmp_path), TruthOptions())
    outcome = make_truth(
        tmp_path, open_session(tmp_path), TruthOptions(den.survey.calibration, video=True)
    )
    trial = open_session(tmp_path)["user1-1-1"]
    assert "no times" in outcome.summary()
    assert read_truth(trial).times is None
    assert stored_calibrations(tmp_path) == {1: den.survey.calibration}
    assert clip_shape(tmp_path / overlay_file(trial.id, ".mp4")) == clip_shape(walk[0])


def test_a_single_clip_gives_a_table(den, walk, xgait, tmp_path):
    (tmp_path / "den.yaml").write_text(dump_model(den.rig))
    (tmp_path / "den.calibration.yaml").write_text(dump_model(den.survey.calibration))
    xgait("truth", walk[0], "--rig", "den.yaml", "--out", "out", cwd=tmp_path)
    table = np.genfromtxt(tmp_path / "out/clip.csv", delimiter=",", names=True)
    assert_close(np.hypot(*(np.c_[table["x"], table["y"]] - walk[1](table["t"])).T))


def test_a_single_clips_results_never_replace_a_users_files(den, walk, xgait, tmp_path):
    (tmp_path / "den.yaml").write_text(dump_model(den.rig))
    (tmp_path / "den.calibration.yaml").write_text(dump_model(den.survey.calibration))
    for name, options in [("clip.csv", ["--rig", "den.yaml"]), ("clip.overlay.jpg", [])]:
        (mine := tmp_path / name).write_text("mine")
        assert name in xgait("truth", walk[0], *options, cwd=tmp_path, status=1).stderr
        assert mine.read_text() == "mine"
    mine.unlink()
    xgait("truth", walk[0], cwd=tmp_path)
    xgait("truth", walk[0], "--video", cwd=tmp_path)


@pytest.fixture(scope="module")
def split_walk(walk, tmp_path_factory):
    """The walk as two files, each with times from zero, as a camera splits a long movie."""
    folder = tmp_path_factory.mktemp("split")
    frames = list(read_frames(walk[0]))
    parts = [folder / "walk.mp4", folder / "walk-part2.mp4"]
    for part, stretch in zip(parts, (frames[:30], frames[30:]), strict=True):
        save_clip(part, ((time - stretch[0][0], frame) for time, frame in stretch))
    return parts


def test_a_split_movie_is_one_trial_with_truth_to_its_end(den, walk, split_walk, tmp_path):
    record(den, tmp_path, {"user1-1-1": split_walk})
    session = open_session(tmp_path)
    assert (len(session), session.ignored) == (1, {})

    make_truth(tmp_path, session, TruthOptions())

    truth = read_truth(open_session(tmp_path)["user1-1-1"])
    times = np.array([time for time, _ in read_frames(walk[0])])
    assert truth.times - START_S == pytest.approx(times, abs=1e-3)
    assert_close(np.hypot(*(truth.positions - walk[1](times)).T))
    assert make_truth(tmp_path, open_session(tmp_path), TruthOptions()).kept == 1
    assert make_truth(tmp_path, open_session(tmp_path), TruthOptions(video=True)).kept == 0

    (tmp_path / "user1/video/user1-1-1-part2.mp4").unlink()
    outcome = make_truth(tmp_path, open_session(tmp_path), TruthOptions(again=True))
    assert "part2.mp4: missing" in outcome.failures[0]


def test_a_single_clip_takes_its_parts_along_and_refuses_a_gap(split_walk, tmp_path):
    assert Movie.starting_with(split_walk[0]).parts == tuple(split_walk)
    for name in ("a.mp4", "a-part3.mp4"):
        (tmp_path / name).touch()
    with pytest.raises(XgaitError, match="part 2 of this movie is missing"):
        Movie.starting_with(tmp_path / "a.mp4")
