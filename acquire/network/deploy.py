"""Finds a host's agent. One that is deployed over SSH is also installed, started and stopped."""

import re
import shlex
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from acquire.device import DeviceError
from acquire.network import ssh
from acquire.network.address import (
    DEFAULT_PORT,
    Address,
    Endpoint,
    format_address,
    listening_address,
)
from acquire.network.install import FOLDER, libraries_for, provide_python, push_code
from acquire.network.keys import NODE_KEY, coordinator_keys, new_node_keys, node_key_of
from acquire.network.messages import RECORDING_STATUS
from acquire.network.proxy import AgentLink, agent_listens, proves_key, unanswered_error
from acquire.network.ssh_config import look_up
from rigs import XgaitError

START_S = 60.0
"""How long an agent may take to start listening, or to exit."""
POLL_S = 0.1
EVERY_INTERFACE = ("0.0.0.0", "::", "*")


class AgentHost:
    """A rig's `host`: `tcp://name[:port]` for an agent started by hand, or else an SSH host."""

    def __init__(self, host: str, ssh_config: str | None = None) -> None:
        self.host = host
        self._config = ssh_config

    def reach(self) -> Endpoint:
        """Return the agent's endpoint. A deployed agent is started if it is not running."""
        if "://" in self.host:
            return _reach_hand_started(parse_agent_url(self.host))
        with ssh.connect(self.host, self._config) as link:
            return self._start(link)

    def deploy(
        self,
        extras: Sequence[str],
        *,
        python: str = "python3",
        bind: str | None = None,
        port: int = DEFAULT_PORT,
        say: Callable[[str], None] = print,
    ) -> Endpoint:
        """Install or update the agent with a new key, and start it. Its spool is left alone.

        :param bind: The address to listen on. Default: where SSH comes in, each time it starts.
        """
        libraries = libraries_for(extras)
        with ssh.connect(self.host, self._config) as link:
            interpreter = provide_python(link, python, libraries, say)
            self._stop(link)
            push_code(link, interpreter)
            node = f"PYTHONPATH={FOLDER}/code PYTHONSAFEPATH=1 "
            program = [interpreter, "-m", "acquire.node", f"{FOLDER}/spool"]
            serve = [*program, "--key", f"{FOLDER}/{NODE_KEY}", "--port", str(port)]
            if bind:
                serve += ["--bind", bind]
            files = {
                NODE_KEY: new_node_keys().model_dump_json(indent=1),
                "port": str(port),
                "bind": f"bind={bind or ''}\n",
                "start": f"umask 077\n{node}nohup {shlex.join(serve)} "
                f">>{FOLDER}/log 2>&1 </dev/null &\n",
                "stop": f"{node}{shlex.join([*program, '--stop'])}\n",
            }
            for name, text in files.items():
                link.put(f"{FOLDER}/{name}", text.encode())
            return self._start(link)

    def stop(self) -> None:
        """Have the agent exit, unless it is recording."""
        if "://" not in self.host:
            with ssh.connect(self.host, self._config) as link:
                self._stop(link)
        elif agent_listens(parse_agent_url(self.host)):
            _request_shut_down(self.reach())

    def _stop(self, link: ssh.SshLink) -> None:
        if _is_deployed(link):
            # Any other failure means that the node's code is broken, which deploying mends.
            if link.run(["sh", f"{FOLDER}/stop"]).status == RECORDING_STATUS:
                raise DeviceError(
                    f"The agent on {self.host} is recording.", "Try again when that has ended."
                )
            return
        # An agent that release 0.1.0 deployed has no stop script, and must be asked on its port.
        port = _read_port(link)
        key = _read_key(link, "public")
        if port and key:
            address = (look_up(self.host, self._config).address, port)
            if agent_listens(address):
                _request_shut_down(Endpoint(address, key))

    def _start(self, link: ssh.SshLink) -> Endpoint:
        port = _read_port(link)
        key = _read_key(link, "public")
        keys = coordinator_keys()
        if not (port and key and _is_deployed(link)) or _read_key(link, "peer") != keys.public:
            raise DeviceError(
                f"{self.host} has no agent that this release deployed from this account.",
                f"Run 'xgait node deploy {shlex.quote(self.host)}', or start one by hand and "
                "write its host as tcp://name.",
            )
        bound = _read_bound_address(link)
        # The agent's own address comes first. Behind a forwarded port, SSH's way in may work.
        hosts = [] if bound in EVERY_INTERFACE else [bound]
        hosts += _ip_addresses(look_up(self.host, self._config).address)
        endpoints = [Endpoint((host, port), key) for host in dict.fromkeys(hosts)]

        def answering() -> Endpoint | None:
            return next((each for each in endpoints if proves_key(each, keys)), None)

        endpoint = answering()
        if endpoint is None:
            link.run(["sh", f"{FOLDER}/start"])
        deadline = time.monotonic() + START_S
        while endpoint is None:
            if time.monotonic() > deadline:
                log = link.run(["tail", "-n", "3", f"{FOLDER}/log"]).output.strip()
                raise DeviceError(
                    f"The agent on {self.host} does not answer at {format_address((bound, port))}. "
                    f"Its log ends: {log}",
                    "If it is listening, open that port in the firewall. If SSH goes through a "
                    "jump host or a forwarded port, forward this port too, or deploy with --bind "
                    "and an address of the node that this machine can reach.",
                )
            time.sleep(POLL_S)
            endpoint = answering()
        return endpoint


