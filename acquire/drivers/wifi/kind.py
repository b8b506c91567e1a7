"""How a rig's `wifi` section becomes devices."""

import getpass
from functools import partial

from acquire.device import Device
from acquire.drivers.wifi.card import WifiOptions, sudoers_rule
from acquire.drivers.wifi.driver import WifiEdge, WifiReceiver, WifiTransmitter
from acquire.kinds import DeviceKind, DeviceSpec, Surroundings
from acquire.network.ssh import connect
from acquire.network.ssh_config import look_up
from rigs import Rig, XgaitError

TRANSMITTER = "tx"


class WifiKind(DeviceKind):
    options = WifiOptions
    on_agent = False

    def specs(self, rig: Rig) -> list[DeviceSpec]:
        if not (wifi := rig.wifi):
            return []
        specs: list[DeviceSpec] = []
        for name, node in [(TRANSMITTER, wifi.transmitter), *wifi.receivers.items()]:
            if twin := next((spec for spec in specs if node.host and spec.host == node.host), None):
                raise XgaitError(
                    f"{twin.name} and wifi/{name} are both on {node.host}, but the CSI Tool drives "
                    "one card per machine. Give each its own host."
                )
            sends = not specs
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
                    bytes_per_second=0 if sends else wifi.packet_rate * (35 + 180 * wifi.streams),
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


def sudoers_file(rig: Rig) -> str:
    """The rules that a rig's mini-PCs need, each headed by the nodes that it is for."""
    nodes: dict[str, list[str]] = {}
    for spec in KIND.specs(rig):
        user = (spec.host and look_up(spec.host).user) or getpass.getuser()
        options = WifiOptions.model_validate(spec.options)
        nodes.setdefault(sudoers_rule(options, user), []).append(spec.name)
    if not nodes:
        raise XgaitError(f"Rig '{rig.name}' has no 'wifi' section, so nothing in it needs sudo.")
    return "\n".join(f"# {', '.join(names)}\n{rule}" for rule, names in nodes.items())
