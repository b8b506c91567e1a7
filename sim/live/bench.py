"""What a simulated host knows: the rig, its clocks, who is walking and what is broken.

It all lives in files under one folder, so that any process of any simulated host can read it.
"""

import importlib
import random
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Literal

from acquire.clocks.clock import Clock
from acquire.kinds import DeviceSpec, find_kind, rig_specs
from rigs import Rig, StrictModel
from sessions.factors import NO_STANCE, Stance
from sessions.names import TrialId

if TYPE_CHECKING:
    from sim.world import Cue

FOLDER = ".sim"
"""Where simulated nodes keep their disks, inside the session."""

COORDINATOR = ".coordinator"
"""The host that the coordinator counts as."""

MAX_DRIFT = 100e-6
MAX_OFFSET_S = 10.0
"""A host's clock is off by up to this share of its rate and this many seconds (chosen)."""

DeviceFault = Literal[
    "logger_exits",
    "silent",
    "stalled",
    "restarts",
    "cut_lines",
    "wrong_baud",
    "unplugged",
    "busy",
    "gone",
    "disk_full",
    "overflow",
    "asleep",
    "low_battery",
    "wrong_size",
]
"""The faults that stand-ins imitate. The launcher kills processes, cuts links and reboots."""


class BenchSetup(StrictModel):
    """What stays fixed while a simulated rig runs."""

    rig: Rig
    seed: int
    true_clock: Clock
    """The world's time. Its rate is how much faster than real time the simulation runs."""


class Announcement(StrictModel):
    """The take that the participant is performing, or performed last."""

    take: str
    trial: TrialId
    attempt: int = 0
    labels: dict[str, str] = {}
    stance: Stance = NO_STANCE
    mistake: str | None = None
    cue: float | None = None
    """The start cue's true time. It is None from arming until about 0.3 s before the cue."""
    duration_s: float | None = None
    """The plan's fixed duration, if it has one."""
    has_left: bool = False
    """The plan is recorded, and the room is empty."""

    def as_cue(self, at: float, since: float | None) -> "Cue":
        """Return the cue that begins this take in a `World`, at true times."""
        from sim.world import Cue  # slow to load, and the launcher must not wait for it

        return Cue(
            trial=str(self.trial),
            at=at,
            since=since,
            labels=self.labels,
            duration_s=self.duration_s,
            stance=self.stance,
            mistake=self.mistake,
            take=self.attempt,
        )


@dataclass(frozen=True)
class Bench:
    """One simulated host's view of the shared folder. Any process can build an equal one."""

    folder: Path
    host: str
    boot: int = 0

    @cached_property
    def setup(self) -> BenchSetup:
        return BenchSetup.model_validate_json((self.folder / "setup.json").read_bytes())

    @property
    def disk(self) -> Path:
        """This host's disk, which outlives a reboot."""
        return self.folder / "disks" / self.host

    @property
    def key_file(self) -> Path:
        """The keys of this host's agent."""
        return self.folder / f"{self.host}.key"

    @cached_property
    def host_clock(self) -> Clock:
        return self.own_clock("host")

    def own_clock(self, part: str) -> Clock:
        """Return the clock of a card or camera in this host, with its own offset and drift."""
        true = self.setup.true_clock
        draw = random.Random(f"{self.setup.seed}/{self.host}/{part}")
        ratio = 1 + draw.uniform(-MAX_DRIFT, MAX_DRIFT)
        draw.seed(f"{draw.random()}/{self.boot}")  # a reboot keeps the crystal and loses the count
        return Clock(true.offset * ratio + draw.uniform(1, 1 + MAX_OFFSET_S), true.rate * ratio)

    def scene(self) -> Announcement | None:
        """Return the latest announcement. This is cheap enough for every block of samples."""
        try:
            return Announcement.model_validate_json((self.folder / "scene.json").read_bytes())
        except FileNotFoundError:
            return None

    def announce(self, scene: Announcement) -> None:
        with _replacing(self.folder / "scene.json") as file:
            file.write_text(scene.model_dump_json(), encoding="utf-8")

    def prepare(self, setup: BenchSetup) -> None:
        """Lay out the folder for a new run, keeping the disks."""
        for name in ("faults", "ports"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
            (self.folder / name).mkdir(parents=True)
        (self.folder / "scene.json").unlink(missing_ok=True)
        with _replacing(self.folder / "setup.json") as file:
            file.write_text(setup.model_dump_json(), encoding="utf-8")

    def port(self, *, outside: bool = False) -> int:
        """Return the port of the host, or of the relay in front of it, or 0 while none listens."""
        file = self._port_file(outside)
        return int(file.read_text()) if file.exists() else 0

    def publish_port(self, port: int, *, outside: bool = False) -> None:
        with _replacing(self._port_file(outside)) as file:
            file.write_text(str(port))

    def _port_file(self, outside: bool) -> Path:
        return self.folder / "ports" / f"{self.host}.{'outside' if outside else 'inside'}"

    @cached_property
    def cut_file(self) -> Path:
        """The file that exists while this host's cable is pulled."""
        return self.folder / "faults" / f"{self.host}.link_cut"

    def has_fault(self, device: str, fault: DeviceFault) -> bool:
        return self.fault_file(device, fault).exists()

    def set_fault(self, device: str, fault: DeviceFault, present: bool = True) -> None:
        if present:
            self.fault_file(device, fault).touch()
        else:
            self.fault_file(device, fault).unlink(missing_ok=True)

    def fault_file(self, device: str, fault: DeviceFault) -> Path:
        return self.folder / "faults" / f"{device.replace('/', '-')}.{fault}"


def stand_ins(kind: str) -> ModuleType:
    """Return the module with the stand-ins for a kind of device."""
    return importlib.import_module(f"sim.standins.{kind}")


def simulated_hosts(rig: Rig) -> dict[str, list[DeviceSpec]]:
    """Return the devices on each host. A host is named after its first device."""
    hosts: dict[str, list[DeviceSpec]] = {}
    for spec in rig_specs(rig):
        key = spec.name
        if spec.host and find_kind(spec.kind).on_agent:  # one agent serves all of a host's devices
            key = f"@{spec.host}"
        hosts.setdefault(key, []).append(spec)
    return {specs[0].name.replace("/", "-"): specs for specs in hosts.values()}


@contextmanager
def _replacing(file: Path) -> Iterator[Path]:
    """Yield a draft that then replaces the file, so that readers never see half of it."""
    draft = file.with_name(f"{file.name}.draft")
    yield draft
    draft.replace(file)
