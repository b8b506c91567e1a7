"""An SSH server for simulated hosts, so that `--sim` needs no system package."""

import socket
import subprocess
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

import paramiko

from acquire.network.ssh import LINK_ERRORS

_HOST_KEY = "host_key"
_USER_KEY = "user_key"
_BLOCK = 1 << 16


def make_keys(folder: Path) -> None:
    """Fresh keys for one run: only who can read this folder can log in."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in (_HOST_KEY, _USER_KEY):
        paramiko.ECDSAKey.generate().write_private_key_file(str(folder / name))


def client_config(folder: Path, name: str, port: int) -> Path:
    """Write an OpenSSH configuration through which `name` reaches a server on this port."""
    folder = folder.resolve()
    key = _key(folder, _HOST_KEY)
    known = folder / f"{name}.hosts"
    config = folder / f"{name}.conf"
    known.write_text(f"[127.0.0.1]:{port} {key.get_name()} {key.get_base64()}\n")
    config.write_text(
        f"Host {name}\n HostName 127.0.0.1\n Port {port}\n User lab\n IdentityAgent none\n"
        f' IdentityFile "{folder / _USER_KEY}"\n UserKnownHostsFile "{known}"\n',
        encoding="utf-8",
    )
    return config


def serve_ssh(listener: socket.socket, keys: Path, home: Path, env: Mapping[str, str]) -> None:
    """Run clients' commands until the listener is closed.

    As with sshd, a command that has no terminal outlives its link: its input just ends.
    """
    host_key = _key(keys, _HOST_KEY)
    user_key = _key(keys, _USER_KEY)
    with suppress(OSError):
        while True:
            link = listener.accept()[0]
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            transport = paramiko.Transport(link)
            transport.add_server_key(host_key)
            transport.start_server(threading.Event(), _Login(user_key, home, env))


def _key(folder: Path, name: str) -> paramiko.PKey:
    return paramiko.ECDSAKey.from_private_key_file(str(folder / name))


class _Login(paramiko.ServerInterface):
    def __init__(self, key: paramiko.PKey, home: Path, env: Mapping[str, str]) -> None:
        self._key = key
        self._home = home
        self._env = {**env, "HOME": str(home)}

    def get_allowed_auths(self, username: str) -> str:
        return "publickey"

    def check_auth_publickey(self, username: str, key: paramiko.PKey) -> int:
        return paramiko.common.AUTH_SUCCESSFUL if key == self._key else paramiko.common.AUTH_FAILED

    def check_channel_request(self, kind: str, chanid: int) -> int:
        if kind == "session":
            return paramiko.common.OPEN_SUCCEEDED
        return paramiko.common.OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED

    def check_channel_exec_request(self, channel: paramiko.Channel, command: bytes) -> bool:
        _in_background(self._execute, channel, command)
        return True

    def _execute(self, channel: paramiko.Channel, command: bytes) -> None:
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [b"/bin/sh", b"-c", command],
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=self._home,
            env=self._env,
        ) as process:
            _in_background(_feed, channel, process.stdin)
            errors = _in_background(_forward, process.stderr, channel.sendall_stderr)
            _forward(process.stdout, channel.sendall)
            errors.join()
            with suppress(*LINK_ERRORS):
                channel.send_exit_status(process.wait() % 256)
                # Closing is left to the client: paramiko may not yet have confirmed its request.
                channel.shutdown_write()


def _feed(channel: paramiko.Channel, stdin: IO[bytes]) -> None:
    with suppress(*LINK_ERRORS, ValueError), stdin:
        for data in iter(partial(channel.recv, _BLOCK), b""):
            while data:
                data = data[stdin.write(data) :]


def _forward(output: IO[bytes] | None, send: Callable[[bytes], None]) -> None:
    if output:
        with suppress(*LINK_ERRORS), output:
            for data in iter(partial(output.read, _BLOCK), b""):
                send(data)


def _in_background(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