def parse_agent_url(host: str) -> Address:
    """Return the address in `tcp://name[:port]`."""
    with suppress(ValueError):
        url = urlsplit(host)
        if url.scheme == "tcp" and url.hostname:
            return url.hostname, url.port or DEFAULT_PORT
    raise XgaitError(f"'{host}' is not an address. Write tcp://name or tcp://name:port.")


def _reach_hand_started(named: Address) -> Endpoint:
    name, port = named
    address = next(filter(agent_listens, ((host, port) for host in _ip_addresses(name))), None)
    if address is None:
        raise unanswered_error(named, listens=False)
    keys = coordinator_keys()
    key = node_key_of(format_address(named), lambda key: proves_key(Endpoint(address, key), keys))
    if key is None:
        raise unanswered_error(named, listens=True)
    return Endpoint(address, key)


def _ip_addresses(name: str) -> list[str]:
    """Return all of a name's addresses, of which ZeroMQ would try only the first IPv4 one."""
    try:
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return [socket.getnameinfo(entry[4], socket.NI_NUMERICHOST)[0] for entry in found]


def _request_shut_down(endpoint: Endpoint) -> None:
    link = AgentLink(lambda: endpoint, coordinator_keys(), "deploy")
    try:
        link.connect()
        link.call("shut_down")
    finally:
        link.close()
    deadline = time.monotonic() + START_S
    while agent_listens(endpoint.address) is not False and time.monotonic() < deadline:
        time.sleep(POLL_S)


def _is_deployed(link: ssh.SshLink) -> bool:
    """Say whether deploying ran to its end, at which the stop script is written."""
    return link.run(["test", "-f", f"{FOLDER}/stop"]).status == 0


def _read_port(link: ssh.SshLink) -> int | None:
    port = _find_in_output(link, ["cat", f"{FOLDER}/port"], r"(\d+)$")
    return int(port) if port else None


def _read_key(link: ssh.SshLink, name: str) -> str | None:
    """Return one public key from the node's key file. The secret stays on the node."""
    command = ["grep", f'"{name}"', f"{FOLDER}/{NODE_KEY}"]
    return _find_in_output(link, command, rf'"{name}": "(.{{40}})"')


def _read_bound_address(link: ssh.SshLink) -> str:
    """Return the address that the agent listens on if it is started over this link."""
    chosen = _find_in_output(link, ["cat", f"{FOLDER}/bind"], r"bind=(.*)")
    connection = _find_in_output(link, ["sh", "-c", 'echo "ssh=$SSH_CONNECTION"'], r"ssh=(.*)")
    return chosen or listening_address(connection or "")


def _find_in_output(link: ssh.SshLink, command: list[str], pattern: str) -> str | None:
    """Return a pattern's group from a command's output, which may follow a login's greeting."""
    result = link.run(command)
    match = re.search(pattern, result.output)
    return match[1] if match and result.status == 0 else None
