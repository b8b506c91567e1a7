"""Runs a plan: takes commands, emits events, and knows nothing of device kinds or screens."""

import queue
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, Self

from acquire.coordinator import commands, preflight
from acquire.coordinator.bookkeeping import Bookkeeping
from acquire.coordinator.commands import Command
from acquire.coordinator.commit_queue import CommitQueue
from acquire.coordinator.events import (
    DeviceState,
    Event,
    Examined,
    Logged,
    Phase,
    SignalArrived,
    State,
)
from acquire.coordinator.pacing import DetectorFactory, Pacing, expected_duration, take_limit
from acquire.coordinator.spool_sync import SpoolSync
from acquire.coordinator.supervisor import DeviceSupervisor, in_parallel
from acquire.coordinator.take_recorder import ActiveTake, Judge, TakeRecorder, interruption
from acquire.coordinator.trial_queue import Standing, TrialQueue
from acquire.coordinator.walk_detection import WalkDetection
from acquire.device_set import DeviceSet
from acquire.doctor import examine
from rigs import Rig, XgaitError, suggest
from sessions.people.participants import Participant, Visit, read_visits
from sessions.plan import Plan, PlannedTrial
from sessions.storage.history import TakeSummary, read_history
from sessions.storage.writer import SessionWriter

IDLE_S = 0.5
"""Real seconds between looks at the disk and the devices when nothing else happens."""
DOWNLOAD_IF_IDLE_S = 5.0


