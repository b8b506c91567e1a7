"""The commands that prepare an Intel 5300, and what their failures mean."""

import re
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue

from acquire.device import DeviceError
from rigs import StrictModel, XgaitError
from rigs.sections.wifi import Bandwidth, CsiTools

CSI_FIRMWARE = "8.24.2.12"
INJECTION_INTERFACE = "mon0"
"""The name that random_packets insists on."""
RETRY_S = 0.2
SETTLE_S = 4.0
"""How long a card may take to appear, or to stop being busy, once its module is loaded."""

_PATHS = {"modprobe": "/sbin", "ip": "/sbin", "iw": "/sbin", "find": "/usr/bin"}

_REMEDIES = {
    r"sudo:.*(password|terminal|tty)|not allowed to|not in the sudoers": (
        "Install the rule that 'xgait doctor RIG --sudoers' prints."
    ),
    r"command not found|No such file": "Install it, or give its path under 'wifi.tools'.",
    r"No buffer space": (
        "The logger fell behind the card. Re-initialise the node; if it happens often, lower "
        "packet_rate or raise net.core.rmem_default on that machine."
    ),
    r"Cannot find device|No such device": (
        "Set this node's 'interface' to the name that 'iw dev' shows there; if it shows none, "
        "reseat the card."
    ),
    r"busy": "Stop NetworkManager and wpa_supplicant from managing the card.",
    r"RF-kill": "Run 'sudo rfkill unblock wifi' there, or turn on its wireless switch.",
    r"Invalid argument|channel is disabled": (
        "The card's regulatory domain may forbid this channel: see 'iw list', and choose another."
    ),
    r"Module \S+ not found": "Build the CSI Tool's driver for the running kernel.",
    r"LORCON|liborcon": "Install LORCON version 1, which random_packets needs, and run ldconfig.",
}

Run = Callable[[Sequence[str], str], tuple[int, str]]
"""Runs a command with some input on the mini-PC, and gives its status and output."""


class WifiOptions(StrictModel):
    """Everything that one mini-PC needs to know of the rig."""

    role: Literal["transmitter", "receiver"]
    interface: str
    antennas: int
    channel: int
    bandwidth: Bandwidth
    rate_word: int
    packet_rate: int
    packet_bytes: int
    tools: CsiTools

    def fill(self, command: Sequence[str]) -> list[str]:
        values = {
            "file": "/dev/stdin",
            "interface": self.interface,
            "channel": self.channel,
            "bandwidth": self.bandwidth,
            "rate_word": f"{self.rate_word:#x}",
            "packet_bytes": self.packet_bytes,
            "packet_rate": self.packet_rate,
            "delay_us": round(1e6 / self.packet_rate),
        }
        return [re.sub(r"{(\w+)}", lambda m: str(values.get(m[1], m[0])), word) for word in command]

    @property
    def program(self) -> list[str]:
        return self.fill(self.tools.logger if self.role == "receiver" else self.tools.injector)


@dataclass(frozen=True)
class Step:
    """One command that needs root."""

    command: Sequence[str]
    stdin: str = ""
    may_fail: bool = False


def load_steps(options: WifiOptions) -> list[Step]:
    module = options.tools.module
    return [
        # Which modules exist and are loaded varies, so success is judged by reading back.
        Step(["modprobe", "-r", "iwldvm"], may_fail=True),
        Step(["modprobe", "-r", module], may_fail=True),
        Step(["modprobe", module, f"connector_log={options.tools.connector_log:#x}"]),
    ]


def tune_steps(options: WifiOptions) -> list[Step]:
    """The link must be up before it takes a channel, which the CSI Tool's own scripts miss."""
    card, monitor = options.interface, _monitor(options)
    if options.role == "receiver":
        mode = ["set", "type", "monitor"]
    else:
        mode = ["interface", "add", monitor, "type", "monitor"]
    steps = [
        Step(["ip", "link", "set", "dev", card, "down"]),
        Step(["iw", "dev", card, *mode]),
        Step(["ip", "link", "set", "dev", monitor, "up"]),
        Step(["iw", "dev", monitor, "set", "channel", str(options.channel), options.bandwidth]),
    ]
    if options.role == "transmitter":
        search = ["find", "/sys/kernel/debug", "-name", "monitor_tx_rate"]
        steps.append(Step([*search, "-exec", "tee", "{}", "+"], f"{options.rate_word:#x}\n"))
    return steps


def teardown_steps(options: WifiOptions) -> list[Step]:
    if (own := options.tools.teardown) is not None:
        return [Step(options.fill(command), may_fail=True) for command in own]
    return [Step(["ip", "link", "set", "dev", _monitor(options), "down"], may_fail=True)]


def _own_steps(options: WifiOptions) -> list[Step]:
    return [Step(options.fill(command)) for command in options.tools.setup or ()]


def _monitor(options: WifiOptions) -> str:
    return options.interface if options.role == "receiver" else INJECTION_INTERFACE


