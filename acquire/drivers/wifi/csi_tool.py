"""The Intel 5300 under the Linux 802.11n CSI Tool."""

import re

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import JsonValue

from acquire.device import DeviceError
from acquire.drivers.wifi.commands import STOP_OTHERS, Run, Step, run_steps
from acquire.drivers.wifi.options import WifiOptions
from acquire.drivers.wifi.tool import CardTool, refuse_ssh_over
from rigs.sections.wifi import streams_of
from sessions.formats.intel5300 import HEADER_BYTES, PREFIX_BYTES, parse_csi

CSI_FIRMWARE = "8.24.2.12"
SIZE_MISMATCH = "Firmware size does not match"
"""What the driver says of Intel's own iwlwifi-5000-2.ucode, which has the same version."""
INJECTION_INTERFACE = "mon0"
"""The name that random_packets insists on."""
RECORD_BYTES = 35
"""A CSI record's length, header and padding."""
STREAM_BYTES = 180
"""What each stream adds to a record: 30 subcarriers on three antennas, at two bytes each."""

AT_2_4_GHZ = (
    "At 2.4 GHz the card's phase jumps between antennas, which spoils Doppler spectra. "
    "Use a 5 GHz channel if you can."
)


class CsiTool(CardTool):
    record_format = "intel5300"
    suffix = ".dat"

    @property
    def program(self) -> list[str]:
        tools = self.options.tools
        return self.options.fill(
            tools.logger if self.options.role == "receiver" else tools.injector
        )

    @property
    def record_bytes(self) -> int:
        return RECORD_BYTES + STREAM_BYTES * streams_of(self.options.rate_word)

    @property
    def warning(self) -> str | None:
        return AT_2_4_GHZ if self.options.channel <= 14 else None

    def split_records(self, records: bytes) -> tuple[np.ndarray, np.ndarray]:
        log = parse_csi(records)
        if not len(log):
            return np.empty((0, 0), np.uint8), np.empty(0)
        sizes = log.headers["payload_bytes"]
        size = int(np.bincount(sizes).argmax())
        usual = sizes == size
        rows = sliding_window_view(log.data, PREFIX_BYTES + HEADER_BYTES + size)[log.starts[usual]]
        return rows, log.times[usual] - log.times[-1]

    def _set_up_steps(self) -> list[Step]:
        return load_steps(self.options) + tune_steps(self.options)

    def _teardown_steps(self) -> list[Step]:
        return [Step(["ip", "link", "set", "dev", _monitor(self.options), "down"], may_fail=True)]

    def _read_back(self, run: Run) -> dict[str, JsonValue]:
        return _read_back(self.options, run)

    def _set_up(self, run: Run, connection: str) -> dict[str, JsonValue]:
        options = self.options
        refuse_ssh_over(options.interface, run, connection)
        run_steps(load_steps(options), options, run)
        _check_driver(options, run)
        output = run_steps(tune_steps(options), options, run)
        if options.role == "transmitter" and f"{options.rate_word:#x}" not in output:
            raise DeviceError(
                "There is no monitor_tx_rate in /sys/kernel/debug, so packets would give no CSI.",
                "Mount debugfs, and build the CSI Tool's driver with CONFIG_IWLWIFI_DEBUGFS.",
            )
        settings = _read_back(options, run)
        if settings.get("stock_firmware") and options.role == "receiver":
            raise DeviceError(
                f"The card runs stock firmware {settings['firmware']}, which reports no CSI.",
                "Install the CSI Tool's iwlwifi-5000-2.ucode, and rename other iwlwifi-5000 files.",
            )
        return settings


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


def _monitor(options: WifiOptions) -> str:
    return options.interface if options.role == "receiver" else INJECTION_INTERFACE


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
    settings: dict[str, JsonValue] = {"rate_word": options.rate_word}
    info = run(["iw", "dev", _monitor(options), "info"], "")[1]
    if tuned := re.search(r"channel (\d+).*", info):
        settings["tuned"] = tuned[0]
        if int(tuned[1]) != options.channel:
            raise DeviceError(
                f"The card is on channel {tuned[1]}, not {options.channel}.", STOP_OTHERS
            )
    search = f"dmesg | grep -E 'iwl.*(loaded firmware version|{SIZE_MISMATCH})'"
    log = run(["sh", "-c", search], "")[1]
    # Each load of the driver ends with the version, and only the last load counts.
    if loads := re.findall(r"(.*?)loaded firmware version ([\d.]+)", log, re.DOTALL):
        complaints, version = loads[-1]
        settings["firmware"] = version
        settings["stock_firmware"] = version != CSI_FIRMWARE or SIZE_MISMATCH in complaints
    return settings
