"""Takes on their way into the session, and those that must wait for a device or for disk space."""

import time
from collections.abc import Callable

from acquire.coordinator.events import Event, TakeJudged
from acquire.coordinator.take_recorder import ActiveTake, TakeRecorder
from acquire.coordinator.trial_queue import TrialQueue
from sessions.storage import staging
from sessions.storage.writer import SessionWriter

RETRY_S = 1.0


class CommitQueue:
    """While `waiting` holds a take, no other may start."""

    def __init__(
        self,
        session: SessionWriter,
        recorder: TakeRecorder,
        agenda: TrialQueue,
        emit: Callable[[Event], None],
    ) -> None:
        self.waiting = recorder.unfinished()
        self._session, self._recorder, self._agenda, self._emit = session, recorder, agenda, emit
        self._error: OSError | None = None
        self._retry_at = 0.0

    @property
    def obstacle(self) -> str | None:
        if not self.waiting:
            return None
        return self.explain(self._error) if self._error else "Collecting an unfinished take."

    def explain(self, error: OSError) -> str:
        cause = error.strerror or error
        return f"Cannot write to {self._session.folder}: {cause}. Make room on that disk."

    def file(self, take: ActiveTake) -> TakeJudged | None:
        """Collect and judge a take. If our own disk fails it waits, safe on the nodes."""
        trial = staging.trial_of(take.draft)
        try:
            self._session.recover()  # which may finish an earlier try at this very take
            judged = self._recorder.settle(take) if take.stage.folder.exists() else None
            replaced = self._agenda.accepted.get(trial)
            for name in [replaced.take, take.stage.take] if replaced else [take.stage.take]:
                if summary := self._session.summary(trial, name):
                    self._agenda.note(summary)
        except OSError as error:
            self._error, self._retry_at = error, time.monotonic() + RETRY_S
            self.waiting.append(take)
            return None
        self._error = None
        if judged:
            self._emit(judged)
        return judged

    def retry(self) -> None:
        while self.waiting and time.monotonic() >= self._retry_at:
            self.file(self.waiting.pop(0))
