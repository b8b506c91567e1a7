"""Putting the agent on a Linux or macOS machine over SSH, and starting it there."""

import io
import re
import shlex
import time
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib.metadata import requires, version
from pathlib import Path
from urllib.parse import urlsplit

from acquire.device import DeviceError
from acquire.network import ssh
from acquire.network.keys import NODE_KEY, coordinator_keys, ensure_keys
from acquire.network.messages import DEFAULT_PORT
from acquire.network.proxy import Address, AgentLink, agent_listens
from acquire.network.ssh_config import look_up
from rigs import XgaitError, suggest

FOLDER = ".xgait-node"
"""In the remote home folder. It holds the code, its environment, the key, the log and the spool."""
PACKAGES = ("acquire", "rigs", "sessions")
LIBRARIES = ("filelock", "numpy", "platformdirs", "pydantic", "pyyaml", "pyzmq", "soundfile")
"""What every node needs: none of the processing stack."""
EXTRAS = {"audio": ["sounddevice"], "camera": ["av", "gphoto2"], "radio": ["scipy", "sigmf"]}
START_S = 60.0


class AgentHost:
    """A rig's `host`: `tcp://name[:port]` for an agent started by hand, else an SSH host."""

    def __init__(self, host: str, ssh_config: str | None = None) -> None:
        self.host, self._config = host, ssh_config

    def reach(self) -> Address:
        """The agent's address. A deployed one is started if it is not running."""
        if "://" in self.host:
            url = urlsplit(self.host)
            with suppress(ValueError):
                if url.scheme == "tcp" and url.hostname:
                    return url.hostname, url.port or DEFAULT_PORT
            raise XgaitError(
                f"'{self.host}' is not an address. Write tcp://name or tcp://name:port."
            )
        with ssh.connect(self.host, self._config) as link:
            if not (address := self._address(link)):
                raise DeviceError(
                    f"{self.host} has no agent.",
                    f"Run 'xgait node deploy {shlex.quote(self.host)}', or start one by hand and "
                    "write its host as tcp://name.",
                )
            return self._start(link, address)

    def deploy(
        self,
        extras: Sequence[str],
        *,
        python: str = "python3",
        bind: str = "0.0.0.0",
        port: int = DEFAULT_PORT,
        say: Callable[[str], None] = print,
    ) -> Address:
        """Install or update the agent, and start it. What it has spooled is left alone."""
        libraries = list(LIBRARIES)
        for extra in extras:
            if extra not in EXTRAS:
                raise XgaitError(f"No extra '{extra}'. {suggest(extra, EXTRAS)}")
            libraries += EXTRAS[extra]
        with ssh.connect(self.host, self._config) as link:
            interpreter = self._provide(link, python, libraries, say)
            if running := self._address(link):
                stop_agent(running)
            command = [interpreter, "-m", "acquire.node", f"{FOLDER}/{NODE_KEY}", f"{FOLDER}/spool"]
            unpacked = link.run(
                [interpreter, "-c", _UNPACK, f"{FOLDER}/code"], stdin=code_archive()
            )
            if unpacked.status:
                raise XgaitError(
                    f"Cannot write {FOLDER} on {self.host}: {unpacked.output[-200:].strip()}. "
                    "Check its free disk space."
                )
            link.put(f"{FOLDER}/{NODE_KEY}", (ensure_keys() / NODE_KEY).read_bytes())
            link.put(
                f"{FOLDER}/start",
                f"PYTHONPATH={FOLDER}/code PYTHONSAFEPATH=1 nohup "
                f"{shlex.join([*command, bind, str(port)])} "
                f">>{FOLDER}/log 2>&1 </dev/null &\n".encode(),
            )
            link.put(f"{FOLDER}/port", str(port).encode())
            return self._start(link, (look_up(self.host, self._config).address, port))

    def stop(self) -> None:
        if "://" in self.host:
            stop_agent(self.reach())
            return
        with ssh.connect(self.host, self._config) as link:
            if address := self._address(link):
                stop_agent(address)

    def _address(self, link: ssh.SshLink) -> Address | None:
        result = link.run(["cat", f"{FOLDER}/port"])
        port = None if result.status else re.search(r"\d+$", result.output)
        return (look_up(self.host, self._config).address, int(port[0])) if port else None

    def _start(self, link: ssh.SshLink, address: Address) -> Address:
        if not agent_listens(address):
            link.run(["sh", f"{FOLDER}/start"])
        deadline = time.monotonic() + START_S
        while not agent_listens(address):
            if time.monotonic() > deadline:
                log = link.run(["tail", "-n", "3", f"{FOLDER}/log"]).output.strip()
                raise DeviceError(
                    f"The agent on {self.host} does not answer on port {address[1]}. "
                    f"Its log ends: {log}",
                    "If it is listening, open that port in the firewall.",
                )
            time.sleep(0.1)
        return address

    def _provide(
        self, link: ssh.SshLink, python: str, libraries: list[str], say: Callable[[str], None]
    ) -> str:
        """An interpreter that has the libraries: the given one, or an environment made from it."""
        if link.run([python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]).status:
            raise XgaitError(
                f"'{python}' on {self.host} is missing or older than 3.11. "
                "Install a newer Python there and name it with --python."
            )
        wanted = requirements(libraries)
        if not link.run([python, "-c", _SATISFIED, *wanted]).status:
            return python
        say(f"Installing {', '.join(libraries)} on {self.host}.")
        own = f"{FOLDER}/venv/bin/python"
        for command in (
            # The system's packages stay visible, since that is where UHD comes from.
            [python, "-m", "venv", "--system-site-packages", f"{FOLDER}/venv"],
            [own, "-m", "pip", "install", "--progress-bar=off", *wanted],
        ):
            if (result := link.run(command, timeout_s=600)).status:
                raise XgaitError(
                    f"'{shlex.join(command)}' failed on {self.host}:\n{result.output[-1000:]}\n"
                    "Give it network access and Python's venv module, or install these by hand "
                    "and name that interpreter with --python."
                )
        return own


