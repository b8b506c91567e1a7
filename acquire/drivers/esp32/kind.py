"""The receivers of a rig whose `wifi.card` is `esp32`, as devices.

The sender needs only power, so it is no device.
"""

from typing import Any

from acquire.device import Device, DeviceError
from acquire.drivers.esp32.options import Esp32Options
from acquire.kinds import DeviceKind, DeviceSpec, Surroundings
from rigs import Rig, XgaitError
from rigs.sections.wifi import DEFAULT_BAUD

LINE_BYTES = 1300
"""A line of 384 numbers, which is the longest that a 40 MHz frame usually gives."""


class Esp32Kind(DeviceKind):
    options = Esp32Options

    def specs(self, rig: Rig) -> list[DeviceSpec]:
        wifi = rig.wifi
        if not wifi or wifi.recording_card != "esp32":
            return []
        specs = []
        boards: dict[tuple[str | None, str | None], str] = {}
        for name, node in wifi.receivers.items():
            other = boards.setdefault((node.host, node.serial_port), name)
            if node.serial_port and other != name:
                raise XgaitError(
                    f"wifi/{other} and wifi/{name} are both on {node.serial_port}. Give each "
                    "board its own serial_port."
                )
            options = Esp32Options(
                serial_port=node.serial_port,
                baud=wifi.baud or DEFAULT_BAUD,
                channel=wifi.channel,
                packet_rate=wifi.packet_rate,
            )
            specs.append(
                DeviceSpec(
                    name=f"wifi/{name}",
                    kind="esp32",
                    host=node.host,
                    required=node.required,
                    options=options.model_dump(mode="json"),
                    bytes_per_second=LINE_BYTES * wifi.packet_rate,
                )
            )
        return specs

    def edge(self, spec: DeviceSpec) -> Any:
        """Return what makes a serial connection."""
        import serial

        from acquire.drivers.esp32.port import likely_boards

        if not spec.options.get("serial_port"):
            raise DeviceError(
                f"{spec.name} has no serial_port.",
                "Add it in the rig file, or use --sim. "
                f"Boards found: {', '.join(likely_boards()) or 'none'}.",
            )
        return serial.Serial

    def build(self, spec: DeviceSpec, options: Esp32Options, surroundings: Surroundings) -> Device:
        # Imported here, so that a rig of mini-PCs loads nothing of this driver.
        from acquire.drivers.esp32.driver import Esp32Driver

        return Esp32Driver(options, surroundings)


KIND = Esp32Kind()
