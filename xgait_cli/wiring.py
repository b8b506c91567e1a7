"""Joins a session, its devices and the judge into a running coordinator."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from acquire.coordinator.coordinator import Coordinator
from acquire.coordinator.events import Compiling, Event, Logged, State
from acquire.coordinator.take_recorder import Judge
from acquire.coordinator.unattended import Unattended
from acquire.device_set import DeviceSet, real_devices
from acquire.kinds import rig_specs
from rigs import Rig, load_rig
from rigs.loading import rig_file
from sessions import layout
from sessions.formats.calibration import calibration_text
from sessions.logs.run_log import session_log
from sessions.people.consent import without_withdrawn
from sessions.plan import Plan, load_plan, schedule
from sessions.records import Verdict
from sessions.session import Trial
from sessions.storage.writer import SessionWriter, read_info, stored_setup
from sim.live.launcher import SimulatedRig
from xgait_cli.first_run import compile_notices, judge_warmed_up


@contextmanager
def open_devices(rig: Rig, folder: Path, sim: bool, owner: str = "doctor") -> Iterator[DeviceSet]:
    """Build a rig's devices without opening them. Simulated hosts keep their disks in `folder`."""
    if sim:
        with SimulatedRig(rig, folder) as simulator, simulator.device_set(owner) as device_set:
            yield device_set
    else:
        with real_devices(rig, owner) as device_set:
            yield device_set


@contextmanager
def open_coordinator(
    rig: str | Path | Rig | None,
    plan: Path | Plan | None,
    out: Path,
    *,
    sim: bool | None = None,
    seed: int | None = None,
    speed: float = 1.0,
    second_copy: Path | None = None,
    listeners: Sequence[Callable[[Event], None]] = (),
    live: bool = False,
) -> Iterator[Coordinator]:
    """Begin or resume the session in `out`. Arguments that are None are read from it."""
    calibration = None
    if isinstance(rig, str | Path):
        calibration = calibration_text(rig_file(rig))
        rig = load_rig(rig)
    rig = rig or stored_setup(out)[0]
    if isinstance(plan, Path):
        plan = load_plan(plan, rig)
    plan = plan or stored_setup(out)[1]
    sim = read_info(out).simulated if sim is None else sim
    plan = without_withdrawn(plan, out)
    # These calls only validate, so that a wrong plan or rig is refused before anything is written.
    schedule(plan, rig)
    rig_specs(rig)
    if not sim:
        with real_devices(rig, "nobody"):
            pass
    with ExitStack() as stack:
        session = stack.enter_context(
            SessionWriter.start(out, rig, plan, simulated=sim, seed=seed, second_copy=second_copy)
        )
        command = "console" if live else "collect"
        stack.enter_context(session_log(out / layout.LOGS_FOLDER, command))
        if calibration:
            session.add_calibration(calibration)
        if sim:
            simulator = SimulatedRig(rig, out, seed=session.info.seed or 0, speed=speed)
            devices = stack.enter_context(simulator).device_set(session.info.id)
            if not rig.camera:
                from sim.live.true_tracks import attaching_true_tracks

                listeners = [
                    stack.enter_context(attaching_true_tracks(session, simulator.folder)),
                    *listeners,
                ]
        else:
            devices = real_devices(rig, session.info.id)

        from xgait_proc import quality  # It loads slowly, while the simulated hosts start.

        with compile_notices(partial(_tell, listeners)) if live else nullcontext():
            wait_for_compiler = stack.enter_context(
                judge_warmed_up(rig, bool(plan.free_walk), partial(_tell_of_compiling, listeners))
            )
        # BLAS threads spin while the GIL is held, which stalls the screen and the clock probes.
        stack.enter_context(threadpool_limits(1))
        detector = quality.walk_detector if rig.wifi or rig.acoustic else None
        device_set = stack.enter_context(devices)
        coordinator = Coordinator(
            session,
            rig,
            plan,
            device_set,
            partial(_judge_after, wait_for_compiler, quality.judge),
            detector,
            listeners,
            live=live,
            device_judge=partial(_judge_after, wait_for_compiler, quality.judge_devices),
        )
        yield stack.enter_context(coordinator)


def _tell(listeners: Sequence[Callable[[Event], None]], line: str) -> None:
    for listener in listeners:
        listener(Logged("info", line))


def _tell_of_compiling(listeners: Sequence[Callable[[Event], None]], is_running: bool) -> None:
    for listener in listeners:
        listener(Compiling(is_running))
    if is_running:
        _tell(listeners, "Compiling the checks meanwhile, so the first verdict may take longer.")


def _judge_after(wait: Callable[[], object], judge: Judge, trial: Trial) -> Verdict:
    wait()
    return judge(trial)


def collect(
    rig: str | Path | Rig,
    plan: Path | Plan,
    out: Path,
    *,
    sim: bool = False,
    seed: int | None = None,
    speed: float = 1.0,
    second_copy: Path | None = None,
    operator: Unattended | None = None,
) -> State:
    """Record a plan hands-free to its end, or raise with the reason why that cannot be done."""
    operator = operator or Unattended()
    with open_coordinator(
        rig,
        plan,
        out,
        sim=sim,
        seed=seed,
        speed=speed,
        second_copy=second_copy,
        listeners=[operator.listen],
    ) as coordinator:
        return operator.run(coordinator)
