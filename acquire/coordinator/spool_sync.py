"""Clears the nodes in the background.

One rule covers late files, takes cut off by a fault and what a crash left behind: whatever a node
holds of this session is stored, read back and copied, and only then deleted there.
"""

import threading
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from acquire.coordinator.events import Event, Logged
from acquire.coordinator.supervisor import DeviceSupervisor
from acquire.coordinator.take_recorder import is_practice, stream_record
from acquire.device import Capture, explain_failure
from sessions import layout
from sessions.people.consent import withdrawn_takes
from sessions.records import Finding, LateRecord, StreamRecord, Verdict, read_record
from sessions.storage.history import TakeSummary
from sessions.storage.writer import SessionWriter

RETRY_S = 1.0


class SpoolSync:
    """Works on a thread of its own."""

    def __init__(
        self,
        session: SessionWriter,
        stations: Sequence[DeviceSupervisor],
        takes: Mapping[str, TakeSummary],
        emit: Callable[[Event], None],
        changed: Callable[[TakeSummary | None], None],
    ) -> None:
        """`takes` are those filed so far. `changed` hears of late files, and of work finished."""
        self.quiet = False
        """No take is running or about to, so slow devices may download."""
        self.running: str | None = None
        self.problem: str | None = None
        self._session, self._stations, self._takes = session, stations, takes
        self._emit, self._changed = emit, changed
        self._withdrawn = withdrawn_takes(session.folder)
        self._requests = self._copied = 0
        self._listed: dict[str, tuple[int, int]] = {}
        self._backlog: dict[str, list[str]] = {station.name: [] for station in stations}
        self._slow: set[str] = set()
        self._stored: set[tuple[str, str]] = set()
        self._wake, self._closing = threading.Event(), False
        self._thread = threading.Thread(target=self._run, name="sweeper", daemon=True)

    def start(self) -> None:
        self.request()
        self._thread.start()

    def request(self) -> None:
        """Something has changed on the nodes or in the session."""
        self._requests += 1
        self._wake.set()

    def allow_downloads(self, quiet: bool) -> None:
        if quiet != self.quiet:
            self.quiet = quiet
            self._wake.set()

    def close(self) -> None:
        """End after one more round of what is quick."""
        self.quiet, self._closing = False, True
        self._wake.set()
        self._thread.join()

    def is_clear(self, station: DeviceSupervisor) -> bool:
        is_listed = self._listed.get(station.name) == (self._requests, station.openings)
        return is_listed and not self._backlog[station.name]

    @property
    def is_copied(self) -> bool:
        return self._copied == self._requests

    def _run(self) -> None:
        while True:
            is_last = self._closing
            self._wake.clear()
            progress, problem = False, None
            for station in [None, *self._stations]:
                try:
                    progress |= self._sweep(station) if station else self._copy()
                except Exception as error:
                    cause = " ".join(filter(None, explain_failure(error)))
                    problem = f"{station.name}: {cause}" if station else cause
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
        requests, before = self._requests, self._copied
        self._session.back_up()
        self._copied = requests
        return requests != before

    def _sweep(self, station: DeviceSupervisor) -> bool:
        if not station.is_open or self.is_clear(station) or self._must_wait(station):
            return False
        name, version = station.name, (self._requests, station.openings)
        if self._listed.get(name) != version:
            self._backlog[name] = self._list(station)
            self._listed[name] = version
        backlog = self._backlog[name]
        while backlog and not self._must_wait(station):
            take = backlog[0]
            try:
                if self._clear(station, take):
                    backlog.pop(0)
            except Exception:
                backlog.append(backlog.pop(0))  # one bad take must not hold up the rest
                raise
            if name in self._slow:
                break  # the other devices have their turn
        return True

    def _must_wait(self, station: DeviceSupervisor) -> bool:
        return station.name in self._slow and not self.quiet

    def _is_unwanted(self, take: str) -> bool:
        return is_practice(take) or take in self._withdrawn

    def _list(self, station: DeviceSupervisor) -> list[str]:
        takes = dict(self._takes)
        with station.lock:
            held = station.device.held()
        ours = [take for take in held if take.startswith(f"{self._session.info.id}-")]
        unwanted = [take for take in ours if self._is_unwanted(take) and take != self.running]
        pending = {take for take, summary in takes.items() if station.name in summary.pending}
        if pending:
            self._slow.add(station.name)
        # Each participant's first clip goes first, to be checked while they are still there.
        seen: Counter[int] = Counter()
        rank = {}
        for take in sorted(pending | (takes.keys() & ours)):
            rank[take] = seen[takes[take].trial.user]
            seen[takes[take].trial.user] += 1
        return sorted(rank, key=rank.__getitem__) + unwanted

    def _clear(self, station: DeviceSupervisor, take: str) -> bool:
        """One step of the work on a take. True once the node no longer holds it."""
        device, key = station.device, (station.name, take)
        if key not in self._stored:
            with station.lock:
                downloading = station.name in self._slow and not self._is_unwanted(take)
                capture = device.retrieve(take) if downloading else device.stop(take)
            if not self._is_unwanted(take):
                if capture.pending:
                    self._slow.add(station.name)
                    return False
                if not self._store(station, self._takes[take], capture):
                    return True
            self._stored.add(key)
        self._session.back_up()
        with station.lock:
            if self._must_wait(station):
                return False
            device.release(take)
        self._stored.remove(key)
        return True

    def _store(self, station: DeviceSupervisor, take: TakeSummary, capture: Capture) -> bool:
        """Put in the session what it lacks of a capture. False if the take's record has gone."""
        session, name = self._session, station.name
        if not (current := session.summary(take.trial, take.take)):
            return False
        paths = {layout.device_file(take.trial, name, file.suffix): file for file in capture.files}
        intact = session.intact(take.trial, take.take, paths)
        missing = [file for file in capture.files if file.sha256 not in intact]
        is_awaited = name in current.pending
        if not missing and not is_awaited:
            return True

        findings = list(capture.findings)
        if not capture.files and Verdict(findings=findings).passed:
            findings.append(Finding(check="no_data", message="Its late files never came."))
        findings = [finding.model_copy(update={"device": name}) for finding in findings]
        verdict = Verdict(findings=findings)
        streams = read_record(current.folder / layout.record_file(take.trial)).streams
        stage = session.stage("late-")
        try:
            wanted = capture.model_copy(update={"files": missing})
            record = LateRecord(
                trial=str(take.trial),
                take=take.take,
                source=name,
                stream=stream_record(capture, streams.get(name, StreamRecord()).clock),
                files=station.download(take.take, wanted, take.trial, stage),
                findings=[
                    finding.model_copy(update={"fatal": finding.fatal and station.spec.required})
                    for finding in findings
                ],
            )
        except BaseException:
            session.discard(stage)
            raise
        if current.outcome != "accepted" or (is_awaited and verdict.passed):
            session.attach(stage, record)
        else:
            reason = verdict.reason or f"{name} has no sound file in the trial's record."
            session.reject(stage, record, "failed", reason)
            if is_awaited:
                session.attach(session.stage("late-"), record.model_copy(update={"files": ()}))
        if is_awaited:
            self._changed(session.summary(take.trial, take.take))
        return True
