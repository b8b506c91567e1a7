"""OpenSSH's own server on loopback, with keys and a client configuration made for it."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


def make_key(file, kind="ecdsa", passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", passphrase, "-f", file], check=True)
    return Path(f"{file}.pub").read_text()


@dataclass
class Sshd:
    folder: Path
    port: int

    def known_line(self, key="host_ecdsa"):
        return f"[127.0.0.1]:{self.port} {(self.folder / f'{key}.pub').read_text()}"

    def config(self, folder, *lines, known=None):
        """A client configuration in which the server is `lab`. Earlier lines win."""
        (folder / "known_hosts").write_text(self.known_line() if known is None else known)
        options = [
            *lines,
            "HostName 127.0.0.1",
            f"Port {self.port}",
            f"User {getpass.getuser()}",
            f'UserKnownHostsFile "{folder}/known_hosts"',
        ]
        if not any(line.startswith("IdentityFile") for line in lines):
            options += [f'IdentityFile "{self.folder}/user"', "IdentityAgent none"]
        (folder / "config").write_text("Host lab\n" + "\n".join(options) + "\n")
        return str(folder / "config")


@contextmanager
def openssh(folder, *lines, env=None):
    if not (program := shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("needs OpenSSH's server: apt-get install openssh-server")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    make_key(folder / "host_ecdsa")
    make_key(folder / "host_ed25519", "ed25519")
    (folder / "authorized_keys").write_text(make_key(folder / "user"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = " ".join(f'"{k}={v}"' for k, v in {"HOME": folder, **(env or {})}.items())
    settings = [
        *lines,
        f"ListenAddress 127.0.0.1:{port}",
        f'HostKey "{folder}/host_ed25519"',
        f'HostKey "{folder}/host_ecdsa"',
        f'AuthorizedKeysFile "{folder}/authorized_keys"',
        f"SetEnv {variables}",
        "PidFile none",
        "StrictModes no",
        "UsePAM no",
        "PasswordAuthentication no",
    ]
    (folder / "sshd_config").write_text("\n".join(settings) + "\n")
    log = folder / "log"
    log.touch()
    with subprocess.Popen([program, "-D", "-E", log, "-f", folder / "sshd_config"]) as server:
        try:
            wait_until(lambda: "Server listening" in log.read_text() or server.poll() is not None)
            assert server.poll() is None, log.read_text()
            yield Sshd(folder, port)
        finally:
            server.terminate()
