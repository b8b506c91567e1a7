from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigs import XgaitError, dump_model, load_rig
from sessions.plan import Plan, load_plan, schedule

RIG = load_rig("laboratory")

plans = st.builds(
    Plan,
    users=st.lists(st.integers(1, 9), min_size=1, max_size=2, unique=True),
    paths=st.lists(st.integers(1, 9), min_size=1, max_size=4, unique=True),
    repetitions=st.integers(1, 4),
    rounds=st.integers(1, 3),
    layouts=st.sampled_from([(), ("a", "b")]),
    seed=st.none() | st.integers(0, 99),
)


def read(tmp_path, text):
    (file := tmp_path / "plan.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_plan(file, RIG)


def test_a_plain_plan_runs_by_user_then_path(tmp_path):
    plan = read(tmp_path, "users: [1, 2]\npaths: [3, 1]\nrepetitions: 2\nday: D1\n")
    names = [str(trial.id) for trial in schedule(plan, RIG)]
    assert names[:5] == [f"user{name}-d1" for name in ("1-3-1", "1-3-2", "1-1-1", "1-1-2", "2-3-1")]
    assert len(names) == plan.size == 8


def test_activities_last_four_seconds_and_the_empty_room_is_nobody(tmp_path):
    plan = read(
        tmp_path, "users: 3\nactivities: [Sit_left, empty]\nrepetitions: 1\nlabels: {x: no}"
    )
    sitting, empty = schedule(plan, RIG)
    assert (str(sitting.id), sitting.duration_s) == ("user3-sit_left-1", 4)
    assert sitting.labels == {"x": "no"}
    assert (str(empty.id), empty.labels["user"]) == ("user3-empty-1", "nobody")


@given(plans)
def test_repetitions_run_on_and_directions_alternate(plan):
    trials = schedule(plan, RIG)
    assert trials == schedule(plan, RIG)
    assert len(trials) == plan.size
    seen = Counter()
    for trial in trials:
        seen[trial.id.user, trial.id.task] += 1
        assert trial.id.repetition == seen[trial.id.user, trial.id.task]
    for out, back in pairwise(trials):
        if out.id.repetition % 2 and plan.repetitions % 2 == 0:
            assert (back.id.task, back.id.repetition) == (out.id.task, out.id.repetition + 1)
    blocks = Counter((t.id.user, t.id.task, *sorted(t.labels.items())) for t in trials)
    assert set(blocks.values()) == {plan.repetitions}


def test_shuffling_depends_on_the_seed_and_keeps_one_class_from_following_itself():
    def order(seed):
        plan = Plan(users=[1], activities=["a", "b", "c"], repetitions=4, rounds=3, seed=seed)
        return [trial.id.task for trial in schedule(plan, RIG)]

    assert order(1) != order(2)
    assert all(a != b for seed in range(20) for a, b in pairwise(order(seed)))


@given(plans, st.data())
def test_a_plan_grows_without_renumbering(plan, data):
    before = schedule(plan, RIG)
    recorded = {t.id: t.labels for t in before[: data.draw(st.integers(0, len(before)))]}
    assert schedule(plan, RIG, recorded) == before
    grown = plan.model_copy(
        update={"repetitions": plan.repetitions + 2, "users": (*plan.users, 10)}
    )
    after = {trial.id: trial.labels for trial in schedule(grown, RIG, recorded)}
    assert len(after) == grown.size
    assert all(after[name] == labels for name, labels in recorded.items())


def test_a_stored_plan_reads_back_the_same_as_do_files_from_windows(tmp_path):
    text = "users: [1]\npaths: [1]\nrepetitions: 2\nbreaks: {every: 5, duration: 60}\n"
    plan = read(tmp_path, text + "labels: {coat: 010}")
    assert read(tmp_path, dump_model(plan)) == plan
    assert read(tmp_path, text.upper().replace("\n", "\r\n").encode("utf-8-sig")) == read(
        tmp_path, text
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("paths: [1, 12]", r"plan.yaml:3: paths.1: Rig 'laboratory' has no path 12"),
        ("paths: [1, 1]", "1 is listed twice"),
        ("", "nothing to record"),
        ("paths: [1]\nround: 2", "Did you mean 'rounds'"),
        ("activities: [sit-left]", "cannot go into a file name"),
        ("paths: [1]\nday: ../x", "cannot go into a file name"),
        ("paths: [1]\nlabels: {user: me}", "sets the label 'user' itself"),
        ("paths: [1]\nrounds: 1000000000", "over the limit"),
    ],
)
def test_a_bad_plan_is_refused_with_the_cause(tmp_path, text, complaint):
    with pytest.raises(XgaitError, match=complaint):
        read(tmp_path, f"users: [1]\nrepetitions: 2\n{text}")
