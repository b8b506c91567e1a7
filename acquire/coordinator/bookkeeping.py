"""The commands that change the agenda or add to the session, and leave the devices alone."""

from acquire.coordinator import commands
from acquire.coordinator.trial_queue import TrialQueue
from rigs import XgaitError, dump_model
from sessions import layout
from sessions.names import TrialId
from sessions.people.notes import Note
from sessions.people.participants import Participants, read_participants
from sessions.storage import staging
from sessions.storage.history import TakeSummary
from sessions.storage.writer import SessionWriter


class Bookkeeping:
    """Carries out bookkeeping commands and says what it did. Refusals are `XgaitError`s."""

    def __init__(self, session: SessionWriter, agenda: TrialQueue) -> None:
        self.participants = dict(read_participants(session.folder).users)
        self._session, self._agenda = session, agenda

    def handle(self, command: commands.Command, running: tuple[TrialId, str] | None) -> str:
        """`running` is the trial and take being recorded."""
        agenda = self._agenda
        match command:
            case commands.AddNote(text, trial):
                return self._add_note(text, trial, running)
            case commands.DescribeParticipant(user, details):
                users = self.participants | {user: details}
                self._session.save(layout.PARTICIPANTS_FILE, dump_model(Participants(users=users)))
                self.participants = users
                return f"Kept the details of user {user}."
            case commands.Retake(trial, queue=True) if trial or not running:
                agenda.queue(trial := trial or self._last().trial)
                return self._remember(f"{trial} is queued to be recorded again.")
            case commands.MarkBad(reason, trial) if not running or trial not in (None, running[0]):
                return self._mark_bad(agenda.accepted.get(trial) if trial else self._last(), reason)
            case _ if running:
                raise XgaitError("A take is running. Stop it first.")
            case commands.Retake(trial) | commands.Jump(trial):
                agenda.jump(trial := trial or self._last().trial)
                return self._remember(f"{trial} is next.")
            case commands.Skip():
                return f"Skipped {agenda.skip().id}."
            case commands.ChangeParticipant(user, visit):
                agenda.change_participant(user, visit)
                day = agenda.visit(user).day
                return self._remember(f"Recording user {user}" + (f", day {day}." if day else "."))
        raise XgaitError(f"{type(command).__name__} is not a command that xgait knows.")

    def _last(self) -> TakeSummary:
        if not self._agenda.takes:
            raise XgaitError("Nothing has been recorded yet.")
        return next(reversed(self._agenda.takes.values()))

    def _remember(self, done: str) -> str:
        self._session.save(layout.VISITS_FILE, dump_model(self._agenda.stored()))
        return done

    def _mark_bad(self, take: TakeSummary | None, reason: str) -> str:
        if not take or take.outcome != "accepted":
            raise XgaitError("Only an accepted take can be marked bad, and this is not one.")
        self._session.retire(take.trial, "marked_bad", reason)
        self._agenda.note(self._session.summary(take.trial, take.take) or take)
        return f"{take.trial} is marked bad and will be recorded again: {reason}"

    def _add_note(
        self, text: str, trial: TrialId | None, running: tuple[TrialId, str] | None
    ) -> str:
        takes = [(each.trial, each.take) for each in self._agenda.takes.values()]
        takes += [running] if running else []
        matching = [each for each in takes if trial in (None, each[0])]
        trial, take = matching[-1] if matching else (trial, None)
        if not 0 < len(text.strip()) <= 10_000:
            raise XgaitError("A note takes 1 to 10,000 characters.")
        note = Note(when=staging.now(), trial=trial and str(trial), take=take, text=text.strip())
        self._session.save(
            f"{layout.NOTES_FOLDER}/{staging.unique_name()}.json", note.model_dump_json(indent=1)
        )
        return f"Noted for {trial or 'the session'}: {note.text}"
