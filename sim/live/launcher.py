"""A whole rig on this machine: real drivers, SSH and ZeroMQ, with stand-ins for the hardware."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal, Self, get_args

from acquire.clocks.clock import Clock
from acquire.coordinator.events import Event, State, TakeAnnounced
from acquire.device import Device
from acquire.device_set import DeviceSet
from acquire.kinds import DeviceSpec, build_device, find_kind
from acquire.network.address import LOOPBACK, Endpoint
from acquire.network.keys import coordinator_keys, new_node_keys, read_node_keys, write_keys
from acquire.network.proxy import AgentLink, RemoteDevice
from rigs import Rig, XgaitError, suggest
from sim.live.bench import (
    COORDINATOR,
    FOLDER,
    Announcement,
    Bench,
    BenchSetup,
    DeviceFault,
    simulated_hosts,
    stand_ins,
)

HostFault = Literal["agent_killed", "node_rebooted", "link_cut"]
Fault = HostFault | DeviceFault

START_S = 120.0

_HOSTS_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc hands each picture's memory back, and the next picture faults it in again.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    "MALLOC_TOP_PAD_": str(64 << 20),
}


class SimulatedRig:
    """Starts the hosts on `__enter__`. They exit on `__exit__`, or when this process dies.

    :param folder: The session. The hosts keep their disks inside it.
    :param speed: How much faster than real time the clocks run.
    """

    def __init__(self, rig: Rig, folder: Path, *, seed: int = 0, speed: float = 1.0) -> None:
        self.folder = folder.resolve() / FOLDER
        self.mistakes: list[str | None] = []
        """What the participant gets wrong in the coming takes: see `sim.world.Cue`."""
        self._hosts = simulated_hosts(rig)
        true_clock = Clock(-speed * time.perf_counter(), speed)
        self._setup = BenchSetup(rig=rig, seed=seed, true_clock=true_clock)
        self._ordering = threading.Lock()
        self._is_up = False

    def __enter__(self) -> Self:
        if not hasattr(os, "fork"):
            raise XgaitError("--sim needs Linux, macOS or WSL. 'xgait simulate' runs anywhere.")
        Bench(self.folder, COORDINATOR).prepare(self._setup)
        for host in self._hosts:
            write_keys(Bench(self.folder, host).key_file, new_node_keys(self.folder))
        with ExitStack() as stack:
            theirs, ours = os.pipe()
            stack.callback(os.close, ours)
            with (self.folder / "hosts.log").open("w") as log:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "sim.live.hosts", str(self.folder), str(theirs)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    pass_fds=[theirs],
                    env=os.environ | _HOSTS_ENVIRONMENT,
                    start_new_session=True,  # Ctrl-C is for the coordinator to handle
                    text=True,
                )
            os.close(theirs)
            self._process: Any = stack.enter_context(process)
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def wait_until_up(self) -> None:
        """Wait until every host and its relay listen."""
        if self._is_up:
            return
        benches = [Bench(self.folder, host) for host in self._hosts]
        has_forked = self._process.stdout.readline()
        deadline = time.monotonic() + START_S
        while not all(bench.port() and bench.port(outside=True) for bench in benches):
            if not has_forked or time.monotonic() > deadline:
                log = self.folder / "hosts.log"
                last = log.read_text(errors="replace").strip().rpartition("\n")[2]
                raise XgaitError(f"The simulated rig did not start: {last} (see {log})")
            time.sleep(0.01)
        self._is_up = True

    @contextmanager
    def device_set(self, owner: str = "sim") -> Iterator[DeviceSet]:
        self.wait_until_up()
        with simulated_devices(self.folder, owner, self) as device_set:
            yield device_set

    def inject(self, fault: Fault, device: str) -> None:
        """Break a device, or the host or cable that it is on."""
        bench = self._bench(fault, device)
        if fault == "link_cut":
            bench.cut_file.touch()
        elif fault in ("agent_killed", "node_rebooted"):
            self._order("kill" if fault == "agent_killed" else "power_off", bench.host)
        else:
            bench.set_fault(device, fault)

    def heal(self, fault: Fault, device: str) -> None:
        """Undo a fault, as by plugging a device back in or letting its host come up again."""
        bench = self._bench(fault, device)
        if fault == "link_cut":
            bench.cut_file.unlink(missing_ok=True)
        elif fault in ("agent_killed", "node_rebooted"):
            self._order("start", bench.host)
        else:
            bench.set_fault(device, fault, False)

    def _bench(self, fault: str, device: str) -> Bench:
        faults = [*get_args(HostFault), *get_args(DeviceFault)]
        hosts = {spec.name: host for host, specs in self._hosts.items() for spec in specs}
        if fault not in faults:
            raise XgaitError(f"No fault '{fault}'. {suggest(fault, faults)}")
        if device not in hosts:
            raise XgaitError(f"No device '{device}'. {suggest(device, hosts)}")
        return Bench(self.folder, hosts[device])

    def _order(self, order: str, host: str) -> None:
        self.wait_until_up()
        with self._ordering:
            print(order, host, file=self._process.stdin, flush=True)
            self._process.stdout.readline()


@contextmanager
def simulated_devices(
    folder: Path, owner: str, simulator: SimulatedRig | None = None
) -> Iterator[DeviceSet]:
    """The devices of a simulated rig that is running, in this process or another."""
    here = Bench(folder, COORDINATOR)
    devices: list[tuple[DeviceSpec, Device]] = []
    with ExitStack() as stack:
        for host, specs in simulated_hosts(here.setup.rig).items():
            bench = Bench(folder, host)
            port = bench.port(outside=True)
            if find_kind(specs[0].kind).on_agent:
                link = AgentLink(partial(_endpoint, bench, port), coordinator_keys(folder), owner)
                stack.callback(link.close)
                devices += [(spec, RemoteDevice(spec, link)) for spec in specs]
            else:
                edge = stand_ins(specs[0].kind).edge(specs[0], bench, port)
                devices.append((specs[0], build_device(specs[0], edge, here.host_clock, here.disk)))
        participant = _Participant(here, simulator.mistakes if simulator else [])
        yield DeviceSet(here.host_clock, devices, [participant.listen], simulator or folder)


def _endpoint(bench: Bench, port: int) -> Endpoint:
    return Endpoint((LOOPBACK, port), read_node_keys(bench.key_file).public)


class _Participant:
    """Tells the stand-ins what is being walked, and when."""

    def __init__(self, bench: Bench, mistakes: list[str | None]) -> None:
        self._bench = bench
        self._mistakes = mistakes
        self._mistake: str | None = None

    def listen(self, event: Event) -> None:
        if isinstance(event, TakeAnnounced):
            self._announce(event)
        elif isinstance(event, State) and event.phase == "finishing":
            self._leave()

    def _leave(self) -> None:
        """Empty the room while the last files come in, since a body is most of the rendering."""
        scene = self._bench.scene()
        if scene and not scene.has_left:
            self._bench.announce(scene.model_copy(update={"has_left": True}))

    def _announce(self, event: TakeAnnounced) -> None:
        """Publish a take, with its cue in true time."""
        bench = self._bench
        cue = None
        if event.cue is None:
            self._mistake = self._mistakes.pop(0) if self._mistakes else None
        else:
            cue = bench.host_clock.convert(event.cue, bench.setup.true_clock)
        scene = Announcement(
            take=event.take,
            trial=event.trial.id,
            attempt=event.attempt,
            labels=event.trial.labels,
            stance=event.trial.stance,
            cue=cue,
            duration_s=event.trial.duration_s,
            mistake=self._mistake,
        )
        bench.announce(scene)
