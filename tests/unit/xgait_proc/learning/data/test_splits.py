import itertools

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from rigs import XgaitError
from xgait_proc.learning.data.captures import CaptureEntry, common_users, select
from xgait_proc.learning.data.confounds import data_warnings
from xgait_proc.learning.data.partition import partition
from xgait_proc.learning.data.pool import LeakError, Pool
from xgait_proc.learning.data.splits import make_folds, supported_splits
from xgait_proc.learning.data.takes import Match, Takes
from xgait_proc.learning.evaluation.experiment import Run, Split


def make_pool(rows, task="activity", contents=None, identical=True):
    captures = [CaptureEntry(f"c{n}", {}, labels, time=n) for n, labels in enumerate(rows)]
    matches = [
        Match(first, n, f"c{first}.dat and c{n}.dat are identical", identical)
        for n, content in enumerate(contents or [])
        if (first := contents.index(content)) != n
    ]
    return Pool(captures, np.array([labels[task] for labels in rows]), Takes(len(rows), matches))


def grid(**values):
    return [dict(zip(values, row, strict=True)) for row in itertools.product(*values.values())]


def captures_in(*sides):
    return set(np.concatenate(sides)[:, 0].tolist())


STUDY = grid(session="ab", repetition="123", user="xyz", activity="pq")
HONEST = ["capture", "temporal", "chronological", "6:2:2", "user", "session", "user+session"]
ROWS = st.lists(st.sampled_from(STUDY), min_size=20, max_size=60)
BORROWING = st.sampled_from(
    [
        {},
        {"share": 0.2},
        {"shots": 3},
        {"share": 0.3, "adapt": "mix"},
        {"known": {"repetition": "1"}},
    ]
)


@given(ROWS, st.sampled_from(HONEST), BORROWING, st.integers(0, 99), st.booleans())
def test_no_honest_split_shares_a_capture_or_a_copy(rows, by, borrowing, seed, with_copy):
    rng = np.random.default_rng(seed)
    contents = list(range(len(rows)))
    if with_copy:
        rows, contents = [*rows, rows[0]], [*contents, 0]
    pool, counts = (
        make_pool(rows, contents=contents, identical=False),
        rng.integers(1, 5, len(rows)),
    )
    try:
        folds = make_folds(pool, Split(by=by), seed=seed)
        parts = [partition(pool, f, counts, Run(split=by, **borrowing), seed=seed) for f in folds]
    except XgaitError:
        assume(False)
    for part in parts:
        sides = (
            captures_in(part.train, part.tuning),
            captures_in(part.validation),
            captures_in(part.test),
        )
        for one, other in itertools.combinations(sides, 2):
            assert not {contents[n] for n in one} & {contents[n] for n in other}
        assert len(part.test) == counts[list(sides[2])].sum()
    if by not in ("temporal", "chronological", "6:2:2"):
        assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(rows)))
    for fold, label in itertools.product(folds, set(by.split("+")) & set(rows[0])):
        learnt = {rows[n][label] for n in (*fold.train, *fold.validation)}
        assert not learnt & {rows[n][label] for n in fold.test}


def test_validation_is_a_group_of_its_own_unless_there_are_only_two():
    pool = make_pool(STUDY)
    for fold in make_folds(pool, Split(by="user"), seed=0):
        users = [
            {STUDY[n]["user"] for n in side} for side in (fold.train, fold.validation, fold.test)
        ]
        assert fold.validation_like_test and sorted(map(len, users)) == [1, 1, 1]
    for fold in make_folds(pool, Split(by="session"), seed=0):
        assert not fold.validation_like_test
        assert {STUDY[n]["session"] for n in fold.validation} == {STUDY[fold.train[0]]["session"]}


@pytest.mark.parametrize("by", ["capture", "session", "temporal", "6:2:2"])
def test_refuses_identical_files_on_two_sides(by):
    pool = make_pool(STUDY, contents=[*range(len(STUDY) - 1), 0])
    with pytest.raises(LeakError, match=r"c0\.dat and c35\.dat are identical"):
        make_folds(pool, Split(by=by), seed=0)


@pytest.mark.parametrize(
    ("rows", "split", "message"),
    [
        (STUDY[:18], {"by": "session"}, "only one, 'a'"),
        (STUDY, {"by": "sesion"}, "Did you mean 'session'"),
        (STUDY, {"by": "user", "train": ["x", "y"], "test": ["y"]}, "on both sides"),
        (STUDY, {"by": "user", "test": ["w"]}, "the data has: x, y, z"),
        ([*STUDY, {"activity": "p"}], {"by": "user"}, "1 captures have none"),
        (grid(path="123", activity="pq"), {"by": "cross-path"}, "Use --split path"),
    ],
)
def test_refuses_splits_that_cannot_be_scored(rows, split, message):
    with pytest.raises(XgaitError, match=message):
        make_folds(make_pool(rows), Split(**split), seed=0)


