"""The table that says what each command does in each phase.

A new command needs a row here. If it only changes the session's records, its action is `EDIT` and
`Bookkeeping` carries it out.
"""

from collections.abc import Mapping
from enum import Enum, auto
from typing import get_args

from acquire.coordinator import commands
from acquire.coordinator.commands import Command
from acquire.coordinator.events import Phase
from rigs import XgaitError

BUSY_PHASES: tuple[Phase, ...] = ("arming", "recording", "checking")
"""The devices are in use for a take or a check-up."""


class Action(Enum):
    """What a command leads to."""

    # The state machine does these by itself.
    IGNORE = auto()
    REFUSE_START = auto()
    REFUSE_STOP = auto()
    REFUSE_DURING_TAKE = auto()
    PAUSE = auto()
    RESUME = auto()
    """Clear a pause or a failure."""
    CONFIRM = auto()
    """End the break or the changeover that the operator was shown."""
    RETRY = auto()
    """Go on after a failure, to the changeover if one is due and otherwise to the next take."""
    SET_HANDS_FREE = auto()
    SET_PRACTICE = auto()

    # These need the devices or the disk, so the coordinator does them.
    START = auto()
    STOP = auto()
    ABORT = auto()
    QUIT = auto()
    CHECK_UP = auto()
    REINITIALISE = auto()
    EDIT = auto()


def _row(otherwise: Action, **by_phase: Action) -> dict[Phase, Action]:
    return {phase: by_phase.get(phase, otherwise) for phase in get_args(Phase)}


TABLE: Mapping[type[Command], Mapping[Phase, Action]] = {
    commands.Advance: _row(
        Action.REFUSE_START,
        ready=Action.START,
        waiting=Action.START,
        arming=Action.IGNORE,
        recording=Action.STOP,
        checking=Action.IGNORE,
        failed=Action.RETRY,
        paused=Action.RESUME,
        changeover=Action.CONFIRM,
    ),
    commands.Start: _row(
        Action.REFUSE_START,
        ready=Action.START,
        waiting=Action.START,
        arming=Action.IGNORE,
        recording=Action.IGNORE,
        checking=Action.IGNORE,
        failed=Action.START,
    ),
    commands.Stop: _row(Action.REFUSE_STOP, recording=Action.STOP),
    commands.Abort: _row(Action.IGNORE, recording=Action.ABORT),
    commands.Pause: _row(Action.PAUSE),
    commands.Resume: _row(Action.RESUME, waiting=Action.CONFIRM, changeover=Action.CONFIRM),
    commands.Quit: _row(Action.QUIT),
    commands.HandsFree: _row(Action.SET_HANDS_FREE),
    commands.Practice: _row(Action.SET_PRACTICE, recording=Action.REFUSE_DURING_TAKE),
    commands.Checkup: _row(Action.CHECK_UP, recording=Action.REFUSE_DURING_TAKE),
    commands.Reinitialise: _row(Action.REINITIALISE, recording=Action.REFUSE_DURING_TAKE),
    commands.Skip: _row(Action.EDIT, recording=Action.REFUSE_DURING_TAKE),
    commands.Jump: _row(Action.EDIT, recording=Action.REFUSE_DURING_TAKE),
    commands.ChangeParticipant: _row(Action.EDIT, recording=Action.REFUSE_DURING_TAKE),
    commands.Retake: _row(Action.EDIT),
    commands.MarkBad: _row(Action.EDIT),
    commands.Accept: _row(Action.EDIT),
    commands.AddNote: _row(Action.EDIT),
    commands.DescribeParticipant: _row(Action.EDIT),
}

HANDS_FREE_TABLE: Mapping[type[Command], Mapping[Phase, Action]] = {
    **TABLE,
    # Takes start by themselves, so the space bar only stops one or answers a prompt.
    commands.Advance: _row(
        Action.IGNORE,
        waiting=Action.CONFIRM,
        recording=Action.STOP,
        failed=Action.RESUME,
        paused=Action.RESUME,
        changeover=Action.CONFIRM,
    ),
}


def action_for(command: Command, phase: Phase, *, hands_free: bool) -> Action:
    """Look up what a command does in a phase."""
    table = HANDS_FREE_TABLE if hands_free else TABLE
    if type(command) not in table:
        raise XgaitError(f"{type(command).__name__} is not a command that xgait knows.")
    return table[type(command)][phase]