class Coordinator:
    """Works on its own thread from `__enter__` on. Its public members suit any thread.

    :param judge: Gives a take's verdict from its files.
    :param detector: Makes the live walk detector for a take. Without one, a hands-free walk is
        given the time that a slow walker needs.
    :param live: Send `SignalArrived` at all times, not only during a walk.
    :param device_judge: Judges a `Checkup`, whatever anyone does in the room. Default: `judge`.
    """

    def __init__(
        self,
        session: SessionWriter,
        rig: Rig,
        plan: Plan,
        device_set: DeviceSet,
        judge: Judge,
        detector: DetectorFactory | None = None,
        listeners: Sequence[Callable[[Event], None]] = (),
        *,
        live: bool = False,
        device_judge: Judge | None = None,
    ) -> None:
        self.rig, self.plan, self.device_set, self.folder = rig, plan, device_set, session.folder
        self.clock, self.state = device_set.clock, State()
        self._session, self._make_detector, self._live = session, detector, live
        self._device_judge = device_judge or judge
        self._listeners = [*device_set.listeners, *listeners]
        self._inbox: queue.SimpleQueue[tuple[Any, float]] = queue.SimpleQueue()
        self._agenda = TrialQueue(plan, rig, read_history(self.folder), read_visits(self.folder))
        self._desk = Bookkeeping(session, self._agenda)
        at_once = device_set.simulator is not None
        self._pacing = Pacing(self._agenda, self.clock.now(), in_place_at_once=at_once)
        self._stations = [
            DeviceSupervisor(*each, self.clock, self._hear) for each in device_set.devices
        ]
        self._health = {station.name: station.state.health for station in self._stations}
        self._recorder = TakeRecorder(session, self._stations, self.clock, judge, self._emit)
        self._sweeper = SpoolSync(
            session, self._stations, self._agenda.takes, self._emit, self._post
        )
        self._filing = CommitQueue(session, self._recorder, self._agenda, self._emit)
        self._take: ActiveTake | None = None
        self._lookout: WalkDetection | None = None
        self._paused = self._practice = self._hands_free = self._quitting = False
        self._failure: str | None = None
        self._idle_since = self.clock.now()
        self._crash: BaseException | None = None
        self._thread = threading.Thread(target=self._run, name="coordinator", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.send(commands.Quit())
        self._thread.join()
        if self._crash:
            raise self._crash

    def send(self, command: Command) -> None:
        """Never blocks. A command takes effect as of this moment."""
        self._post(command)

    @property
    def devices(self) -> dict[str, DeviceState]:
        return {station.name: station.state for station in self._stations}

    @property
    def participants(self) -> dict[int, Participant]:
        return self._desk.participants

    def entries(self) -> list[tuple[PlannedTrial, Standing]]:
        """The plan in recording order."""
        return self._agenda.entries()

    def history(self) -> list[TakeSummary]:
        """Every take, oldest first."""
        return list(self._agenda.takes.values())

    def proposed_visit(self, user: int) -> Visit:
        return self._agenda.proposed_visit(user, date.today())

    def _post(self, item: Command | TakeSummary | None) -> None:
        self._inbox.put((item, self.clock.now()))

    def _emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    def _hear(self, event: Event) -> None:
        """Events from the stations' threads."""
        self._emit(event)
        if isinstance(event, SignalArrived) and (lookout := self._lookout):
            lookout.hear(event)
        elif isinstance(event, DeviceState) and event.health != self._health[event.name]:
            before, self._health[event.name] = self._health[event.name], event.health
            if problem := event.status.problem:
                self._emit(Logged("warning", f"{event.name}: {problem}"))
            elif event.health == "ready" and before != "opening":
                self._emit(Logged("info", f"{event.name} is working again."))
            self._sweeper.request()
            self._post(None)

    def _show(self, state: State) -> None:
        if state != self.state:
            self.state = state
            self._emit(state)

    def _run(self) -> None:
        self._preview(False)
        for station in self._stations:
            station.start()
        self._sweeper.start()
        try:
            self._greet()
            while not self._quitting:
                self._step()
        except BaseException as error:
            self._crash = error
        finally:
            self._sweeper.close()
            in_parallel(DeviceSupervisor.close, self._stations)
            self._recorder.close()
            self._show(replace(self.state, phase="closed", message=str(self._crash or "")))

    def _greet(self) -> None:
        for change in self._session.changes:
            self._emit(Logged("info", f"Changed since the last run: {change}"))
        if trial := self._agenda.next():
            seconds = self._agenda.remaining * expected_duration(self.rig, trial)
            if shortage := preflight.disk_shortage(self.folder, self._stations, seconds):
                self._emit(Logged("warning", f"The whole plan may not fit: {shortage}"))

    def _step(self) -> None:
        if self._filing.waiting and not preflight.device_problems(self._stations):
            self._filing.retry()
            self._sweeper.request()
        self._show(state := self._assess())
        wait = (state.until or 0) - self.clock.now()
        is_rolling = self._hands_free and state.phase in ("ready", "waiting")
        self._sweeper.allow_downloads(not is_rolling or wait > DOWNLOAD_IF_IDLE_S)
        if is_rolling and state.phase == "ready" and state.trial and self._inbox.empty():
            self._record(state.trial)
        else:
            self._serve(min(wait / self.clock.rate, IDLE_S) if wait > 0 else IDLE_S)

    def _assess(self) -> State:
        """Where things stand between takes."""
        agenda, trial = self._agenda, self._agenda.next()
        blocked = (
            preflight.device_problems(self._stations)
            or preflight.disk_shortage(self.folder, self._stations, 0)
            or self._filing.obstacle
        )
        if trial or self._filing.waiting:
            phase, message, until = self._obstacle(trial, blocked)
        else:
            waiting = [
                station
                for station in self._stations
                if not self._sweeper.is_clear(station)
                and (station.spec.required or station.is_open or station.state.health == "opening")
            ]
            blocked = preflight.device_problems(waiting) or self._sweeper.problem
            phase, message, until = "done", "The plan is complete.", None
            if agenda.skipped:
                message = f"The plan is recorded but for {len(agenda.skipped)} skipped."
            if waiting or not self._sweeper.is_copied or not self._inbox.empty():
                phase, message = "finishing", "Fetching and copying the last files."
        return State(
            phase=phase,
            message=message,
            blocked=blocked,
            trial=trial,
            marker=agenda.marker(trial) if trial else None,
            walk_back=bool(trial and agenda.must_walk_back(trial)),
            until=until,
            done=agenda.done,
            skipped=len(agenda.skipped),
            total=agenda.total,
            seconds_left=self._pacing.seconds_left(trial),
            practice=self._practice,
            hands_free=self._hands_free,
        )

    def _obstacle(
        self, trial: PlannedTrial | None, blocked: str | None
    ) -> tuple[Phase, str, float | None]:
        pacing, now = self._pacing, self.clock.now()
        if self._paused:
            return "paused", "Paused.", None
        if self._failure:
            return "failed", self._failure, None
        if blocked or not trial:
            return "preflight", "Waiting for the rig.", None
        if changeover := pacing.changeover(trial):
            user = pacing.previous.id.user if pacing.previous else trial.id.user
            is_leaving = user != trial.id.user and not self._sweeper.problem
            if is_leaving and preflight.awaits_first_clip(self._agenda, self._stations, user):
                return "checking", f"Checking a clip of user {user} before they leave.", None
            return "changeover", changeover, None
        instruction = preflight.instruction(self._agenda, trial)
        if now < pacing.break_until:
            return "waiting", "Break.", pacing.break_until
        if now < (until := pacing.gap_until(trial)):
            return "waiting", f"Keeping the least gap. Then: {instruction}", until
        if self._hands_free and now < (until := pacing.in_place_at(trial)):
            return "waiting", instruction, until
        return "ready", instruction, None

    def _serve(self, timeout: float) -> None:
        """Deal with the next thing in the inbox."""
        try:
            item, sent = self._inbox.get(timeout=max(timeout, 0))
        except queue.Empty:
            return
        if isinstance(item, TakeSummary):
            self._note_late(item)
        elif item:
            try:
                self._obey(item, sent)
            except (XgaitError, OSError) as refusal:
                self._emit(Logged("warning", str(refusal)))

    def _obey(self, command: Command, sent: float) -> None:
        take, trial = self._take, self.state.trial
        match command:
            case commands.Quit() | commands.Abort():
                self._quitting |= isinstance(command, commands.Quit)
                if take:
                    self._end(take, sent, "The operator ended the take.")
            case commands.Advance() | commands.Stop() if take and trial:
                # A second press while the devices arm is a slip, not a stop.
                if sent > (take.cue or 0) or isinstance(command, commands.Stop):
                    is_short = sent < (take.cue or 0) + (trial.duration_s or 0)
                    self._end(take, sent, "It was stopped early." if is_short else None)
            case commands.Advance() | commands.Start() if take or sent < self._idle_since:
                pass  # pressed while the last take was still being checked
            case commands.Advance() if self._hands_free or self._is_held():
                self._resume()
            case commands.Advance() | commands.Start():
                self._start()
            case commands.Stop():
                raise XgaitError("No take is running.")
            case commands.Pause():
                self._paused = True
            case commands.Resume():
                self._resume()
            case commands.HandsFree(on):
                self._hands_free = on
                self._pacing.restart(sent)
            case commands.Practice(on) if not take:
                self._practice = on
            case commands.Checkup() if not take:
                self._sweeper.allow_downloads(False)
                self._show(replace(self.state, phase="checking", message="Checking the devices."))
                found = examine(self.rig, self._stations, self.clock, self._device_judge)
                self._emit(Examined(found))
                self._idle_since = self.clock.now()
            case commands.Reinitialise(name) if not take:
                stations = {station.name: station for station in self._stations}
                if name not in stations:
                    raise XgaitError(f"No device '{name}'. {suggest(name, stations)}")
                stations[name].reinitialise()
            case _:
                running = (trial.id, take.stage.take) if take and trial else None
                self._emit(Logged("info", self._desk.handle(command, running)))
                self._sweeper.request()
                if isinstance(command, commands.ChangeParticipant):
                    self._pacing.admit(self._agenda.next())

    def _is_held(self) -> bool:
        trial = self._agenda.next()
        return self._paused or bool(trial and self._pacing.changeover(trial))

    def _resume(self) -> None:
        # Each thing that was put to the operator takes an answer of its own.
        if not (self._paused or self._failure or self._take):
            self._pacing.confirm(self._agenda.next())
        self._paused, self._failure = False, None
        self._pacing.restart(self.clock.now())

    def _start(self) -> None:
        state = self._assess()
        if not state.trial or state.blocked or self._is_held():
            reason = state.blocked or (state.trial and self._pacing.changeover(state.trial))
            raise XgaitError(f"Cannot start. {reason or state.message}")
        if (wait := self._pacing.gap_until(state.trial) - self.clock.now()) > 0:
            raise XgaitError(f"The plan's least gap has {wait:.0f} s to run.")
        self._pacing.confirm(state.trial)
        self._show(state)
        self._record(state.trial)

    def _record(self, trial: PlannedTrial) -> None:
        self._sweeper.allow_downloads(False)
        self._failure = None
        self._show(replace(self.state, phase="arming", message="Arming the devices.", until=None))
        try:
            take = self._recorder.prepare(trial, practice=self._practice)
        except OSError as error:
            self._fail(self._filing.explain(error))
            return
        self._sweeper.running = take.stage.take
        walked: bool | None = None
        if self._recorder.arm(take, trial, self._agenda.attempts[trial.id]):
            walked = self._follow(take, trial)
        self._show(replace(self.state, phase="checking", message="Checking.", until=None))
        judged = self._filing.file(take)
        self._sweeper.running = None
        self._sweeper.request()
        counts = bool(judged and judged.outcome == "accepted")
        if take.end is not None:
            self._agenda.performed(trial, walked=counts or walked)
            self._pacing.recorded(trial, take.end, self.clock.now(), counts=counts)
        if not (judged and judged.verdict.passed):
            self._fail(judged.verdict.reason if judged else str(self._filing.obstacle))
        self._idle_since = self.clock.now()

    def _follow(self, take: ActiveTake, trial: PlannedTrial) -> bool | None:
        """Record until the take ends, and say whether the walker has changed ends."""
        cue, self._take = take.cue or 0.0, take
        if self._make_detector and trial.id.path and (self._live or not trial.duration_s):
            watcher = self._make_detector(self.rig, trial.id)
            self._lookout = WalkDetection(watcher, cue, self.clock, self._detector_changed)
        self._preview(self._lookout is not None)
        message = preflight.describe(self._agenda, trial)
        while self._take:
            detector = self._lookout.detector if self._lookout else None
            end = cue + take_limit(self.rig, trial, self._hands_free, detector)
            self._show(
                replace(
                    self.state,
                    phase="recording",
                    message=message,
                    walk_back=False,
                    cue=cue,
                    walking=bool(detector and detector.began is not None),
                    until=end if trial.duration_s else None,
                    hands_free=self._hands_free,
                )
            )
            has_ended = detector and detector.ended is not None and not trial.duration_s
            if (now := self.clock.now()) >= end or (self._hands_free and has_ended):
                self._end(take, min(now, end))
            else:
                self._serve((end - now) / self.clock.rate)
        self._preview(False)
        if lookout := self._lookout:
            self._lookout = None
            lookout.close()
        if any(finding.check == "interrupted" for finding in take.findings):
            return None
        return detector is None or detector.began is not None

    def _end(self, take: ActiveTake, moment: float, cause: str | None = None) -> None:
        self._take = None
        self._show(replace(self.state, phase="checking", message="Checking.", until=None))
        if cause:
            take.revise(interruption(cause))
        self._recorder.stop(take, moment)

    def _detector_changed(self, error: Exception | None) -> None:
        if error:
            self._emit(Logged("warning", f"The live walk detector failed: {error!r}"))
        self._post(None)

    def _preview(self, needed: bool) -> None:
        for station in self._stations:
            station.previewing = needed or self._live

    def _note_late(self, late: TakeSummary) -> None:
        take = self._session.summary(late.trial, late.take) or late  # it may have moved since
        known = self._agenda.takes[take.take].verdict.findings
        self._agenda.note(take)
        for finding in take.verdict.findings[len(known) :] if take.outcome == "accepted" else ():
            self._emit(Logged("error" if finding.fatal else "warning", f"{take.trial}: {finding}"))
            if finding.fatal:
                self._fail(f"{take.trial} must be recorded again. {finding}")

    def _fail(self, reason: str) -> None:
        self._failure = reason
        if self._hands_free and not self._quitting:
            self._recorder.sound("alert")