@pytest.mark.parametrize(
    ("paths", "validation", "test"), [("123456789", "9", "1"), ("12345", "4", "5")]
)
def test_the_published_cross_path_partitions(paths, validation, test):
    rows = grid(path=paths, user="xy")
    [fold] = make_folds(make_pool(rows, "user"), Split(by="cross-path"), seed=0)
    found = [{rows[n]["path"] for n in side} for side in (fold.train, fold.validation, fold.test)]
    assert found == [set(paths) - {validation, test}, {validation}, {test}]


def test_training_on_the_largest_room_tests_each_of_the_others():
    rows = grid(room=["home", "lab", "lab", "meeting"], user="xy", repetition="123")
    folds = make_folds(make_pool(rows, "user"), Split(by="room", train_on="largest"), seed=0)
    assert [fold.name for fold in folds] == ["home, from lab", "meeting, from lab"]
    for fold, room in zip(folds, ["home", "meeting"], strict=True):
        assert {rows[n]["room"] for n in (*fold.train, *fold.validation)} == {"lab"}
        assert {rows[n]["room"] for n in fold.test} == {room}


def test_six_two_two_and_time_order():
    rows = grid(repetition="0123456789", user="xy", activity="pq")
    for by in ("6:2:2", "temporal"):
        [fold] = make_folds(make_pool(rows), Split(by=by), seed=0)
        assert [len(side) for side in (fold.train, fold.validation, fold.test)] == [24, 8, 8]
    assert fold.train.max() < fold.validation.min() <= fold.validation.max() < fold.test.min()


def test_the_strictest_split_is_one_that_keeps_the_classes():
    assert supported_splits(make_pool(STUDY), "activity") == ["session", "user", "capture"]
    a_session_each = [row | {"session": row["user"]} for row in grid(user="xyz", path="123")]
    assert supported_splits(make_pool(a_session_each, "user"), "user") == ["path", "capture"]


def test_leaky_protocols_leak_exactly_as_described():
    pool, counts = make_pool(STUDY), np.full(len(STUDY), 6)
    fold = make_folds(pool, Split(by="capture"), seed=0)[0]
    part = partition(pool, fold, counts, Run(split="leak-1"), seed=0)
    assert sorted(n for n in part.train[:, 0] if n in fold.test) == list(fold.test)
    assert len(part.test) == 5 * len(fold.test)
    part = partition(pool, fold, counts, Run(split="random-windows"), seed=0)
    assert len(captures_in(part.test) & captures_in(part.train)) > len(STUDY) / 2
    part = partition(pool, fold, counts, Run(shots=2, source="same-captures"), seed=0)
    assert len(part.tuning) == 4 and captures_in(part.tuning) <= captures_in(part.test)


def test_a_sweep_keeps_its_test_and_grows_its_samples():
    pool, counts = make_pool(STUDY), np.full(len(STUDY), 10)
    fold = make_folds(pool, Split(by="session"), seed=0)[0]
    parts = [
        partition(pool, fold, counts, Run(share=s, reserve=0.3), seed=0) for s in (0, 0.1, 0.3)
    ]
    assert all(np.array_equal(part.test, parts[0].test) for part in parts)
    assert [part.borrowed for part in parts] == [0, 18, 54]
    assert set(map(tuple, parts[1].tuning)) < set(map(tuple, parts[2].tuning))


def test_warns_of_labels_that_follow_the_session_or_the_clock():
    assert data_warnings(make_pool(STUDY), "activity") == []
    blocks = grid(user="xyz", repetition="123456")
    [by_time] = data_warnings(make_pool(blocks, "user"), "user")
    assert "confounded with time" in by_time and "Interleave" not in by_time
    [by_time] = data_warnings(make_pool(grid(activity="pq", repetition="123456")), "activity")
    assert "Interleave" in by_time
    visits = [row | {"session": row["user"]} for row in grid(repetition="123", user="xyz")]
    [by_session] = data_warnings(make_pool(visits, "user"), "user")
    assert "confounded with the session" in by_session and "100%" in by_session


def test_selects_by_label_and_by_presence_in_every_room():
    rows = [*grid(room="ab", user=["user1", "user2"]), {"room": "a", "user": "user3"}]
    captures = make_pool(rows, "user").captures
    assert [c.name for c in select(captures, {"user": ["2"], "room": ["B"]})] == ["c3"]
    assert common_users(captures, "room") == captures[:4]
    with pytest.raises(XgaitError, match="Valid: a, b"):
        select(captures, {"room": ["c"]})


def test_a_chronological_split_cuts_all_captures_at_one_time():
    pool = make_pool([{"activity": name} for name in "ppqqpqpqpp"])
    [fold] = make_folds(pool, Split(by="chronological"), seed=0)
    sides = [side.tolist() for side in (fold.train, fold.validation, fold.test)]
    assert sides == [[0, 1, 2, 3, 4, 5], [6, 7], [8, 9]]
