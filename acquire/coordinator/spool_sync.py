"""Moves takes from the nodes into the session, in the background.

One rule covers late files, takes cut off by a fault and what a crash left behind: whatever a node
holds of this session is stored and read back, in the session and in its second copy, and only then
deleted from the node. Takes that a copied session inherited are left for the original to delete.
"""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath

from acquire.coordinator.events import Event, Logged
from acquire.coordinator.supervisor import DeviceSupervisor
from acquire.coordinator.take_recorder import is_practice, stream_record
from acquire.device import Capture, SpooledFile, explain_failure
from sessions import layout
from sessions.people.consent import withdrawn_takes
from sessions.records import LateRecord, StreamRecord, Verdict, read_record
from sessions.storage.history import TakeSummary
from sessions.storage.writer import SessionWriter

RETRY_S = 1.0

StoredFiles = dict[PurePosixPath, str]
"""The checksums of a take's files that the session had already, by their place in it."""


class SpoolSync:
    """Clears the nodes on a thread of its own.

    :param takes: The takes that have been filed so far, by name.
    :param changed: Is given a take whose late files have come, or None after other progress.
    """

    def __init__(
        self,
        session: SessionWriter,
        supervisors: Sequence[DeviceSupervisor],
        takes: Mapping[str, TakeSummary],
        emit: Callable[[Event], None],
        changed: Callable[[TakeSummary | None], None],
    ) -> None:
        self.quiet = False
        """No take is running or about to, so devices with late files may download."""
        self.running: str | None = None
        self.problem: str | None = None
        self._session = session
        self._supervisors = supervisors
        self._takes = takes
        self._emit = emit
        self._changed = changed
        self._withdrawn = withdrawn_takes(session.folder)
        self._requests = 0
        self._requests_copied = 0
        self._listed: dict[str, tuple[int, int]] = {}
        """For each device, the counts of requests and of openings when its takes were listed."""
        self._backlog: dict[str, list[str]] = {each.name: [] for each in supervisors}
        self._late_devices: set[str] = set()
        self._stored: dict[tuple[str, str], StoredFiles] = {}
        """By device and take: what is in the session and waits to be released."""
        self._wake = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="spool sync", daemon=True)

    def start(self) -> None:
        self.request()
        self._thread.start()

    def request(self) -> None:
        """Look again, because something has changed on the nodes or in the session."""
        self._requests += 1
        self._wake.set()

    def allow_downloads(self, quiet: bool) -> None:
        if quiet != self.quiet:
            self.quiet = quiet
            self._wake.set()

    def close(self) -> None:
        """End after one more round, in which no late files are downloaded."""
        self.quiet = False
        self._closing = True
        self._wake.set()
        self._thread.join()

    def is_clear(self, supervisor: DeviceSupervisor) -> bool:
        is_listed = self._listed.get(supervisor.name) == (self._requests, supervisor.openings)
        return is_listed and not self._backlog[supervisor.name]

    @property
    def is_copied(self) -> bool:
        return self._requests_copied == self._requests

    def _run(self) -> None:
        while True:
            is_last = self._closing
            self._wake.clear()
            progress = False
            problem = None
            for supervisor in [None, *self._supervisors]:
                try:
                    progress |= self._sweep(supervisor) if supervisor else self._copy()
                except Exception as error:
                    culprit = supervisor.name if supervisor else "The second copy"
                    cause = " ".join(filter(None, explain_failure(error, culprit)))
                    problem = f"{supervisor.name}: {cause}" if supervisor else cause
            if problem and problem != self.problem:
                self._emit(Logged("warning", f"Files stay on their node for now. {problem}"))
            if progress or problem != self.problem:
                self.problem = problem
                self._changed(None)
            if is_last:
                return
            if not progress:
                self._wake.wait(RETRY_S)

    def _copy(self) -> bool:
        """Update the second copy, and tell whether that answered a new request."""
        requests = self._requests
        self._session.back_up()
        is_new = requests != self._requests_copied
        self._requests_copied = requests
        return is_new

    def _sweep(self, supervisor: DeviceSupervisor) -> bool:
        """Work on a device's backlog, and tell whether there was anything to do."""
        if not supervisor.is_open or self.is_clear(supervisor) or self._must_wait(supervisor):
            return False
        name = supervisor.name
        version = (self._requests, supervisor.openings)
        if self._listed.get(name) != version:
            self._backlog[name] = self._list(supervisor)
            self._listed[name] = version
        backlog = self._backlog[name]
        while backlog and not self._must_wait(supervisor):
            take = backlog[0]
            try:
                if self._clear(supervisor, take):
                    backlog.pop(0)
            except Exception:
                backlog.append(backlog.pop(0))  # One bad take must not hold up the rest.
                raise
            if name in self._late_devices:
                break  # The other devices have their turn between two slices of a download.
        return True

    def _must_wait(self, supervisor: DeviceSupervisor) -> bool:
        return supervisor.name in self._late_devices and not self.quiet

    def _is_unwanted(self, take: str) -> bool:
        return is_practice(take) or take in self._withdrawn

    def _is_ours(self, take: str) -> bool:
        return take.startswith(f"{self._session.info.id}-")

    def _list(self, supervisor: DeviceSupervisor) -> list[str]:
        takes = dict(self._takes)
        held = set(supervisor.held())
        ours = sorted(take for take in held if self._is_ours(take))
        unwanted = [take for take in ours if self._is_unwanted(take) and take != self.running]
        pending = {
            take
            for take, summary in takes.items()
            if supervisor.name in summary.pending and (self._is_ours(take) or take in held)
        }
        if pending:
            self._late_devices.add(supervisor.name)
        # Each participant's first clip goes first, to be checked while they are still there.
        seen: Counter[int] = Counter()
        rank = {}
        for take in sorted(pending | (takes.keys() & ours)):
            rank[take] = seen[takes[take].trial.user]
            seen[takes[take].trial.user] += 1
        return sorted(rank, key=rank.__getitem__) + unwanted

    def _clear(self, supervisor: DeviceSupervisor, take: str) -> bool:
        """Do one step of the work on a take, and tell whether that work is finished."""
        key = (supervisor.name, take)
        if key not in self._stored:
            stored: StoredFiles | None = {}
            if self._is_unwanted(take):
                supervisor.stop(take)
            else:
                is_late = supervisor.name in self._late_devices
                capture = supervisor.retrieve(take) if is_late else supervisor.stop(take)
                if capture.pending:
                    self._late_devices.add(supervisor.name)
                    return False
                stored = self._store(supervisor, self._takes[take], capture)
            if stored is None or not self._is_ours(take):
                return True
            self._stored[key] = stored
        self._session.back_up(reread=self._stored[key])
        with supervisor.lock:
            if self._must_wait(supervisor):
                return False
            supervisor.release(take)
        del self._stored[key]
        return True

    def _store(
        self, supervisor: DeviceSupervisor, take: TakeSummary, capture: Capture
    ) -> StoredFiles | None:
        """Put in the session what it lacks of a capture. Return None if the record has gone."""
        current = self._session.summary(take.trial, take.take)
        if not current:
            return None
        paths = [layout.device_file(take.trial, supervisor.name, f.suffix) for f in capture.files]
        intact = self._session.intact(take.trial, take.take, paths)
        missing = [file for file in capture.files if file.sha256 not in intact.values()]
        if missing or supervisor.name in current.pending:
            self._attach(supervisor, current, capture, missing)
        return intact

    def _attach(
        self,
        supervisor: DeviceSupervisor,
        take: TakeSummary,
        capture: Capture,
        missing: list[SpooledFile],
    ) -> None:
        """Download files, and attach them to their take or keep them under `rejected/`."""
        session = self._session
        verdict = _inspect(supervisor, capture)
        streams = read_record(take.folder / layout.record_file(take.trial)).streams
        stage = session.stage("late-")
        try:
            wanted = capture.model_copy(update={"files": missing})
            record = LateRecord(
                trial=str(take.trial),
                take=take.take,
                source=supervisor.name,
                stream=stream_record(capture, streams.get(supervisor.name, StreamRecord()).clock),
                files=supervisor.download(take.take, wanted, take.trial, stage),
                findings=[
                    finding.model_copy(update={"fatal": finding.fatal and supervisor.spec.required})
                    for finding in verdict.findings
                ],
            )
        except BaseException:
            session.discard(stage)
            raise
        is_awaited = supervisor.name in take.pending
        if take.outcome != "accepted" or (is_awaited and verdict.passed):
            session.attach(stage, record)
        else:
            reason = (
                verdict.reason or f"{supervisor.name} has no intact file in the trial's record."
            )
            session.reject(stage, record, "failed", reason)
            if is_awaited:
                # A record without files ends the wait, and carries the findings to the take.
                session.attach(session.stage("late-"), record.model_copy(update={"files": ()}))
        if is_awaited:
            self._changed(session.summary(take.trial, take.take))


def _inspect(supervisor: DeviceSupervisor, capture: Capture) -> Verdict:
    """Return the driver's findings, and fail a capture without data if the driver has not."""
    findings = list(capture.findings)
    if Verdict(findings=findings).passed:
        if not capture.files:
            findings.append(supervisor.finding("no_data", "Its late files never came."))
        elif not all(file.size for file in capture.files):
            findings.append(supervisor.finding("no_data", "A file that it handed over is empty."))
    return Verdict(findings=findings)
