"""A rig's devices, built and not yet opened."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from acquire.clocks.clock import Clock
from acquire.coordinator.events import Event
from acquire.device import Device
from acquire.kinds import DeviceSpec, build_device, find_kind, rig_specs
from acquire.network.deploy import AgentHost
from acquire.network.keys import coordinator_keys, data_folder
from acquire.network.proxy import AgentLink, RemoteDevice
from rigs import Rig


@dataclass(frozen=True)
class DeviceSet:
    """What a coordinator records with."""

    clock: Clock
    devices: Sequence[tuple[DeviceSpec, Device]]
    listeners: Sequence[Callable[[Event], None]] = ()
    simulator: Any = None
    """The simulated rig, if it is one. Its participant is in place at once."""


@contextmanager
def real_devices(rig: Rig, owner: str, spool: Path | None = None) -> Iterator[DeviceSet]:
    """Drivers on the real hardware: behind an agent where the rig names a host, else here.

    :param owner: Who is recording. An agent lends a device to one owner at a time.
    """
    clock, spool = Clock(), spool or data_folder() / "spool"
    links: dict[str, AgentLink] = {}
    devices: list[tuple[DeviceSpec, Device]] = []
    with ExitStack() as stack:
        for spec in rig_specs(rig):
            kind = find_kind(spec.kind)
            if not (kind.on_agent and spec.host):
                devices.append((spec, build_device(spec, kind.edge(spec), clock, spool)))
                continue
            if spec.host not in links:
                links[spec.host] = AgentLink(AgentHost(spec.host).reach, coordinator_keys(), owner)
                stack.callback(links[spec.host].close)
            devices.append((spec, RemoteDevice(spec, links[spec.host])))
        yield DeviceSet(clock, devices)
