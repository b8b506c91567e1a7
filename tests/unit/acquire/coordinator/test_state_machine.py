"""The state machine with the real trial queue and pacing, a made-up rig and a clock set by hand."""

import itertools
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquire.coordinator import commands as do
from acquire.coordinator.events import Phase
from acquire.coordinator.state_machine import StateMachine
from acquire.coordinator.transitions import HANDS_FREE_TABLE, TABLE, Action
from acquire.coordinator.trial_queue import TrialQueue
from rigs import XgaitError, load_rig
from sessions.people.participants import Visits
from sessions.plan import Plan
from sessions.records import Verdict
from sessions.storage import staging
from sessions.storage.history import TakeSummary

RIG = load_rig("laboratory")
PLAN = Plan(
    users=[1, 2],
    paths=[1],
    repetitions=2,
    layouts=["a", "b"],
    least_gap=4,
    breaks={"every": 1, "duration": 20},
)
TAKE_ORDER = {"arming": "recording", "recording": "checking"}


@dataclass
class Surroundings:
    """Stands in for the clock and the readiness of the rig."""

    time: float = 0.0
    problem: str | None = None
    clip_is_late: bool = False

    def now(self):
        return self.time

    def obstacle(self):
        return self.problem

    def awaits_first_clip(self, user):
        return self.clip_is_late

    def has_uncommitted_take(self):
        return False

    def is_syncing(self):
        return False

    def sync_obstacle(self):
        return None


class Collection:
    """Drives the machine as the coordinator does, and checks each take that begins."""

    def __init__(self):
        self.world = Surroundings()
        self.trials = TrialQueue(PLAN, RIG, [], Visits())
        self.shown = []
        self.machine = StateMachine(
            self.trials, self.world, self.world, self.shown.append, in_place_at_once=False
        )
        self.will_pass = True
        self.is_paused = False
        self.in_room = None
        self.last_end = -PLAN.least_gap
        self.settle()

    @property
    def state(self):
        return self.machine.state

    def wait(self, seconds):
        self.world.time += seconds
        self.settle()

    def settle(self):
        state = self.machine.refresh()
        if state.hands_free and state.phase == "ready":
            self.begin_take()

    def send(self, command, ago=0):
        self.world.time += 0.25
        seen = self.state
        with suppress(XgaitError):
            action = self.machine.handle(command, self.world.time - ago)
            if action is Action.START:
                self.begin_take()
            elif action in (Action.STOP, Action.ABORT):
                self.end_take(passed=self.will_pass and action is Action.STOP)
            elif action is Action.EDIT:
                self.trials.skip()
            elif action in (Action.PAUSE, Action.RESUME):
                self.is_paused = action is Action.PAUSE
            elif seen.phase == "changeover" and self.machine.refresh().phase != "changeover":
                self.in_room = scene(seen.trial)
        self.settle()

    def begin_take(self):
        trial = self.machine.begin_take()
        assert not self.is_paused and not self.world.problem
        assert self.world.time >= self.last_end + PLAN.least_gap
        assert self.in_room in (None, scene(trial)), "nobody confirmed this changeover"
        assert trial.id not in self.trials.accepted and trial.id not in self.trials.skipped
        self.in_room = scene(trial)
        self.machine.show_recording(trial, self.world.time + 0.1, walking=False)

    def end_take(self, passed):
        trial = self.state.trial
        self.last_end = self.world.time
        self.machine.begin_check()
        self.world.time += 0.5
        facts = staging.now(), 5, dict(trial.labels), Verdict(), frozenset(), Path()
        outcome = "accepted" if passed else "failed"
        self.trials.note_take(TakeSummary(trial.id, str(self.last_end), outcome, None, *facts))
        self.machine.finish_take(trial, self.last_end, accepted=passed, walked=True)
        if not passed:
            self.machine.fail("No walk was seen.")

    def press_until(self, phase):
        for _ in range(100):
            if self.state.phase == phase:
                return
            self.wait(5)
            self.send(do.Advance())
        pytest.fail(f"The space bar never led to {phase}: {self.state}")


def scene(trial):
    return trial.id.user, trial.labels["layout"]


COMMANDS = [
    *(do.Advance() for _ in range(4)),
    *(kind() for kind in (do.Start, do.Stop, do.Abort, do.Pause, do.Resume, do.Skip)),
    *(kind(on) for kind in (do.HandsFree, do.Practice) for on in (True, False)),
]
CHANGES = ["break", "mend", "late clip", "clip", "bad walks", "good walks", "late failure"]


@settings(max_examples=150)
@given(
    st.integers(0, 2),
    st.lists(st.sampled_from([*COMMANDS, *CHANGES, 1, 30]), min_size=15, max_size=50),
)
def test_no_sequence_starts_a_take_wrongly_or_keeps_the_plan_from_finishing(head_start, steps):
    collection = Collection()
    world = collection.world
    for _ in range(head_start):
        collection.press_until("recording")
        collection.press_until("changeover")
    for step in steps:
        if isinstance(step, do.Command):
            collection.send(step)
        elif isinstance(step, int):
            collection.wait(step)
        elif step in ("break", "mend"):
            world.problem = "It is unplugged." if step == "break" else None
        elif step in ("late clip", "clip"):
            world.clip_is_late = step == "late clip"
        elif step == "late failure":
            collection.machine.fail("The clip is black.")
        else:
            collection.will_pass = step == "good walks"
        collection.settle()
    world.problem = None
    world.clip_is_late = False
    collection.will_pass = True
    collection.press_until("done")
    assert collection.state.done + collection.state.skipped == PLAN.size
    for before, after in itertools.pairwise(collection.shown):
        assert before != after
        if before.phase in TAKE_ORDER:
            assert after.phase in (before.phase, TAKE_ORDER[before.phase])
            assert (after.trial, after.practice) == (before.trial, before.practice)


@pytest.mark.parametrize("table", [TABLE, HANDS_FREE_TABLE])
def test_the_table_has_every_command_in_every_phase(table):
    assert set(table) == set(do.Command.__subclasses__())
    assert all(tuple(row) == get_args(Phase) for row in table.values())


def test_presses_that_queued_up_while_the_devices_were_busy_do_nothing():
    collection = Collection()
    collection.send(do.Advance())
    collection.send(do.Advance(), ago=0.2)
    assert collection.state.phase == "recording"
    collection.send(do.Abort())
    collection.wait(PLAN.least_gap)
    collection.send(do.Advance(), ago=PLAN.least_gap + 0.5)
    assert collection.state.phase == "failed"


def test_an_answer_given_before_a_changeover_was_shown_does_not_confirm_it():
    collection = Collection()
    collection.press_until("changeover")
    collection.send(do.Pause())
    collection.send(do.Resume())
    collection.send(do.Resume(), ago=0.3)
    assert collection.state.phase == "changeover"


def test_neither_a_failure_nor_resume_undoes_quit():
    collection = Collection()
    collection.machine.handle(do.Quit(), 0)
    collection.machine.fail("No walk was seen.")
    collection.machine.handle(do.Resume(), 0)
    assert collection.machine.is_closing
