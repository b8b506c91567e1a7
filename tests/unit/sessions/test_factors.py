from collections import Counter

import numpy as np
import pytest

from rigs import XgaitError, dump_model, load_rig
from sessions.plan import load_plan, schedule
from sim.scene import Cue, Scene
from sim.walker.body import JOINTS

RIG = load_rig("laboratory")
PLAN = """\
users: [1]
repetitions: 2
factors:
  Gesture: [push, sweep]
  location: {door: [1.5, 1], window: [4, 3]}
  orientation: [0, 90, 180]
"""


@pytest.fixture
def load(tmp_path):
    def from_text(text):
        (tmp_path / "plan.yaml").write_text(text)
        return load_plan(tmp_path / "plan.yaml", RIG)

    return from_text


def cells(trials):
    return Counter((t.id.activity, t.labels["location"], t.labels["orientation"]) for t in trials)


@pytest.mark.parametrize("extra", ["", "seed: 4\n"])
def test_every_combination_is_recorded_equally_often_under_a_name_of_its_own(load, extra):
    plan = load(extra + PLAN)
    trials = schedule(plan, RIG)
    assert list(cells(trials).values()) == [2] * 12
    assert len({trial.id for trial in trials}) == plan.size == 24
    assert load(dump_model(plan)) == plan


def test_recorded_trials_keep_their_levels_when_the_plan_changes(load):
    recorded = {trial.id: trial.labels for trial in schedule(load(PLAN), RIG)}
    trials = schedule(load(PLAN.replace("0, 90, 180", "45, 180")), RIG, recorded)
    assert list(cells(trials).values()) == [2] * 8
    for trial in trials:
        assert (trial.id in recorded) == (trial.labels["orientation"] == "180")
        assert recorded.get(trial.id, trial.labels) == trial.labels


def test_levels_may_be_numbered_as_in_widar3(load):
    text = PLAN.replace("0, 90, 180", "1, 2, 3").replace("door: ", "").replace("window: ", "")
    plan = load(text.replace("{", "[").replace("}", "]"))
    last = schedule(plan, RIG)[-1]
    assert dict(last.levels) == {"location": "2", "orientation": "3"}
    assert (last.stance.position, last.stance.heading_degrees) == ((4, 3), None)
    assert load(dump_model(plan)) == plan


def test_the_simulated_participant_stands_and_faces_as_planned(load):
    for trial in schedule(load(PLAN), RIG)[::4]:
        cue = Cue(trial=str(trial.id), labels=trial.labels, stance=trial.stance)
        joints = Scene(RIG, 0, cue).joints([0.0])[0]
        assert np.hypot(*(joints[0, :2] - trial.stance.position)) < 0.45
        left, right = (index for index, name in enumerate(JOINTS) if "hip" in name)
        x, y, _ = joints[left] - joints[right]
        turn = np.arctan2(y, x) - np.radians(trial.stance.heading_degrees + 90)
        assert np.cos(turn) > 0.9


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("[4, 3]", "[400, 300]", r":5: factors.location: location window .* outside the room"),
        ("[4, 3]", "4", r"give location window as \[x, y\]"),
        ("0, 90, 180", "90, 90", "lists 90 twice"),
        ("[0, 90, 180]", "90", "in brackets"),
        ("orientation", "day", "cannot be a factor"),
        ("repetitions", "paths: [1]\nrepetitions", "is for activities"),
        ("repetitions", "activities: [sit]\nrepetitions", "remove 'activities'"),
        ("repetitions", "locations: [a]\nrepetitions", "Did you mean 'factors'"),
        ("repetitions: 2", "repetitions: 9000", "over the limit"),
    ],
)
def test_a_mistake_is_named(load, old, new, complaint):
    with pytest.raises(XgaitError, match=complaint):
        load(PLAN.replace(old, new))
