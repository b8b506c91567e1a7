"""Simulated mini-PCs in this process, behind our SSH server or OpenSSH's."""

import os
import socket
import threading
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from acquire.clocks.clock import Clock
from acquire.drivers.wifi.driver import WifiEdge
from acquire.drivers.wifi.kind import KIND
from acquire.kinds import Surroundings
from acquire.network.ssh import connect
from rigs import load_rig
from rigs.sections.wifi import CsiTools
from sim.live.bench import Bench, BenchSetup
from sim.standins import wifi
from tests.support.openssh import openssh


class MiniPcs:
    def __init__(self, folder, stack, rig):
        self.folder, self.stack = folder, stack
        self.specs = {spec.name: spec for spec in KIND.specs(rig)}
        Bench(folder, "console").prepare(BenchSetup(rig=rig, seed=1, true_clock=Clock()))
        wifi.prepare(folder)

    def bench(self, name):
        return Bench(self.folder, name.replace("/", "-"))

    def edge(self, name):
        """Start a machine behind the simulator's own SSH server."""
        listener = self.stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.stack.callback(listener.shutdown, socket.SHUT_RDWR)
        arguments = (self.specs[name], self.bench(name))
        wifi.card_folder(self.bench(name)).mkdir()
        threading.Thread(target=wifi.serve, args=(*arguments, listener), daemon=True).start()
        return wifi.edge(*arguments, listener.getsockname()[1])

    def openssh_edge(self, name, **tools):
        """Start a machine behind a real sshd, whose login prints a greeting."""
        bench = self.bench(name)
        env = wifi.power_on(self.specs[name], bench)
        sshd = self.stack.enter_context(openssh(bench.disk, env=env))
        (bench.disk / ".bashrc").write_text("echo 'Welcome {to the lab}'\n")
        sudo = [str(self.folder / "wifi" / "bin" / "sudo"), "-n"]
        tools = CsiTools(**{"spool": str(bench.disk / ".xgait" / "spool"), "sudo": sudo} | tools)
        return WifiEdge(partial(connect, "lab", sshd.config(bench.disk)), tools)

    def device(self, name, edge):
        spec = self.specs[name]
        device = KIND.build(spec, KIND.read_options(spec), Surroundings(edge, Clock(), self.folder))
        self.stack.callback(device.close)
        return device

    def processes(self, name, word):
        """The ids of this machine's running processes that have a word among their arguments."""
        card = f"XGAIT_CARD={wifi.card_folder(self.bench(name))}".encode()
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                ours = card in (process / "environ").read_bytes().split(b"\0")
                if ours and word.encode() in (process / "cmdline").read_bytes():
                    found.append(int(process.name))
            except OSError:
                continue
        return [pid for pid in found if pid != os.getpid()]


@contextmanager
def mini_pcs(folder, **keys):
    rig = load_rig("laboratory")
    rig = rig.model_copy(update={"wifi": rig.wifi.model_copy(update=keys)})
    with ExitStack() as stack:
        yield MiniPcs(folder, stack, rig)
