"""How a rig's `wifi` section becomes devices."""

from functools import partial

from acquire.device import Device
from acquire.drivers.wifi.driver import WifiEdge, WifiReceiver, WifiTransmitter, card_tool
from acquire.drivers.wifi.options import WifiOptions
from acquire.kinds import DeviceKind, DeviceSpec, Surroundings
from acquire.network.ssh import connect
from rigs import Rig, XgaitError

TRANSMITTER = "tx"


class WifiKind(DeviceKind):
    options = WifiOptions
    on_agent = False

    def specs(self, rig: Rig) -> list[DeviceSpec]:
        wifi = rig.wifi
        if not wifi or wifi.recording_card == "esp32":
            return []
        specs: list[DeviceSpec] = []
        for name, node in [(TRANSMITTER, wifi.transmitter), *wifi.receivers.items()]:
            other = next((spec for spec in specs if spec.host == node.host), None)
            if node.host and other:
                raise XgaitError(
                    f"{other.name} and wifi/{name} are both on {node.host}, but a mini-PC "
                    "drives only one card. Give each its own host."
                )
            sends = not specs  # The transmitter comes first.
            options = WifiOptions(
                card=wifi.recording_card,
                role="transmitter" if sends else "receiver",
                interface=node.interface,
                antennas=wifi.antennas_of(node),
                channel=wifi.channel,
                channel_mhz=wifi.channel_mhz,
                bandwidth=wifi.bandwidth,
                rate_word=wifi.sent_rate_word,
                packet_rate=wifi.packet_rate,
                packet_bytes=wifi.packet_bytes,
                tools=wifi.tools_of(node),
            )
            log_rate = wifi.packet_rate * card_tool(options).record_bytes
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
