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


def agenda_of(**plan):
    return TrialQueue(
        Plan(**{"users": [1], "paths": [1], "repetitions": 4} | plan), RIG, [], Visits()
    )


def walk(agenda, outcome="accepted", walked=True):
    trial = agenda.next()
    facts = now(), 5, dict(trial.labels), Verdict(), frozenset(), Path()
    agenda.note(TakeSummary(trial.id, str(next(SERIAL)), outcome, None, *facts))
    agenda.performed(trial, walked=walked)
    return trial.id


def test_after_a_failed_walk_the_way_back_is_recorded_too():
    agenda = agenda_of()
    assert walk(agenda, "failed").repetition == 1
    assert [walk(agenda).repetition for _ in range(4)] == [2, 1, 4, 3]
    assert agenda.next() is None


def test_with_no_trial_left_in_that_direction_the_walker_is_sent_back():
    agenda = agenda_of(repetitions=2)
    walk(agenda)
    walk(agenda, "failed")
    assert agenda.next().id.repetition == 2
    assert agenda.must_walk_back(agenda.next())


def test_someone_who_never_set_off_is_still_at_the_start():
    agenda = agenda_of()
    walk(agenda, "failed", walked=False)
    assert agenda.next().id.repetition == 1
    assert not agenda.must_walk_back(agenda.next())


def test_a_jump_goes_on_from_there_and_comes_back_before_the_next_user():
    agenda = agenda_of(users=[1, 2], paths=[1, 2, 3], repetitions=1)
    agenda.jump(TrialId(1, 2, 1))
    assert [str(walk(agenda))[4:7] for _ in range(4)] == ["1-2", "1-3", "1-1", "2-1"]


def test_a_new_day_is_proposed_once_the_last_is_complete_and_past():
    agenda = agenda_of(repetitions=2)
    today = now().date()
    tomorrow = today + timedelta(1)
    walk(agenda)
    assert agenda.proposed_visit(1, tomorrow).day is None
    walk(agenda)
    assert [agenda.proposed_visit(1, day).day for day in (today, tomorrow)] == [None, "d1"]
    agenda.change_participant(1, Visit(day="d1", labels={"clothing": "coat"}))
    assert (str(agenda.next().id), agenda.next().labels) == ("user1-1-1-d1", {"clothing": "coat"})
    assert TrialQueue(agenda.plan, RIG, [], agenda.stored()).next() == agenda.next()
    edited = agenda.plan.model_copy(update={"day": "d7"})
    assert TrialQueue(edited, RIG, [], agenda.stored()).next().id.day == "d7"


@given(
    st.lists(st.tuples(st.sampled_from("afisjqu"), st.integers(0, 23)), max_size=40),
    st.sampled_from([1, 2]),
)
def test_whatever_the_operator_does_every_trial_is_recorded_or_skipped(actions, rounds):
    agenda = agenda_of(users=[1, 2], paths=[1, 5], repetitions=6 // rounds, rounds=rounds)
    planned = [trial.id for trial, _ in agenda.entries()]
    for action, index in actions:
        if action == "j":
            agenda.jump(planned[index])
            assert agenda.next().id == planned[index]
        elif action == "q":
            agenda.queue(planned[index])
        elif action == "u":
            agenda.change_participant(planned[index].user)
        elif action == "s" and agenda.next():
            agenda.skip()
        elif agenda.next():
            outcome = {"a": "accepted", "f": "failed", "i": "interrupted"}[action]
            walk(agenda, outcome, None if action == "i" else True)
    resumed = TrialQueue(agenda.plan, RIG, agenda.takes.values(), agenda.stored())
    assert (resumed.done, resumed.remaining) == (agenda.done, 24 - agenda.done)
    for _ in range(agenda.remaining):
        walk(agenda)
    assert agenda.next() is None
    assert set(planned) == agenda.accepted.keys() | agenda.skipped
