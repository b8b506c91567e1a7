import itertools
from datetime import timedelta
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from acquire.coordinator.trial_queue import TrialQueue
from rigs import load_rig
from sessions.names import TrialId
from sessions.people.participants import Visit, Visits
from sessions.plan import Plan
from sessions.records import Verdict
from sessions.storage.history import TakeSummary
from sessions.storage.staging import now

RIG = load_rig("laboratory")
SERIAL = itertools.count()


def queue_of(**plan):
    return TrialQueue(
        Plan(**{"users": [1], "paths": [1], "repetitions": 4} | plan), RIG, [], Visits()
    )


def walk(trials, outcome="accepted", walked=True):
    trial = trials.next()
    facts = now(), 5, dict(trial.labels), Verdict(), frozenset(), Path()
    trials.note_take(TakeSummary(trial.id, str(next(SERIAL)), outcome, None, *facts))
    trials.note_walk(trial, walked=walked)
    return trial.id


def test_after_a_failed_walk_the_way_back_is_recorded_too():
    trials = queue_of()
    assert walk(trials, "failed").repetition == 1
    assert [walk(trials).repetition for _ in range(4)] == [2, 1, 4, 3]
    assert trials.next() is None


def test_with_no_trial_left_in_that_direction_the_walker_is_sent_back():
    trials = queue_of(repetitions=2)
    walk(trials)
    walk(trials, "failed")
    assert trials.next().id.repetition == 2
    assert trials.must_walk_back(trials.next())


def test_someone_who_never_set_off_is_still_at_the_start():
    trials = queue_of()
    walk(trials, "failed", walked=False)
    assert trials.next().id.repetition == 1
    assert not trials.must_walk_back(trials.next())


def test_a_jump_goes_on_from_there_and_comes_back_before_the_next_user():
    trials = queue_of(users=[1, 2], paths=[1, 2, 3], repetitions=1)
    trials.jump(TrialId(1, 2, 1))
    assert [str(walk(trials))[4:7] for _ in range(4)] == ["1-2", "1-3", "1-1", "2-1"]


def test_a_new_day_is_proposed_once_the_last_is_complete_and_past():
    trials = queue_of(repetitions=2)
    today = now().date()
    tomorrow = today + timedelta(1)
    walk(trials)
    assert trials.proposed_visit(1, tomorrow).day is None
    walk(trials)
    assert [trials.proposed_visit(1, day).day for day in (today, tomorrow)] == [None, "d1"]
    trials.change_participant(1, Visit(day="d1", labels={"clothing": "coat"}))
    assert (str(trials.next().id), trials.next().labels) == ("user1-1-1-d1", {"clothing": "coat"})
    assert TrialQueue(trials.plan, RIG, [], trials.visits()).next() == trials.next()
    edited = trials.plan.model_copy(update={"day": "d7"})
    assert TrialQueue(edited, RIG, [], trials.visits()).next().id.day == "d7"


@given(
    st.lists(st.tuples(st.sampled_from("afisjqu"), st.integers(0, 23)), max_size=40),
    st.sampled_from([1, 2]),
)
def test_whatever_the_operator_does_every_trial_is_recorded_or_skipped(actions, rounds):
    trials = queue_of(users=[1, 2], paths=[1, 5], repetitions=6 // rounds, rounds=rounds)
    planned = [trial.id for trial, _ in trials.entries()]
    for action, index in actions:
        if action == "j":
            trials.jump(planned[index])
            assert trials.next().id == planned[index]
        elif action == "q":
            trials.queue(planned[index])
        elif action == "u":
            trials.change_participant(planned[index].user)
        elif action == "s" and trials.next():
            trials.skip()
        elif trials.next():
            outcome = {"a": "accepted", "f": "failed", "i": "interrupted"}[action]
            walk(trials, outcome, None if action == "i" else True)
    resumed = TrialQueue(trials.plan, RIG, trials.takes.values(), trials.visits())
    assert (resumed.done, resumed.remaining) == (trials.done, 24 - trials.done)
    for _ in range(trials.remaining):
        walk(trials)
    assert trials.next() is None
    assert set(planned) == trials.accepted.keys() | trials.skipped
