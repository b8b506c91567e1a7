"""SSH connections that follow the user's own OpenSSH set-up and trust known host keys only."""

import getpass
import logging
import re
import shlex
import socket
import subprocess
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any, Self

import paramiko
from paramiko.pkey import PublicBlob, UnknownKeyType

from acquire.network.ssh_config import SshTarget, known_keys, look_up
from rigs.errors import XgaitError

CONNECT_TIMEOUT_S = 10.0
MAX_JUMPS = 4
FIRST_OPENSSH_WITH_RSA_SHA2 = (7, 2)

# Failures reach us as exceptions; without a handler paramiko also prints their tracebacks.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
log = logging.getLogger(__name__)

LINK_ERRORS = (OSError, EOFError, paramiko.SSHException)
"""What paramiko raises when a connection breaks."""


class SshError(XgaitError):
    """A host cannot be reached, trusted or logged in to, or the link to it broke."""


@dataclass(frozen=True)
class CommandResult:
    status: int
    output: str
    """Standard output and standard error together."""


class SshLink:
    """One logged-in connection. Commands are argument lists, so no text is ever shell code."""

    def __init__(self, host: str, transport: paramiko.Transport, opened: ExitStack) -> None:
        self.host = host
        self.transport = transport
        self._opened = opened

    def start(self, command: Sequence[str]) -> paramiko.Channel:
        """Start a command in the remote home folder. Its standard input ends with the link."""
        # Keys and files travel on standard input, which is never logged.
        log.info("%s: %.300s", self.host, " ".join(shlex.join(command).split()))
        try:
            channel = self.transport.open_session(timeout=CONNECT_TIMEOUT_S)
            channel.exec_command(shlex.join(command))
        except LINK_ERRORS as error:
            raise self.lost(error) from error
        return channel

    def run(
        self, command: Sequence[str], *, stdin: bytes = b"", timeout_s: float = 60.0
    ) -> CommandResult:
        """Run a command to its end. It may stay silent for `timeout_s` at most."""
        with self.start(command) as channel:
            channel.set_combine_stderr(True)
            channel.settimeout(timeout_s)
            try:
                with suppress(OSError):  # a command that ends without reading says why below
                    channel.sendall(stdin)
                    channel.shutdown_write()
                output = channel.makefile("rb").read()
            except LINK_ERRORS as error:
                raise self.lost(error) from error
            if not channel.status_event.wait(timeout_s) or not self.transport.is_active():
                raise self.lost(TimeoutError())
            return CommandResult(channel.recv_exit_status(), output.decode(errors="replace"))

    def put(self, path: str, data: bytes, *, mode: int = 0o600) -> None:
        """Write a file whole or not at all. A relative path starts at the remote home folder."""
        script = (
            'umask 077 && mkdir -p -- "$(dirname -- "$1")" && cat > "$1.$$" && '
            '[ "$(wc -c < "$1.$$")" -eq "$2" ] && chmod "$3" "$1.$$" && mv -f -- "$1.$$" "$1" '
            '|| { rm -f -- "$1.$$"; exit 1; }'
        )
        command = ["sh", "-c", script, "sh", path, str(len(data)), f"{mode:o}"]
        if (result := self.run(command, stdin=data)).status:
            raise SshError(
                f"Cannot write {path} on {self.host}: {result.output.strip()}. "
                "Check its free disk space and the folder's permissions."
            )

    def lost(self, error: BaseException) -> SshError:
        cause = "no answer in time" if isinstance(error, TimeoutError) else str(error) or "closed"
        return SshError(
            f"The SSH link to {self.host} broke ({cause}). Check its power and network cable."
        )

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def connect(host: str, config: str | None = None) -> SshLink:
    """Log in as `ssh HOST` would.

    :param host: `[user@]name[:port]`, where the name may be an alias in the configuration.
    :param config: a file to read in place of `~/.ssh/config`, as with `ssh -F`.
    """
    with ExitStack() as opened:
        transport = _log_in(host, config, opened, MAX_JUMPS)
        return SshLink(host, transport, opened.pop_all())


def _log_in(
    host: str, config: str | None, opened: ExitStack, jumps: int, via: Sequence[str] = ()
) -> paramiko.Transport:
    target = look_up(host, config)
    known = known_keys(target)
    try:
        transport = paramiko.Transport(_dial(target, via or target.jumps, config, opened, jumps))
        opened.callback(transport.close)
        # Ask for a type of key that we can check: hosts have several, known_hosts often one.
        options = transport.get_security_options()
        types = {key.get_name() for key in known}
        options.key_types = sorted(
            options.key_types,
            key=lambda name: re.sub(r"rsa-sha2-\d+$", "ssh-rsa", name) not in types,
        )
        transport.start_client(timeout=CONNECT_TIMEOUT_S)
        if not transport.initial_kex_done:
            raise TimeoutError("no answer in time")
        _check_host_key(target, transport, known)
        _authenticate(target, transport)
    except paramiko.ssh_exception.IncompatiblePeer as error:
        raise SshError(
            f"{host} offers only SSH algorithms that are no longer safe ({error}). "
            "On that machine, run 'sudo ssh-keygen -A' and restart sshd."
        ) from error
    except LINK_ERRORS as error:
        raise SshError(
            f"Cannot reach {host} over SSH at {target.address}:{target.port} "
            f"({str(error) or 'connection closed'}). Check that it is switched on, that it runs "
            f"sshd and that '{target.command}' works."
        ) from error
    return transport


