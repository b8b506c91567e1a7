import numpy as np
import pytest

from rigs import XgaitError, load_rig
from sessions.plan import Plan
from sessions.session import open_session
from sim.offline import simulate_session
from sim.scene import Cue, Scene
from sim.walker.body import JOINTS
from sim.walker.mocap.assignment import assign_walks
from sim.walker.mocap.cycle import read_cycle
from sim.walker.mocap.reading import read_motion
from tests.support.motion_files import write_bvh

LABORATORY = load_rig("laboratory")


@pytest.mark.parametrize(("unit_m", "y_up"), [(0.01, True), (0.0254, True), (1, False)])
def test_a_cycle_has_the_walkers_speed_and_cadence_in_any_unit(tmp_path, unit_m, y_up):
    person = write_bvh(tmp_path / "walk.bvh", unit_m=unit_m, y_up=y_up)
    cycle = read_cycle(tmp_path / "walk.bvh")
    assert cycle.speed == pytest.approx(person.speed, rel=0.05)
    assert cycle.duration_s == pytest.approx(person.cycle_s(person.speed), rel=0.04)
    assert cycle.mean_posture[JOINTS.index("left_shoulder"), 1] > 0.1


def test_acclaim_and_bvh_files_of_one_real_walk_agree(recordings):
    acclaim = read_motion(recordings / "mocap-repeats/07/07_01.amc")
    bvh = read_motion(recordings / "mocap/07_01.bvh")
    for name in ("pelvis", "left_knee", "right_ankle", "right_toe"):
        assert acclaim.joint(name) == pytest.approx(bvh.joint(name)[1:], abs=0.005)


def test_a_recorded_gait_walks_a_route_from_standing_to_standing(tmp_path):
    write_bvh(file := tmp_path / "walk.bvh")
    scene = Scene(LABORATORY, 0, Cue(trial="user4-8-1", motion=file))
    joints = scene.joints(np.arange(0, scene.duration_s, 0.01))
    assert joints[[0, -1], 0, :2] == pytest.approx(np.array([[1, 2.25], [5.5, 2.25]]), abs=0.15)
    speeds = np.linalg.norm(np.diff(joints, axis=0), axis=-1) / 0.01
    assert speeds[[0, -1]].max() == 0
    middle = speeds[150:-150]
    assert middle[:, 0].mean() == pytest.approx(read_cycle(file).speed, rel=0.12)
    assert np.mean(middle[:, JOINTS.index("left_ankle")] < 0.3) > 0.35


def test_a_byte_order_mark_and_windows_line_ends_change_nothing(tmp_path):
    write_bvh(file := tmp_path / "walk.bvh")
    saved = tmp_path / "Walk 1.BVH"
    saved.write_text(file.read_text(), "utf-8-sig", newline="\r\n")
    assert (read_motion(saved).joints == read_motion(file).joints).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: "", "no MOTION"),
        (lambda text: text[:-40], "cannot be read"),
        (lambda text: text.replace("LeftFoot", "Paw"), "no left ankle"),
        (lambda text: "\n".join(text.splitlines()[:-120]), "frames in 0.4 s"),
        (lambda text: text.replace("Time: 0.0", "Time: 0."), "no steady, straight walk"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, change, cause):
    write_bvh(file := tmp_path / "walk.bvh")
    file.write_text(change(file.read_text()))
    with pytest.raises(XgaitError, match=rf"walk\.bvh.*{cause}"):
        read_cycle(file)


def test_no_walk_is_used_twice(tmp_path):
    for name in ("p2/a", "p2/b", "p2/c", "p10/a"):
        write_bvh(tmp_path / f"{name}.bvh")
    walks = assign_walks(tmp_path, Plan(users=(1, 2), paths=(1, 2, 3), repetitions=1))
    names = sorted((trial.user, file.parent.name, file.stem) for trial, file in walks.items())
    assert names == [(1, "p2", "a"), (1, "p2", "b"), (1, "p2", "c"), (2, "p10", "a")]
    with pytest.raises(XgaitError, match="users 1 to 2"):
        assign_walks(tmp_path, Plan(users=(3,), paths=(1,), repetitions=1))


def test_a_session_names_its_recordings_and_never_mixes_in_simulated_people(tmp_path):
    write_bvh(tmp_path / "motion/ann/slow.bvh")
    rig = LABORATORY.model_copy(update={"acoustic": None})
    plan = Plan(users=(1,), paths=(4,), repetitions=3)
    outcome = simulate_session(rig, plan, tmp_path / "out", jobs=1, motion=tmp_path / "motion")
    assert (outcome.rendered, outcome.already_there, outcome.without_walk) == (1, 0, 2)
    assert open_session(tmp_path / "out")["user1-4-1"].record.labels == {"motion": "ann/slow.bvh"}
    with pytest.raises(XgaitError, match="made with --motion"):
        simulate_session(rig, plan, tmp_path / "out", jobs=1)
