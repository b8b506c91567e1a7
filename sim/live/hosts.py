"""The processes of a simulated rig: `python -m sim.live.hosts FOLDER LIFELINE`.

This one imports everything once and forks the network and each host, so a host starts in
milliseconds. It obeys lines on standard input. All exit when the lifeline, a pipe from the
launcher, closes.
"""

import gc
import os
import resource
import select
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from acquire.kinds import BUILT_IN, DeviceSpec, find_kind
from acquire.network.agent import Agent
from acquire.network.keys import read_node_keys
from rigs import XgaitError
from sim.live import network
from sim.live.bench import Bench, simulated_hosts, stand_ins

NETWORK = ".network"


def _edge(bench: Bench, made: dict[str, Any], spec: DeviceSpec) -> Any:
    """Return a device's stand-in. It is made once, as hardware outlasts the drivers on it."""
    if spec.name not in made:
        if spec.kind in BUILT_IN:
            made[spec.name] = stand_ins(spec.kind).edge(spec, bench)
        else:
            made[spec.name] = find_kind(spec.kind).stand_in(spec)
    return made[spec.name]


def _run_host(bench: Bench, specs: list[DeviceSpec]) -> None:
    """Serve one host's devices for ever, through an agent or the kind's own stand-in."""
    bench.disk.mkdir(parents=True, exist_ok=True)
    if not find_kind(specs[0].kind).on_agent:
        listener = socket.create_server(("127.0.0.1", 0))
        bench.publish_port(listener.getsockname()[1])
        stand_ins(specs[0].kind).serve(specs[0], bench, listener)
        return
    threading.Thread(target=_fill_disk, args=(bench, specs), daemon=True).start()
    keys = read_node_keys(bench.key_file)
    edge = partial(_edge, bench, {})
    with Agent(keys, bench.disk, "127.0.0.1", 0, clock=bench.host_clock, edge=edge) as agent:
        bench.publish_port(agent.port)
        agent.serve()


def _fill_disk(bench: Bench, specs: list[DeviceSpec]) -> None:
    """Make the kernel fail this host's writes to files whenever the `disk_full` fault is set."""
    usual, most = resource.getrlimit(resource.RLIMIT_FSIZE)
    files = [bench.fault_file(spec.name, "disk_full") for spec in specs]
    while not threading.Event().wait(0.1):
        is_full = any(file.exists() for file in files)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0 if is_full else usual, most))


def _run_network(folder: Path, hosts: list[str]) -> None:
    for host in hosts:
        bench = Bench(folder, host)
        listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=network.relay, args=(listener, bench), daemon=True).start()
        bench.publish_port(listener.getsockname()[1], outside=True)
    threading.Event().wait()


def _fork(work: Callable[[], None], lifeline: int) -> int:
    """Run work in a child process that exits when the lifeline closes, and return its id."""
    if pid := os.fork():
        return pid

    def die_with_launcher() -> None:
        select.select([lifeline], [], [])
        os.killpg(0, signal.SIGKILL)

    try:
        os.setsid()  # Linux shares the processor among sessions, so a busy host starves no other
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        threading.Thread(target=die_with_launcher, daemon=True).start()
        work()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _kill(pid: int, *, whole_host: bool) -> None:
    kills = [os.kill, os.killpg] if whole_host else [os.kill]
    for kill in kills:
        with suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    if sys.platform == "linux":  # a successor needs its locks
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)


def main(folder: Path, lifeline: int) -> None:
    """Start every host, then obey `start`, `kill` and `power_off` lines on standard input."""
    rig = Bench(folder, NETWORK).setup.rig
    hosts = simulated_hosts(rig)
    for kind in {spec.kind for specs in hosts.values() for spec in specs} & set(BUILT_IN):
        for hook, argument in (("prepare", folder), ("warm_up", rig)):
            if hasattr(stand_ins(kind), hook):
                getattr(stand_ins(kind), hook)(argument)

    gc.freeze()  # Otherwise each host's collector would scan, and so copy, all that is loaded.
    boots = dict.fromkeys(hosts, 0)
    running: dict[str, int] = {}
    started: list[int] = []

    def start(host: str) -> None:
        bench = Bench(folder, host, boots[host])
        running[host] = _fork(partial(_run_host, bench, hosts[host]), lifeline)
        started.append(running[host])

    try:
        started.append(_fork(partial(_run_network, folder, list(hosts)), lifeline))
        for host in hosts:
            start(host)
        print(flush=True)
        for order, host in map(str.split, sys.stdin):
            if order == "start" and host not in running:
                start(host)
            elif order != "start" and host in running:
                # Killed hosts are reaped only at the end, so that their ids cannot be reused.
                _kill(running.pop(host), whole_host=order == "power_off")
                Bench(folder, host).publish_port(0)
                if order == "power_off":
                    boots[host] += 1
            print(flush=True)
    finally:
        for pid in started:
            _kill(pid, whole_host=True)
            os.waitpid(pid, 0)


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), int(sys.argv[2]))
    except XgaitError as error:
        sys.exit(str(error))