def sudoers_rule(options: WifiOptions, user: str) -> str:
    """Allows exactly the commands that this node runs as root, with no wildcards."""
    built_in = load_steps(options) + tune_steps(options)
    steps = built_in if options.tools.setup is None else _own_steps(options)
    commands = [step.command for step in steps + teardown_steps(options)] + [options.program]
    lines: dict[str, None] = {}
    for program, *arguments in commands:
        path = f"{_PATHS[program]}/{program}" if program in _PATHS else program
        if not path.startswith("/"):
            raise XgaitError(f"sudo needs the full path of '{program}'; give it in 'wifi.tools'.")
        words = [re.sub(r"([,:=\\ *?\[\]#!])", r"\\\1", word) for word in (path, *arguments)]
        lines[" ".join(words if arguments else [*words, '""'])] = None
    return f"{user} ALL=(root) NOPASSWD: \\\n    " + ", \\\n    ".join(lines) + "\n"


def explain_failure(what: str, status: int, output: str) -> DeviceError:
    remedy = next((text for sign, text in _REMEDIES.items() if re.search(sign, output)), None)
    said = " ".join(output.split())[-300:].rstrip(".") or "no message"
    return DeviceError(f"{what} (status {status}): {said}.", remedy or "Re-initialise the node.")


def prepare_card(options: WifiOptions, run: Run, connection: str) -> dict[str, JsonValue]:
    """Set the card up from scratch, and give what it reads back.

    :param connection: the mini-PC's SSH_CONNECTION.
    """
    if options.tools.setup is not None:
        run_steps(_own_steps(options), options, run)
        return _read_back(options, run)

    addresses = run(["ip", "-o", "addr", "show", "dev", options.interface], "")[1]
    if any(f" {address}/" in addresses for address in connection.split()[2:3]):
        raise DeviceError(
            f"SSH reaches this machine through {options.interface}, which is the CSI card.",
            "Setting the card up would cut the link; connect the machine by Ethernet.",
        )
    run_steps(load_steps(options), options, run)
    _check_driver(options, run)
    output = run_steps(tune_steps(options), options, run)
    if options.role == "transmitter" and f"{options.rate_word:#x}" not in output:
        raise DeviceError(
            "There is no monitor_tx_rate under /sys/kernel/debug, so packets would give no CSI.",
            "Mount debugfs, and build the CSI Tool's driver with CONFIG_IWLWIFI_DEBUGFS.",
        )
    settings = _read_back(options, run)
    if settings.get("firmware", CSI_FIRMWARE) != CSI_FIRMWARE and options.role == "receiver":
        raise DeviceError(
            f"The card runs stock firmware {settings['firmware']}, which reports no CSI.",
            "Install the CSI Tool's iwlwifi-5000-2.ucode and rename the other iwlwifi-5000 files.",
        )
    return settings


def run_steps(steps: Sequence[Step], options: WifiOptions, run: Run) -> str:
    """Run each as root, waiting out a card that is not there yet or busy. Gives the last output."""
    output = ""
    for step in steps:
        deadline = time.monotonic() + SETTLE_S
        while True:
            status, output = run([*options.tools.sudo, *step.command], step.stdin)
            if not status or step.may_fail:
                break
            passing = re.search(r"busy|Cannot find device|No such device", output)
            if not passing or time.monotonic() > deadline:
                raise explain_failure(f"'{shlex.join(step.command)}' failed", status, output)
            time.sleep(RETRY_S)
    return output


def _check_driver(options: WifiOptions, run: Run) -> None:
    """The stock driver ignores connector_log, loads without error and logs nothing."""
    module = options.tools.module
    status, value = run(["cat", f"/sys/module/{module}/parameters/connector_log"], "")
    if status:
        raise DeviceError(
            f"The stock {module} driver is loaded, which reports no CSI.",
            "Build and install the CSI Tool's driver; a kernel update removes it.",
        )
    if value.strip() != str(options.tools.connector_log):
        raise DeviceError(
            f"{module} could not be reloaded: connector_log is still {value.strip()}.",
            "Stop whatever uses the card, or reboot the machine.",
        )


def _read_back(options: WifiOptions, run: Run) -> dict[str, JsonValue]:
    """Old versions of iw show no channel, and dmesg may be closed to users: both are optional."""
    settings: dict[str, JsonValue] = {}
    info = run(["iw", "dev", _monitor(options), "info"], "")[1]
    if tuned := re.search(r"channel (\d+).*", info):
        settings["tuned"] = tuned[0]
        if int(tuned[1]) != options.channel:
            raise DeviceError(
                f"The card is on channel {tuned[1]}, not {options.channel}.", _REMEDIES["busy"]
            )
    log = run(["sh", "-c", "dmesg | grep 'iwl.*loaded firmware version'"], "")[1]
    if versions := re.findall(r"firmware version ([\d.]+)", log):
        settings["firmware"] = versions[-1]
    return settings
