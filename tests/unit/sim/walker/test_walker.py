import numpy as np
import pytest

from benchmarks.walker import compare
from rigs import load_rig
from sim.scene import Cue, Scene
from sim.walker.body import JOINTS, SEGMENTS, SOLE_M
from sim.walker.person import draw_person

LABORATORY, FR3_LAB = load_rig("laboratory"), load_rig("fr3-lab")


def play(trial, rig=LABORATORY, **cue):
    scene = Scene(rig, 0, Cue(trial=trial, **cue))
    times = np.arange(-1, scene.duration_s + 1, 0.01)
    return scene, times, scene.joints(times)


def speeds(points):
    return np.linalg.norm(np.diff(points, axis=0), axis=-1) / 0.01


def test_limb_speeds_match_motion_capture(recordings):
    for figure, (real, simulated) in compare(recordings / "mocap", users=12).items():
        assert real.min() <= np.median(simulated) <= real.max(), figure
        if figure.endswith("peak"):
            assert np.median(simulated) == pytest.approx(np.median(real), rel=0.1), figure


@pytest.mark.parametrize("room", ["laboratory", "home", "meeting-room"])
def test_every_path_is_walked_from_standing_to_standing_on_planted_feet(room):
    rig = load_rig(room)
    for number, path in rig.paths.items():
        scene, times, joints = play(f"user{number}-{number}-{number}", rig)
        track = joints[:, 0, :2]
        assert np.hypot(*(track[0] - path.start(number))) < 0.15
        assert np.hypot(*(track[-1] - path.end(number))) < 0.15
        standing = (times[1:] < scene.walk_start_s) | (times[:-1] > scene.walk_end_s)
        assert speeds(joints)[standing].max() < 0.05
        assert speeds(joints).max() < 6.5
        for side in ("left", "right"):
            heel = joints[:, JOINTS.index(f"{side}_heel")]
            planted = heel[:, 2] < SOLE_M + 1e-6
            assert 0.25 < planted[~np.r_[True, standing]].mean() < 0.75
            assert speeds(heel)[planted[1:] & planted[:-1]].max() < 0.04
        for part in SEGMENTS:
            lengths = np.linalg.norm(joints[:, part.start] - joints[:, part.end], axis=1)
            assert np.ptp(lengths) < 0.12 * lengths.mean(), part.name
        for box in rig.room.furniture:
            low, high = np.sort(box.corners, axis=0)
            assert not ((track > low - 0.1) & (track < high + 0.1)).all(1).any(), box.name


def test_speed_and_cadence_vary_within_a_person_as_they_do_in_real_people():
    def spread(people):
        return np.std([[p.speed, 1 / p.cycle_s(p.speed)] for p in people], axis=0)

    users = spread(draw_person(0, user, None, "a") for user in range(300))
    days = spread(draw_person(0, 1, f"d{day}", "a") for day in range(60))
    within = spread(draw_person(0, 1, None, str(take)) for take in range(300))
    assert within / np.sqrt(users**2 - within**2) == pytest.approx([0.76, 0.72], abs=0.15)
    assert (days > users / 10).all()


def test_a_retake_is_another_walk_and_the_same_cue_the_same_one():
    first, again, retake = (play("user1-1-1", take=take)[2][:300] for take in (0, 0, 1))
    assert (first == again).all()
    assert abs(first - retake).max() > 0.05


@pytest.mark.parametrize(
    ("mistake", "start", "end"),
    [
        ("wrong_direction", (5.5, 2.25), (1, 2.25)),
        ("no_walk", (1, 2.25), (1, 2.25)),
        ("stops_short", (1, 2.25), (3.25, 2.25)),
    ],
)
def test_mistakes(mistake, start, end):
    track = play("user1-3-1", mistake=mistake)[2][:, 0, :2]
    assert track[[0, -1]] == pytest.approx(np.array([start, end]), abs=0.15)


def test_the_wrong_path_has_other_markers():
    for take in range(8):
        track = play("user1-3-1", mistake="wrong_path", take=take)[2][:, 0, :2]
        assert abs(track[[0, -1]] - [(1, 2.25), (5.5, 2.25)]).max() > 0.8


def test_activities_happen_at_their_spots():
    _, _, sitting = play("user1-sit_left-1", FR3_LAB)
    _, _, standing = play("user1-stand_left-1", FR3_LAB)
    assert (standing - sitting)[:, JOINTS.index("head"), 2].min() > 0.2
    for joints in (sitting, standing):
        assert abs(joints[:, 0, :2] - (1.6, 3.0)).max() < 0.35
        assert 0.001 < speeds(joints).max() < 0.05
    _, times, pacing = play("user1-walk_right-1", FR3_LAB, duration_s=20)
    assert abs(pacing[:, 0, :2] - (3.3, 1.3)).max() < 1.1
    assert speeds(pacing[:, 0])[(times[1:] > 1.5) & (times[1:] < 20)].min() > 0.1
    assert not play("user1-empty-1")[0].occupied
    assert play("user1-empty-1", mistake="intruder")[0].walk_end_s > 4


def test_any_other_name_is_a_gesture_of_its_own_on_any_rig():
    waving, jumping = (np.ptp(play(f"user1-{name}-1")[2], axis=0) for name in ("wave", "jump"))
    assert min(waving.max(), jumping.max(), abs(waving - jumping).max()) > 0.1
