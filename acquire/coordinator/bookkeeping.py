"""The commands that change the trial queue or the session's records, and use no device."""

from acquire.coordinator import commands
from acquire.coordinator.take_recorder import ActiveTake
from acquire.coordinator.trial_queue import TrialQueue
from rigs import XgaitError, dump_model
from sessions import layout
from sessions.names import TrialId
from sessions.people.notes import Note
from sessions.people.participants import Participant, Participants, Visit, read_participants
from sessions.storage import staging
from sessions.storage.history import TakeSummary
from sessions.storage.overriding import accept_take
from sessions.storage.writer import SessionWriter

MAX_NOTE_CHARACTERS = 10_000


class Bookkeeping:
    """Carries out the commands whose action is `EDIT`."""

    def __init__(self, session: SessionWriter, trials: TrialQueue) -> None:
        self.participants = dict(read_participants(session.folder).users)
        self._session = session
        self._trials = trials

    def handle(self, command: commands.Command, running: ActiveTake | None) -> str:
        """Carry out a command, and return a sentence that says what was done.

        :param running: The take that is recording.
        :raises XgaitError: if the command is refused.
        """
        match command:
            case commands.AddNote(text, trial):
                return self._add_note(text, trial, running)
            case commands.DescribeParticipant(user, details):
                return self._describe_participant(user, details)
            case commands.ChangeParticipant(user, visit):
                return self._change_participant(user, visit)
            case commands.Skip():
                return f"Skipped {self._trials.skip().id}."
            case commands.Retake(trial, queue=True):
                _refuse_if(running is not None and trial is None)
                return self._queue(trial or self._last_take().trial)
            case commands.Retake(trial) | commands.Jump(trial):
                _refuse_if(running is not None)
                return self._jump(trial or self._last_take().trial)
            case commands.MarkBad(reason, trial):
                _refuse_if(running is not None and trial in (None, running.trial))
                take = self._trials.accepted.get(trial) if trial else self._last_take()
                return self._mark_bad(take, reason)
            case commands.Accept(reason, name):
                chosen = self._take_named(name) if name else self._last_take()
                _refuse_if(running is not None and (not name or chosen.trial == running.trial))
                return self._accept(chosen, reason)
        raise TypeError(f"{command!r} is not a bookkeeping command.")

    def _last_take(self) -> TakeSummary:
        if not self._trials.takes:
            raise XgaitError("Nothing has been recorded yet.")
        return next(reversed(self._trials.takes.values()))

    def _take_named(self, name: str) -> TakeSummary:
        if name not in self._trials.takes:
            raise XgaitError(f"This session has no take {name}.")
        return self._trials.takes[name]

    def _save_visits(self) -> None:
        self._session.save(layout.VISITS_FILE, dump_model(self._trials.visits()))

    def _queue(self, trial: TrialId) -> str:
        self._trials.queue(trial)
        self._save_visits()
        return f"{trial} is queued to be recorded again."

    def _jump(self, trial: TrialId) -> str:
        self._trials.jump(trial)
        self._save_visits()
        return f"{trial} is next."

    def _change_participant(self, user: int, visit: Visit | None) -> str:
        self._trials.change_participant(user, visit)
        self._save_visits()
        day = self._trials.visit(user).day
        return f"Recording user {user}, day {day}." if day else f"Recording user {user}."

    def _describe_participant(self, user: int, details: Participant) -> str:
        users = self.participants | {user: details}
        self._session.save(layout.PARTICIPANTS_FILE, dump_model(Participants(users=users)))
        self.participants = users
        return f"Kept the details of user {user}."

    def _mark_bad(self, take: TakeSummary | None, reason: str) -> str:
        if not take or take.outcome != "accepted":
            raise XgaitError("Only an accepted take can be marked bad, and this is not one.")
        self._session.retire(take.trial, "marked_bad", reason)
        self._trials.note_take(self._session.summary(take.trial, take.take) or take)
        return f"{take.trial} is marked bad and will be recorded again: {reason}"

    def _accept(self, take: TakeSummary, reason: str) -> str:
        acceptance = accept_take(self._session, take.trial, take.take, reason)
        text = f"{take.trial} is accepted: {reason}"
        if acceptance.replaced:
            self._trials.note_take(acceptance.replaced)
            text = f"{take.trial} is accepted, and its other take goes to rejected/: {reason}"
        self._trials.note_override(acceptance.take)
        return text

    def _add_note(self, text: str, trial: TrialId | None, running: ActiveTake | None) -> str:
        """Attach a note to the latest take of a trial, or to the latest take of all."""
        text = text.strip()
        if not 0 < len(text) <= MAX_NOTE_CHARACTERS:
            raise XgaitError(f"A note takes 1 to {MAX_NOTE_CHARACTERS:,} characters.")
        takes = [(take.trial, take.take) for take in self._trials.takes.values()]
        if running:
            takes.append((running.trial, running.name))
        matching = [(owner, name) for owner, name in takes if trial in (None, owner)]
        take_name = None
        if matching:
            trial, take_name = matching[-1]
        trial_name = str(trial) if trial else None
        note = Note(when=staging.now(), trial=trial_name, take=take_name, text=text)
        self._session.save(
            f"{layout.NOTES_FOLDER}/{staging.unique_name()}.json", note.model_dump_json(indent=1)
        )
        return f"Noted for {trial_name or 'the session'}: {text}"


def _refuse_if(concerns_running_take: bool) -> None:
    if concerns_running_take:
        raise XgaitError("A take is running. Stop it first.")
