"""Runs a plan: takes commands, emits events, and knows nothing of device kinds or screens."""

import logging
import queue
import threading
from collections.abc import Callable, Sequence
from datetime import date
from typing import Self

from acquire.coordinator import commands
from acquire.coordinator.bookkeeping import Bookkeeping
from acquire.coordinator.checkup import examine
from acquire.coordinator.commands import Command
from acquire.coordinator.commit_queue import CommitQueue
from acquire.coordinator.event_log import EventLog
from acquire.coordinator.events import DeviceState, Event, Examined, Logged, SignalArrived, State
from acquire.coordinator.pacing import expected_duration, take_limit
from acquire.coordinator.preflight import Preflight, device_problems, disk_shortage
from acquire.coordinator.spool_sync import SpoolSync
from acquire.coordinator.state_machine import StateMachine
from acquire.coordinator.supervisor import DeviceSupervisor, in_parallel
from acquire.coordinator.take_recorder import ActiveTake, Judge, TakeRecorder
from acquire.coordinator.transitions import Action
from acquire.coordinator.transmitters import watch_transmitters
from acquire.coordinator.trial_queue import TrialQueue, TrialStatus
from acquire.coordinator.walk_detection import DetectorFactory, WalkDetection
from acquire.device_set import DeviceSet
from rigs import Rig, XgaitError, suggest
from sessions.logs.run_log import describe_crash, where_to_look
from sessions.people.participants import Participant, Visit, read_visits
from sessions.plan import Plan, PlannedTrial
from sessions.storage.history import TakeSummary, read_history
from sessions.storage.writer import SessionWriter

POLL_PERIOD_S = 0.5
"""Real seconds between looks at the disk and the devices when nothing else happens."""
DOWNLOAD_IF_IDLE_S = 5.0
"""In hands-free mode, slow downloads run only when the next take is at least this far off."""

Message = Command | TakeSummary | None
"""A command, a take whose late files have come, or a request to look at the state again."""

log = logging.getLogger(__name__)


