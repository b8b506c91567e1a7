"""How a rig's `wifi` section becomes devices."""

from functools import partial

from acquire.device import Device
from acquire.drivers.wifi.card import WifiOptions
from acquire.drivers.wifi.driver import WifiEdge, WifiReceiver, WifiTransmitter
from acquire.kinds import DeviceKind, DeviceSpec, Surroundings
from acquire.network.ssh import connect
from rigs import Rig, XgaitError

TRANSMITTER = "tx"
RECORD_BYTES = 35
"""A CSI record's length, header and padding."""
STREAM_BYTES = 180
"""What each stream adds to a record: 30 subcarriers on three antennas, at two bytes each."""


class WifiKind(DeviceKind):
    options = WifiOptions
    on_agent = False

    def specs(self, rig: Rig) -> list[DeviceSpec]:
        wifi = rig.wifi
        if not wifi:
            return []
        log_rate = wifi.packet_rate * (RECORD_BYTES + STREAM_BYTES * wifi.streams)
        specs: list[DeviceSpec] = []
        for name, node in [(TRANSMITTER, wifi.transmitter), *wifi.receivers.items()]:
            other = next((spec for spec in specs if spec.host == node.host), None)
            if node.host and other:
                raise XgaitError(
                    f"{other.name} and wifi/{name} are both on {node.host}, but the CSI Tool "
                    "drives one card per machine. Give each its own host."
                )
            sends = not specs  # The transmitter comes first.
            options = WifiOptions(
                role="transmitter" if sends else "receiver",
                interface=node.interface,
                antennas=node.antennas,
                channel=wifi.channel,
                bandwidth=wifi.bandwidth,
                rate_word=wifi.sent_rate_word,
                packet_rate=wifi.packet_rate,
                packet_bytes=wifi.packet_bytes,
                tools=wifi.tools_of(node),
            )
            specs.append(
                DeviceSpec(
                    name=f"wifi/{name}",
                    kind="wifi",
                    host=node.host,
                    required=node.required,
                    options=options.model_dump(mode="json"),
                    bytes_per_second=0 if sends else log_rate,
                )
            )
        return specs

    def edge(self, spec: DeviceSpec) -> WifiEdge:
        if not spec.host:
            raise XgaitError(
                f"{spec.name} has no host. Add 'host: user@name' to it in the rig file, "
                "or use --sim."
            )
        return WifiEdge(partial(connect, spec.host))

    def build(self, spec: DeviceSpec, options: WifiOptions, surroundings: Surroundings) -> Device:
        driver = WifiReceiver if options.role == "receiver" else WifiTransmitter
        return driver(spec.name, options, surroundings.edge)


KIND = WifiKind()
