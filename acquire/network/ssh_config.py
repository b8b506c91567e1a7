"""What the user's OpenSSH configuration and known_hosts files say about a host."""

import glob
import os
import re
import shlex
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

import paramiko
from paramiko.hostkeys import HostKeyEntry, InvalidHostKey

from rigs.errors import XgaitError

CONFIG_VARIABLE = "XGAIT_SSH_CONFIG"
USER_FOLDER = "~/.ssh"
DEFAULT_IDENTITIES = [f"{USER_FOLDER}/id_{kind}" for kind in ("ecdsa", "ed25519", "rsa")]
MAX_INCLUDE_DEPTH = 16

_HOST = re.compile(r"(?:(.+)@)?(?:\[([\w:.%]+)\]|(\w[\w.-]*))(?::([0-9]{1,5}))?")
_DIRECTIVE = re.compile(r"\s*(\w+)[\s=]+(.*)")


@dataclass(frozen=True)
class SshTarget:
    """Where and how to log in."""

    host: str
    """As the rig file names it."""
    command: str
    """The `ssh` command that does the same, for messages."""
    address: str
    port: int
    user: str | None
    key_name: str
    """The name that known_hosts files list it under."""
    known_hosts: list[Path]
    identities: list[Path]
    identities_only: bool
    use_agent: bool
    jumps: list[str]
    proxy_command: str | None


def look_up(host: str, config: str | None = None) -> SshTarget:
    """Resolve `[user@]name[:port]` through a file, else `$XGAIT_SSH_CONFIG` or `~/.ssh/config`."""
    config = config or os.environ.get(CONFIG_VARIABLE)
    if not (match := _HOST.fullmatch(host)):
        raise XgaitError(f"'{host}' is not a host; write name, user@name or user@name:port.")
    user = match[1]
    name = match[2] or match[3]
    port = match[4]
    file = Path(config or f"{USER_FOLDER}/config").expanduser()
    if config and not file.exists():
        raise XgaitError(
            f"There is no SSH configuration at {file}. Correct --ssh-config or {CONFIG_VARIABLE}."
        )
    try:
        text = _with_includes(file, "Host *", MAX_INCLUDE_DEPTH) if file.exists() else ""
        options = paramiko.SSHConfig.from_text(text).lookup(name)
        number = int(port or options.get("port", 22))
        if not 0 < number < 65_536:
            raise ValueError(f"there is no port {number}")
    except (ValueError, paramiko.SSHException) as error:
        raise XgaitError(f"Cannot work out how to reach '{host}' from {file}: {error}.") from error
    address = options["hostname"].lower()
    known_hosts = [
        *_words(options.get("userknownhostsfile", f"{USER_FOLDER}/known_hosts")),
        *_words(options.get("globalknownhostsfile", "/etc/ssh/ssh_known_hosts")),
    ]
    jumps = options.get("proxyjump", "none")
    return SshTarget(
        host=host,
        command=shlex.join(
            ["ssh", *(["-p", port] if port else []), f"{user}@{name}" if user else name]
        ),
        address=address,
        port=number,
        user=user or options.get("user"),
        key_name=options.get("hostkeyalias", address if number == 22 else f"[{address}]:{number}"),
        known_hosts=[Path(path).expanduser() for path in known_hosts],
        identities=[
            Path(path).expanduser() for path in options.get("identityfile", DEFAULT_IDENTITIES)
        ],
        identities_only=options.get("identitiesonly", "no").lower() == "yes",
        use_agent=options.get("identityagent", "").lower() != "none",
        jumps=[] if jumps.lower() == "none" else jumps.split(","),
        proxy_command=options.get("proxycommand"),
    )


def _with_includes(file: Path, block: str, depth: int) -> str:
    """Return the file's text with every `Include` spelt out, which paramiko does not do."""
    if not depth:
        raise ValueError(f"{file} includes itself")
    lines = []
    for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        directive = _DIRECTIVE.match(line)
        keyword = directive[1].lower() if directive else ""
        if directive and keyword == "include":
            for pattern in _words(directive[2]):
                full = Path(USER_FOLDER).expanduser() / Path(pattern).expanduser()
                for included in sorted(glob.glob(str(full))):  # noqa: PTH207 (absolute pattern)
                    lines += [_with_includes(Path(included), block, depth - 1), block]
        elif keyword.endswith("knownhostsfile"):
            lines.append(f"{line} #")  # or paramiko strips the quotes that keep a name in one piece
        else:
            block = line if keyword in ("host", "match") else block
            lines.append(line)
    return "\n".join(lines)


def _words(value: str) -> list[str]:
    words = re.findall(r'"([^"]*)"|#.*|(\S+)', value)
    return [quoted or plain for quoted, plain in words if quoted or plain]


def known_keys(target: SshTarget) -> list[paramiko.PKey]:
    """Return the host's trusted keys. Unreadable lines are passed over, as in OpenSSH."""
    keys: dict[str, list[paramiko.PKey]] = {"": [], "@revoked": []}
    for file in filter(Path.is_file, target.known_hosts):
        for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines():
            fields = line.split()
            marker = fields.pop(0) if line.lstrip().startswith("@") else ""
            try:
                if marker in keys and fields and _names(fields[0], target.key_name):
                    entry = HostKeyEntry.from_line(" ".join(fields))
                    keys[marker] += [entry.key] if entry and entry.key else []
            except (InvalidHostKey, ValueError, AssertionError, paramiko.SSHException):
                continue
    return [key for key in keys[""] if key not in keys["@revoked"]]


def _names(patterns: str, name: str) -> bool:
    """Say whether the first field of a known_hosts line covers the name."""
    if patterns.startswith("|1|"):
        return paramiko.HostKeys.hash_host(name, patterns) == patterns
    hits = [
        pattern
        for pattern in patterns.lower().split(",")
        if fnmatch(name.lower(), pattern.lstrip("!").replace("[", "[[]"))
    ]
    return bool(hits) and not any(pattern.startswith("!") for pattern in hits)
