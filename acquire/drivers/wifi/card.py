"""The commands that prepare an Intel 5300, and what their failures mean."""

import re
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import JsonValue

from acquire.device import DeviceError
from rigs import StrictModel
from rigs.sections.wifi import Bandwidth, CsiTools

CSI_FIRMWARE = "8.24.2.12"
SIZE_MISMATCH = "Firmware size does not match"
"""What the driver says of Intel's own iwlwifi-5000-2.ucode, which has the same version."""
INJECTION_INTERFACE = "mon0"
"""The name that random_packets insists on."""
RETRY_S = 0.2
SETTLE_S = 4.0
"""How long a card may take to appear, or to stop being busy, once its module is loaded."""

GUARD = "/usr/local/sbin/xgait-guard"
"""Where the mini-PC keeps `xgait-guard.sh`, through which sudo runs all but system programs."""
MESSAGE_CHARS = 300

_REMEDIES = {
    rf"sudo:.*(password|terminal|tty|{GUARD})|not allowed to|not in the sudoers": (
        f"Install the rule that 'xgait doctor RIG --sudoers' prints, and as {GUARD} the script "
        "that 'xgait node guard' prints."
    ),
    r"others than root can change": (
        "Install it with 'sudo install' in a folder that only root can write, such as "
        "/usr/local/bin, and give that path under 'wifi.tools'."
    ),
    r"liborcon": "Install LORCON version 1, which random_packets needs, and run ldconfig.",
    r"Error opening LORCON interface": (
        f"The injector found no interface {INJECTION_INTERFACE}. Re-initialise the node, and if "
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
    r"busy": "Stop NetworkManager and wpa_supplicant from managing the card.",
    r"RF-kill": "Run 'sudo rfkill unblock wifi' there, or turn on its wireless switch.",
    r"Invalid argument|channel is disabled": (
        "The card's regulatory domain may forbid this channel: see 'iw list', and choose another."
    ),
    r"Module \S+ not found": "Build the CSI Tool's driver for the running kernel.",
}
"""The first pattern that matches a command's output gives the remedy."""

Run = Callable[[Sequence[str], str], tuple[int, str]]
"""Runs a command with some input on the mini-PC, and returns its status and output."""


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
        """Return one of the rig's commands with its placeholders filled in, ready for sudo."""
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
        words = [
            re.sub(r"{(\w+)}", lambda m: str(values.get(m[1], m[0])), word) for word in command
        ]
        return [GUARD, *words] if self.tools.sudo else words

    @property
    def program(self) -> list[str]:
        """The logger or the injector."""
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
    """Return the steps that set mode, channel and rate. The link must be up to take a channel."""
    card = options.interface
    monitor = _monitor(options)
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
        # tee is named in full, because find would look for it on the caller's PATH as root.
        steps.append(
            Step([*search, "-exec", "/usr/bin/tee", "{}", "+"], f"{options.rate_word:#x}\n")
        )
    return steps


def teardown_steps(options: WifiOptions) -> list[Step]:
    if options.tools.teardown is not None:
        return [Step(options.fill(command), may_fail=True) for command in options.tools.teardown]
    return [Step(["ip", "link", "set", "dev", _monitor(options), "down"], may_fail=True)]


def _custom_steps(options: WifiOptions) -> list[Step]:
    return [Step(options.fill(command)) for command in options.tools.setup or ()]


def _monitor(options: WifiOptions) -> str:
    return options.interface if options.role == "receiver" else INJECTION_INTERFACE


def root_commands(options: WifiOptions) -> list[Sequence[str]]:
    """Return every command that a node runs as root."""
    if options.tools.setup is None:
        steps = load_steps(options) + tune_steps(options)
    else:
        steps = _custom_steps(options)
    return [*(step.command for step in steps + teardown_steps(options)), options.program]


def command_error(what: str, status: int, output: str) -> DeviceError:
    remedy = next((text for sign, text in _REMEDIES.items() if re.search(sign, output)), None)
    message = " ".join(output.split())[-MESSAGE_CHARS:].rstrip(".") or "no message"
    return DeviceError(f"{what} (status {status}): {message}.", remedy or "Re-initialise the node.")


def prepare_card(options: WifiOptions, run: Run, connection: str) -> dict[str, JsonValue]:
    """Set the card up from scratch, and return the settings that it reads back.

    :param connection: The mini-PC's SSH_CONNECTION.
    """
    if options.tools.setup is not None:
        run_steps(_custom_steps(options), options, run)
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
    if settings.get("stock_firmware") and options.role == "receiver":
        raise DeviceError(
            f"The card runs stock firmware {settings['firmware']}, which reports no CSI.",
            "Install the CSI Tool's iwlwifi-5000-2.ucode and rename the other iwlwifi-5000 files.",
        )
    return settings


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


def _check_driver(options: WifiOptions, run: Run) -> None:
    """Refuse the stock driver, which ignores connector_log, loads and then logs nothing."""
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
    """Return the channel and firmware, where the version of iw and access to dmesg allow."""
    settings: dict[str, JsonValue] = {}
    info = run(["iw", "dev", _monitor(options), "info"], "")[1]
    if tuned := re.search(r"channel (\d+).*", info):
        settings["tuned"] = tuned[0]
        if int(tuned[1]) != options.channel:
            raise DeviceError(
                f"The card is on channel {tuned[1]}, not {options.channel}.", _REMEDIES["busy"]
            )
    search = f"dmesg | grep -E 'iwl.*(loaded firmware version|{SIZE_MISMATCH})'"
    log = run(["sh", "-c", search], "")[1]
    # Each load of the driver ends with the version, and only the last load counts.
    if loads := re.findall(r"(.*?)loaded firmware version ([\d.]+)", log, re.DOTALL):
        complaints, version = loads[-1]
        settings["firmware"] = version
        settings["stock_firmware"] = version != CSI_FIRMWARE or SIZE_MISMATCH in complaints
    return settings
