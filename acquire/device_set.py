"""A rig's devices, built and not yet opened."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from acquire.clocks.clock import Clock
from acquire.device import Device
from acquire.kinds import DeviceSpec, build_device, find_kind, rig_specs
from acquire.network.deploy import AgentHost
from acquire.network.keys import coordinator_keys, data_folder
from acquire.network.proxy import AgentLink, RemoteDevice
from rigs import Rig


@dataclass(frozen=True)
class DeviceSet:
    """The devices that a coordinator records with, and the clock that it measures them against."""

    clock: Clock
    devices: Sequence[tuple[DeviceSpec, Device]]
    listeners: Sequence[Callable[[Any], None]] = ()
    """They are given the coordinator's events. The simulated participant hears its cues so."""
    simulator: Any = None
    """The simulated rig, if it is one. Its participant is in place at once."""


@contextmanager
def real_devices(rig: Rig, owner: str, spool: Path | None = None) -> Iterator[DeviceSet]:
    """Build drivers for real hardware, behind an agent if the rig names a host and else here.

    :param owner: Who is recording. An agent lends a device to one owner at a time.
    """
    clock = Clock()
    spool = spool or data_folder() / "spool"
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
