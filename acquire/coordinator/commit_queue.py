"""Commits takes to the session, and keeps those that must wait for a device or for disk space."""

import time
from collections.abc import Callable

from acquire.coordinator.events import Event, TakeJudged
from acquire.coordinator.take_recorder import ActiveTake, TakeRecorder
from acquire.coordinator.trial_queue import TrialQueue
from sessions.records import Finding
from sessions.storage.history import TakeSummary
from sessions.storage.writer import SessionWriter

RETRY_S = 1.0


class CommitQueue:
    """While a take is waiting here, no other may start."""

    def __init__(
        self,
        session: SessionWriter,
        recorder: TakeRecorder,
        trials: TrialQueue,
        emit: Callable[[Event], None],
    ) -> None:
        self._session = session
        self._recorder = recorder
        self._trials = trials
        self._emit = emit
        self._waiting = recorder.unfinished()
        self._error: OSError | None = None
        self._retry_at = 0.0

    @property
    def has_waiting(self) -> bool:
        return bool(self._waiting)

    @property
    def obstacle(self) -> str | None:
        if not self._waiting:
            return None
        return self.explain(self._error) if self._error else "Collecting an unfinished take."

    def explain(self, error: OSError) -> str:
        cause = error.strerror or error
        return f"Cannot write to {self._session.folder}: {cause}. Make room on that disk."

    def commit(self, take: ActiveTake) -> TakeJudged | None:
        """Collect, judge and store a take. If our own disk fails, it waits on the nodes."""
        judged = None
        try:
            # Recovery may finish an earlier attempt to commit this very take.
            self._session.recover()
            if take.stage.folder.exists():
                judged = self._recorder.finish(take)
            self._update_trials(take)
        except OSError as error:
            self._error = error
            self._retry_at = time.monotonic() + RETRY_S
            self._waiting.append(take)
            return None
        self._error = None
        if judged:
            self._emit(judged)
        return judged

    def retry(self) -> None:
        while self._waiting and time.monotonic() >= self._retry_at:
            self.commit(self._waiting.pop(0))

    def note_late_files(self, reported: TakeSummary) -> tuple[Finding, ...]:
        """Note that a take's late files have come, and return what they add to its findings."""
        # The take may have been replaced or marked bad since it was reported.
        take = self._session.summary(reported.trial, reported.take) or reported
        known = self._trials.takes[take.take].verdict.findings
        self._trials.note_take(take)
        if take.outcome != "accepted":
            return ()
        added = take.verdict.findings[len(known) :]
        return tuple(each for each in added if not each.fatal or each in take.failures)

    def _update_trials(self, take: ActiveTake) -> None:
        """Tell the trial queue about this take, and about the one that it may have replaced."""
        names = [take.name]
        if previous := self._trials.accepted.get(take.trial):
            names.insert(0, previous.take)
        for name in names:
            if summary := self._session.summary(take.trial, name):
                self._trials.note_take(summary)
