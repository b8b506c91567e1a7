"""Device kinds: how a rig's sections become drivers, here and in outside packages."""

import importlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, JsonValue, ValidationError

from acquire.clocks.clock import Clock
from acquire.device import Device, DeviceError
from rigs import Rig, StrictModel, XgaitError, suggest
from rigs.complaints import explain
from rigs.sections.nodes import NAME_PATTERN
from sessions import layout

ENTRY_POINTS = "xgait.devices"

BUILT_IN = {
    "wifi": "wifi",
    "esp32": "wifi",
    "acoustic": "acoustic",
    "camera": "camera",
    "fr3": "fr3",
}
"""Each kind, which is `KIND` in `acquire.drivers.<kind>.kind`, and its section of the rig."""


class DeviceSpec(StrictModel):
    """One device of a rig, as plain data that can be sent to its node."""

    name: Annotated[str, Field(pattern=rf"^{NAME_PATTERN}(/{NAME_PATTERN})?$")]
    """`wifi/r1` is filed as `wifi/<trial>-r1<suffix>`, and `video` as `video/<trial><suffix>`."""
    kind: str
    host: str | None = None
    required: bool = True
    options: dict[str, JsonValue] = {}
    bytes_per_second: float = 0
    """What it records, for the disk check."""


@dataclass(frozen=True)
class Surroundings:
    """What a driver is handed."""

    edge: Any
    """The vendor's library or connection that the driver talks to, or its stand-in."""
    clock: Clock
    spool: Path
    """A folder of this device's own on the machine where the driver runs."""


class DeviceKind(ABC):
    """A family of drivers. An instance is what an `xgait.devices` entry point names."""

    options: ClassVar[type[StrictModel]]
    """The schema of `DeviceSpec.options`. An agent takes these from the network, so they must
    hold no commands or paths."""
    on_agent: ClassVar[bool] = True
    """False if the driver runs beside the coordinator and reaches its host by itself."""

    bytes_per_second: ClassVar[float] = 0
    """What a device of an outside kind records. Unless it is 0, a take without data fails."""

    def specs(self, rig: Rig) -> list[DeviceSpec]:
        """Return a built-in kind's devices in a rig that has its section."""
        return []

    def edge(self, spec: DeviceSpec) -> Any:
        """Return the real vendor library or connection, for `Surroundings.edge`."""
        return None

    def stand_in(self, spec: DeviceSpec) -> Any:
        """Return what replaces the edge of an outside kind under `--sim`."""
        raise DeviceError(
            f"Kind '{spec.kind}' has no stand-in.",
            "Give it `stand_in`, or take the device out of the rig to simulate.",
        )

    @abstractmethod
    def build(self, spec: DeviceSpec, options: Any, surroundings: Surroundings) -> Device:
        """Make the driver without touching the hardware."""

    def read_options(self, spec: DeviceSpec) -> StrictModel:
        """Validate a device's options, and name each wrong one as the rig does."""
        try:
            return self.options.model_validate(spec.options)
        except ValidationError as refusal:
            problems = (
                f"devices.{spec.name}.options.{'.'.join(map(str, error['loc']))}: "
                + explain(error, self.options)
                for error in refusal.errors()
            )
            raise XgaitError("\n".join(problems)) from None


def find_kind(name: str) -> DeviceKind:
    """Return the built-in or installed kind of this name."""
    if name in BUILT_IN:
        return importlib.import_module(f"acquire.drivers.{name}.kind").KIND
    outside = entry_points(group=ENTRY_POINTS)
    if name not in outside.names:
        known = suggest(name, sorted(outside.names)) if outside else "None is installed here."
        raise XgaitError(f"No device kind '{name}'. Install the package that has it. {known}")
    return outside[name].load()


def build_device(spec: DeviceSpec, edge: Any, clock: Clock, spools: Path) -> Device:
    """Build the driver of a device, with a spool of its own under `spools`."""
    kind = find_kind(spec.kind)
    surroundings = Surroundings(edge, clock, spools / spec.name.replace("/", "-"))
    return kind.build(spec, kind.read_options(spec), surroundings)


def rig_specs(rig: Rig) -> list[DeviceSpec]:
    """Return every device that records or transmits in a rig."""
    kinds = [kind for kind, section in BUILT_IN.items() if getattr(rig, section)]
    specs = [spec for kind in kinds for spec in find_kind(kind).specs(rig)]
    for name, device in rig.devices.items():
        if name in layout.RESERVED_FOLDERS:
            raise XgaitError(f"devices.{name}: a session keeps other files there. Rename it.")
        kind = find_kind(device.kind)
        spec = DeviceSpec(name=name, bytes_per_second=kind.bytes_per_second, **device.model_dump())
        kind.read_options(spec)
        specs.append(spec)
    names = [spec.name for spec in specs]
    if not names:
        raise XgaitError(f"Rig '{rig.name}' has no devices. Add a 'wifi' or 'acoustic' section.")
    for name in names:
        if names.count(name) > 1:
            raise XgaitError(f"Rig '{rig.name}' has two devices named '{name}'. Rename one.")
    return specs
