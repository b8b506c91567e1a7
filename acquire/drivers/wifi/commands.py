"""Running commands as root on a mini-PC, and what their failures mean."""

import re
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from acquire.device import DeviceError
from acquire.drivers.wifi.options import GUARD, WifiOptions

RETRY_S = 0.2
SETTLE_S = 4.0
"""How long a card may take to appear, or to stop being busy, once its module is loaded."""
MESSAGE_CHARS = 300
STOP_OTHERS = "Stop NetworkManager and wpa_supplicant from managing the card."

_REMEDIES = {
    rf"sudo:.*(password|terminal|tty|{GUARD})|not allowed to|not in the sudoers": (
        f"Install the rule that 'xgait doctor RIG --sudoers' prints, and as {GUARD} the script "
        "that 'xgait node guard' prints."
    ),
    r"others than root can change": (
        "Install it with 'sudo install' in a folder that only root can write, such as "
        "/usr/local/bin, and give that path under 'wifi.tools'."
    ),
    r"debug/iwlwifi not found|Failed to enable csi": (
        "This is the stock driver, or debugfs is not mounted. Install FeitCSI's iwlwifi; a kernel "
        "update removes it."
    ),
    r"liborcon": "Install LORCON version 1, which random_packets needs, and run ldconfig.",
    r"Error opening LORCON interface": (
        "The injector found no interface mon0. Re-initialise the node, and if "
        "'wifi.tools.setup' is your own, have it add that monitor interface and bring it up."
    ),
    r"unknown parameter": (
        "This is the stock driver. Build and install the CSI Tool's; a kernel update removes it."
    ),
    r"command not found|No such file": "Install it, or give its path under 'wifi.tools'.",
    r"Unable to transmit.*No buffer space": (
        "The card's transmit queue is full, because packets are made faster than they leave. "
        "Lower packet_rate or packet_bytes, or choose a quieter channel."
    ),
    r"No buffer space": (
        "The logger fell behind the card. Re-initialise the node; if it happens often, lower "
        "packet_rate or raise net.core.rmem_default on that machine."
    ),
    r"Cannot find device|No such device": (
        "Set this node's 'interface' to the name that 'iw dev' shows there; if it shows none, "
        "reseat the card."
    ),
    r"busy": STOP_OTHERS,
    r"RF-kill": "Run 'sudo rfkill unblock wifi' there, or turn on its wireless switch.",
    r"Invalid argument|channel is disabled": (
        "The card's regulatory domain may forbid this channel: see 'iw list', and choose another."
    ),
    r"Module \S+ not found": "Build the CSI Tool's driver for the running kernel.",
}
"""The first pattern that matches a command's output gives the remedy."""

Run = Callable[[Sequence[str], str], tuple[int, str]]
"""Runs a command with some input on the mini-PC, and returns its status and output."""


@dataclass(frozen=True)
class Step:
    """One command that needs root."""

    command: Sequence[str]
    stdin: str = ""
    may_fail: bool = False


def command_error(what: str, status: int, output: str) -> DeviceError:
    remedy = next((text for sign, text in _REMEDIES.items() if re.search(sign, output)), None)
    message = " ".join(output.split())[-MESSAGE_CHARS:].rstrip(".") or "no message"
    return DeviceError(f"{what} (status {status}): {message}.", remedy or "Re-initialise the node.")


def run_steps(steps: Sequence[Step], options: WifiOptions, run: Run) -> str:
    """Run each as root, retrying while the card is absent or busy, and return the last output."""
    output = ""
    for step in steps:
        deadline = time.monotonic() + SETTLE_S
        while True:
            status, output = run([*options.tools.sudo, *step.command], step.stdin)
            if not status or step.may_fail:
                break
            is_temporary = re.search(r"busy|Cannot find device|No such device", output)
            if not is_temporary or time.monotonic() > deadline:
                raise command_error(f"'{shlex.join(step.command)}' failed", status, output)
            time.sleep(RETRY_S)
    return output
