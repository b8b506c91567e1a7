"""The sudo rules that let the lab account prepare a card, and do nothing else as root."""

import getpass
import re
from collections.abc import Sequence
from pathlib import Path

from acquire.drivers.wifi.driver import card_tool
from acquire.drivers.wifi.kind import KIND
from acquire.drivers.wifi.options import GUARD, WifiOptions
from acquire.network.ssh_config import look_up
from rigs import Rig, XgaitError

GUARD_SCRIPT = Path(__file__).with_name("xgait-guard.sh")

_FOLDERS = {"modprobe": "/sbin", "ip": "/sbin", "iw": "/sbin", "find": "/usr/bin"}
"""Where Ubuntu keeps the system programs. A rule must name each in full."""
_HEADING = f"# Install the script that 'xgait node guard' prints as {GUARD} first.\n"


def sudoers_file(rig: Rig) -> str:
    """Return the rules that a rig's mini-PCs need, each headed by the nodes that it is for."""
    nodes_by_rule: dict[str, list[str]] = {}
    for spec in KIND.specs(rig):
        user = look_up(spec.host).user if spec.host else None
        rule = sudoers_rule(WifiOptions.model_validate(spec.options), user or getpass.getuser())
        nodes_by_rule.setdefault(rule, []).append(spec.name)
    if not nodes_by_rule:
        raise XgaitError(f"Rig '{rig.name}' has no Wi-Fi mini-PCs, so nothing in it needs sudo.")
    rules = (f"# {', '.join(names)}\n{rule}" for rule, names in nodes_by_rule.items())
    return "\n".join([_HEADING, *rules])


def sudoers_rule(options: WifiOptions, user: str) -> str:
    """Return a rule that allows exactly the commands that one node runs as root."""
    if not options.tools.sudo:
        return "# No rule is needed, since wifi.tools.sudo is empty.\n"
    # sudo reads a name in capitals as an alias, such as ALL, and %name as a group.
    if not re.fullmatch(r"\w[\w.@-]*", user) or user.isupper():
        raise XgaitError(
            f"sudo would not read {user!r} as one account. Write the node's host as user@name."
        )
    if not re.fullmatch(r"\w[\w-]*", options.tools.module):
        raise XgaitError(
            f"wifi.tools.module is {options.tools.module!r}. Give the name of an installed module."
        )
    lines = dict.fromkeys(_line(command) for command in card_tool(options).root_commands())
    return f"{user} ALL=(root) NOPASSWD: \\\n    " + ", \\\n    ".join(lines) + "\n"


def _line(command: Sequence[str]) -> str:
    program, *arguments = command
    for word in arguments:
        # These would end the line, undo the escaping of a wildcard, or begin a regular expression.
        if not word.isprintable() or "\\" in word or word.startswith("^"):
            raise XgaitError(
                f"A sudo rule cannot hold {word!r} safely. Put that command of 'wifi.tools' in a "
                "script that only root can change."
            )
    if program in _FOLDERS:
        program = f"{_FOLDERS[program]}/{program}"
    return " ".join(re.sub(r"([,:= *?\[\]#!])", r"\\\1", word) for word in (program, *arguments))