_UNPACK = """
import io, shutil, sys, zipfile
archive = zipfile.ZipFile(io.BytesIO(sys.stdin.buffer.read()))
shutil.rmtree(sys.argv[1], ignore_errors=True)
archive.extractall(sys.argv[1])
"""

_SATISFIED = """
import importlib.metadata, re, sys
def numbers(text): return [int(n) for n in re.findall(r"\\d+", text)]
for name, _, least in (wanted.partition(">=") for wanted in sys.argv[1:]):
    if numbers(importlib.metadata.version(name)) < numbers(least): sys.exit(1)
"""


def requirements(libraries: list[str]) -> list[str]:
    """These libraries at the versions that xgait itself asks for."""
    declared = [line.partition(";")[0].strip() for line in requires("xgait") or []]
    return sorted({line for line in declared if line.partition(">=")[0].lower() in libraries})


def code_archive() -> bytes:
    """The packages that an agent runs, as a zip file."""
    root = Path(__file__).parents[2]
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for package in PACKAGES:
            for file in sorted((root / package).rglob("*")):
                if "__pycache__" not in file.parts:
                    archive.write(file, file.relative_to(root))
        archive.writestr(
            f"xgait-{version('xgait')}.dist-info/METADATA",
            f"Metadata-Version: 2.1\nName: xgait\nVersion: {version('xgait')}\n",
        )
    return buffer.getvalue()


def stop_agent(address: Address) -> None:
    """Have an agent exit, unless it is recording."""
    if not agent_listens(address):
        return
    link = AgentLink(lambda: address, coordinator_keys(), "deploy")
    try:
        link.connect()
        link.call("shut_down")
    finally:
        link.close()
    deadline = time.monotonic() + START_S
    while agent_listens(address) is not False and time.monotonic() < deadline:
        time.sleep(0.1)