class Coordinator:
    """Carries out the state machine's actions, on a thread of its own from `__enter__` on.

    Its public members can be used from any thread.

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
        self.rig = rig
        self.plan = plan
        self.device_set = device_set
        self.folder = folder = session.folder
        self.clock = clock = device_set.clock
        self._device_judge = device_judge or judge
        self._listeners: list[Callable[[Event], None]] = [
            *device_set.listeners,
            *listeners,
            EventLog(),
        ]
        self._inbox: queue.SimpleQueue[tuple[Message, float]] = queue.SimpleQueue()
        self._supervisors = supervisors = [
            DeviceSupervisor(
                spec, device, clock, self._on_device_event, self._on_health_change, rig.quality
            )
            for spec, device in device_set.devices
        ]
        self._transmitters = watch_transmitters(supervisors)
        self._trials = trials = TrialQueue(plan, rig, read_history(folder), read_visits(folder))
        self._bookkeeping = Bookkeeping(session, trials)
        self._recorder = TakeRecorder(session, supervisors, clock, judge, self._emit)
        self._commits = CommitQueue(session, self._recorder, trials, self._emit)
        self._sync = SpoolSync(session, supervisors, trials.takes, self._emit, self._post)
        self._detection = WalkDetection(
            detector, rig, supervisors, clock, self._on_walk_change, live=live
        )
        self._machine = StateMachine(
            trials,
            Preflight(folder, supervisors, trials, self._commits, self._sync, self._inbox.empty),
            clock,
            self._emit,
            in_place_at_once=device_set.simulator is not None,
        )
        self._failed_take: str | None = None
        """The stored take whose failure was the last to hold the collection up."""
        self._crash: BaseException | None = None
        self._thread = threading.Thread(
            target=self._run,
            args=(session.changes, session.notices),
            name="coordinator",
            daemon=True,
        )

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.send(commands.Quit())
        self._thread.join()
        if self._crash:
            raise self._crash

    def send(self, command: Command) -> None:
        """Queue a command without blocking. It takes effect as of this moment."""
        self._post(command)

    @property
    def state(self) -> State:
        return self._machine.state

    @property
    def devices(self) -> dict[str, DeviceState]:
        return {supervisor.name: supervisor.state for supervisor in self._supervisors}

    @property
    def participants(self) -> dict[int, Participant]:
        return self._bookkeeping.participants

    def entries(self) -> list[tuple[PlannedTrial, TrialStatus]]:
        """Return the plan in recording order."""
        return self._trials.entries()

    def history(self) -> list[TakeSummary]:
        """Return every take, oldest first."""
        return list(self._trials.takes.values())

    def proposed_visit(self, user: int) -> Visit:
        return self._trials.proposed_visit(user, date.today())

    # These are called on any thread.

    def _post(self, message: Message) -> None:
        self._inbox.put((message, self.clock.now()))

    def _emit(self, event: Event) -> None:
        for listener in self._listeners:
            listener(event)

    def _on_device_event(self, event: Event) -> None:
        self._emit(event)
        if isinstance(event, SignalArrived):
            self._detection.offer(event)

    def _on_health_change(self) -> None:
        self._sync.request()
        self._post(None)

    def _on_walk_change(self, error: Exception | None) -> None:
        if error:
            log.error("The live walk detector has failed.", exc_info=error)
            text = f"The live walk detector failed ({describe_crash(error)}). {where_to_look()}"
            self._emit(Logged("warning", text))
        self._post(None)

    # The rest runs on the coordinator's thread.

    def _run(self, setup_changes: Sequence[str], notices: Sequence[str]) -> None:
        for supervisor in self._supervisors:
            supervisor.start()
        self._sync.start()
        try:
            for notice in notices:
                self._emit(Logged("warning", notice))
            for change in setup_changes:
                log.info("Changed since the last run: %s", change.partition(":")[0])
                self._emit(
                    Logged("info", f"Changed since the last run: {change}", is_personal=True)
                )
            self._warn_if_plan_may_not_fit()
            while not self._machine.is_closing:
                self._step()
        except BaseException as error:
            self._crash = error
        finally:
            self._sync.close()
            in_parallel(DeviceSupervisor.close, self._supervisors)
            self._recorder.discard_practice()
            self._machine.close(str(self._crash or ""))

    def _warn_if_plan_may_not_fit(self) -> None:
        if trial := self._trials.next():
            seconds = self._trials.remaining * expected_duration(self.rig, trial)
            if shortage := disk_shortage(self.folder, self._supervisors, seconds):
                self._emit(Logged("warning", f"The whole plan may not fit: {shortage}"))

    def _step(self) -> None:
        """Do the next thing between takes: start one hands-free, or wait for a message."""
        if self._commits.has_waiting and not device_problems(self._supervisors):
            self._commits.retry()
            self._sync.request()
        for transmitter in self._transmitters:
            if transmitter.reopen_if_unheard():
                self._emit(Logged("warning", f"Nothing hears {transmitter.name}. Reopening it."))
        state = self._machine.refresh()
        wait = 0.0 if state.until is None else state.until - self.clock.now()
        starts_by_itself = state.hands_free and state.phase in ("ready", "waiting")
        self._sync.allow_downloads(not starts_by_itself or wait > DOWNLOAD_IF_IDLE_S)
        if starts_by_itself and state.phase == "ready" and self._inbox.empty():
            self._record()
        elif state.until is None:
            self._handle_next_message(POLL_PERIOD_S)
        else:
            self._handle_next_message(min(wait / self.clock.rate, POLL_PERIOD_S))

    def _handle_next_message(self, timeout_s: float, take: ActiveTake | None = None) -> None:
        """Wait for one message and act on it. `take` is the take that is recording."""
        try:
            message, sent = self._inbox.get(timeout=max(timeout_s, 0))
        except queue.Empty:
            return
        if isinstance(message, TakeSummary):
            self._note_late_files(message)
        elif message is not None:
            try:
                self._handle_command(message, sent, take)
            except (XgaitError, OSError) as refusal:
                self._emit(Logged("warning", str(refusal)))

    def _handle_command(self, command: Command, sent: float, take: ActiveTake | None) -> None:
        log.info("Command: %s", type(command).__name__)
        match self._machine.handle(command, sent), command:
            case Action.START, _:
                self._record()
            case Action.STOP, _ if take:
                planned_end = self.state.until
                if planned_end is not None and sent < planned_end:
                    take.interrupt("It was stopped early.")
                self._stop(take, sent)
            case Action.ABORT | Action.QUIT, _ if take:
                take.interrupt("The operator ended the take.")
                self._stop(take, sent)
            case Action.CHECK_UP, _:
                self._check_up()
            case Action.REINITIALISE, commands.Reinitialise(name):
                self._reinitialise(name)
            case Action.EDIT, _:
                self._edit(command, take)

    def _record(self) -> None:
        """Record the next trial, from arming to its verdict."""
        self._sync.allow_downloads(False)
        trial = self._machine.begin_take()
        try:
            take = self._recorder.prepare(trial, practice=self.state.practice)
        except OSError as error:
            self._fail(self._commits.explain(error))
            return
        self._sync.running = take.name
        walked = None
        cue = self._recorder.arm(take, trial, self._trials.attempts[trial.id])
        if cue is not None:
            walked = self._run_take(take, trial, cue)
        self._machine.begin_check()
        judged = self._commits.commit(take)
        self._sync.running = None
        self._sync.request()
        if take.end is not None:
            accepted = judged is not None and judged.outcome == "accepted"
            self._machine.finish_take(trial, take.end, accepted=accepted, walked=walked)
        if judged is None:
            self._fail(str(self._commits.obstacle))
        elif not judged.verdict.passed:
            self._fail(judged.verdict.reason, judged.take)

    def _run_take(self, take: ActiveTake, trial: PlannedTrial, cue: float) -> bool | None:
        """Record until the take ends. Return whether the participant walked, if that is known."""
        with self._detection.following(trial, cue):
            while take.end is None:
                walk = self._detection.progress
                self._machine.show_recording(trial, cue, walking=walk in ("walking", "ended"))
                hands_free = self.state.hands_free
                limit = cue + take_limit(self.rig, trial, walk, hands_free=hands_free)
                now = self.clock.now()
                walk_is_over = walk == "ended" and not trial.duration_s
                if now >= limit or (hands_free and walk_is_over):
                    self._stop(take, min(now, limit))
                else:
                    self._handle_next_message((limit - now) / self.clock.rate, take)
        if take.is_interrupted:
            return None
        return walk != "not_begun"

    def _stop(self, take: ActiveTake, end: float) -> None:
        self._machine.begin_check()
        self._recorder.stop(take, end)

    def _check_up(self) -> None:
        self._sync.allow_downloads(False)
        self._machine.begin_check("Checking the devices.")
        diagnoses = examine(self.rig, self._supervisors, self.clock, self._device_judge)
        self._emit(Examined(diagnoses))

    def _reinitialise(self, name: str) -> None:
        by_name = {supervisor.name: supervisor for supervisor in self._supervisors}
        if name not in by_name:
            raise XgaitError(f"No device '{name}'. {suggest(name, by_name)}")
        by_name[name].reinitialise()

    def _edit(self, command: Command, take: ActiveTake | None) -> None:
        self._emit(Logged("info", self._bookkeeping.handle(command, take), is_personal=True))
        self._sync.request()
        if isinstance(command, commands.ChangeParticipant):
            self._machine.participant_changed()
        if self._failed_take and self._trials.takes[self._failed_take].counts:
            self._failed_take = None
            self._machine.clear_failure()

    def _note_late_files(self, take: TakeSummary) -> None:
        for finding in self._commits.note_late_files(take):
            self._emit(Logged("error" if finding.fatal else "warning", f"{take.trial}: {finding}"))
            if finding.fatal:
                self._fail(f"{take.trial} must be recorded again. {finding}", take.take)

    def _fail(self, reason: str, take: str | None = None) -> None:
        self._failed_take = take if take in self._trials.takes else None
        self._machine.fail(reason)
        if self.state.hands_free and not self._machine.is_closing:
            self._recorder.sound("alert")