def _dial(
    target: SshTarget, via: Sequence[str], config: str | None, opened: ExitStack, jumps: int
) -> Any:
    address = (target.address, target.port)
    if via:
        if not jumps:
            raise SshError(
                f"Reaching {target.host} takes more than {MAX_JUMPS} ProxyJump hops; "
                "look for a jump host that names itself in your SSH configuration."
            )
        hop = _log_in(via[-1], config, opened, jumps - 1, via[:-1])
        return hop.open_channel("direct-tcpip", address, ("", 0), timeout=CONNECT_TIMEOUT_S)
    if target.proxy_command:
        ours, theirs = socket.socketpair()
        with theirs:  # the user's own line of shell, run as ssh runs it
            command = f"exec {target.proxy_command}"
            end = theirs.fileno()
            proxy = subprocess.Popen(command, shell=True, stdin=end, stdout=end)
        opened.enter_context(proxy)
        opened.callback(proxy.terminate)
        return opened.enter_context(ours)
    link = opened.enter_context(socket.create_connection(address, CONNECT_TIMEOUT_S))
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # clock probes must not queue
    return link


def _check_host_key(
    target: SshTarget, transport: paramiko.Transport, known: list[paramiko.PKey]
) -> None:
    key = transport.get_remote_server_key()
    banner = transport.remote_version
    if key in known:
        return
    if not known:
        raise SshError(
            f"{target.host} is not a known host; its {key.algorithm_name} key is "
            f"{key.fingerprint}. Run '{target.command}' once and accept the key if it matches "
            "the one on that machine."
        )
    if {each.get_name() for each in known} == {"ssh-rsa"} and is_too_old_for_rsa(banner):
        raise SshError(
            f"known_hosts has only the RSA key of {target.host}, whose server ({banner}) signs "
            f"with it in a way that is no longer safe. Run '{target.command} cat "
            "/etc/ssh/ssh_host_ecdsa_key.pub', and add what it prints to "
            f"{target.known_hosts[0]} on a line that begins '{target.key_name} '."
        )
    raise SshError(
        f"The host key of {target.host} has changed to {key.fingerprint}, so another machine may "
        f"be answering. If it was reinstalled, run 'ssh-keygen -R {shlex.quote(target.key_name)}' "
        f"and then '{target.command}' once."
    )


def _authenticate(target: SshTarget, transport: paramiko.Transport) -> None:
    user = target.user or getpass.getuser()
    keys: list[paramiko.PKey] = []
    listed: list[bytes] = []
    locked = []
    takes_rsa = not is_too_old_for_rsa(transport.remote_version)
    for file in target.identities:
        is_rsa = False
        with suppress(OSError, ValueError):
            public = PublicBlob.from_file(f"{file}.pub")
            listed.append(public.key_blob)
            is_rsa = public.key_type == "ssh-rsa"
        try:
            keys.append(paramiko.PKey.from_path(file))
        except TypeError:  # how cryptography says that a passphrase is needed
            if takes_rsa or not is_rsa:
                locked.append(file)
        except (OSError, ValueError, paramiko.SSHException, UnknownKeyType):
            continue  # OpenSSH also passes over files that hold no usable key

    with ExitStack() as stack:
        if target.use_agent:
            agent = paramiko.Agent()
            stack.callback(agent.close)
            # Servers allow few attempts, so the keys named for this host go first.
            held = sorted(agent.get_keys(), key=lambda key: key.asbytes() not in listed)
            keys += [key for key in held if key.asbytes() in listed or not target.identities_only]
        for key in keys:
            with suppress(paramiko.SSHException):
                transport.auth_publickey(user, key)
            if transport.is_authenticated():
                return

    if locked:
        remedy = f"{locked[0]} needs its passphrase: run 'ssh-add {shlex.quote(str(locked[0]))}'."
    elif not takes_rsa:
        remedy = (
            f"Its server ({transport.remote_version}) is too old for RSA keys as they are signed "
            "today: run 'ssh-keygen -t ecdsa', then install that key with ssh-copy-id."
        )
    else:
        remedy = "Make a key with 'ssh-keygen -t ecdsa' and install it with ssh-copy-id."
    raise SshError(f"{target.host} accepted none of {len(keys)} SSH keys for '{user}'. {remedy}")


def is_too_old_for_rsa(banner: str) -> bool:
    """Say whether the server knows only SHA-1 RSA signatures, which paramiko has dropped."""
    version = re.search(r"OpenSSH_(\d+)\.(\d+)", banner)
    return bool(version and tuple(map(int, version.groups())) < FIRST_OPENSSH_WITH_RSA_SHA2)
