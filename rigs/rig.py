"""The rig: where every node stands and which paths are walked."""

from typing import Annotated

from pydantic import Field

from rigs.document import Format, StrictModel
from rigs.errors import XgaitError, suggest
from rigs.geometry.links import Link
from rigs.sections.acoustic import AcousticSetup
from rigs.sections.activities import Activity, activity_named
from rigs.sections.camera import CameraSetup
from rigs.sections.devices import OutsideDevice
from rigs.sections.fr3 import Fr3Setup
from rigs.sections.nodes import Name
from rigs.sections.quality import USUAL_LIMITS, QualitySetup
from rigs.sections.room import Furniture, Room, WalkPath
from rigs.sections.stances import Stances
from rigs.sections.tags import TagSetup
from rigs.sections.wifi import WifiSetup


class Rig(StrictModel):
    """One room's set-up."""

    format: Format
    name: str = Field(min_length=1, max_length=100)
    description: str | None = None
    wifi: WifiSetup | None = None
    acoustic: AcousticSetup | None = None
    fr3: Fr3Setup | None = None
    camera: CameraSetup | None = None
    tags: TagSetup | None = None
    devices: dict[Name, OutsideDevice] = {}
    room: Room | None = None
    paths: dict[Annotated[int, Field(ge=1)], WalkPath] = {}
    activities: dict[Name, Activity] = {}
    """A plan may name others too; their kind is then read from the name."""
    stances: Stances | None = None
    layouts: dict[str, tuple[Furniture, ...]] = {}
    """Furniture that takes the place of the room's in trials with that `layout` label."""
    quality: QualitySetup = USUAL_LIMITS

    def links(self) -> list[Link]:
        """Return every link: Wi-Fi, then acoustic, then FR3, each in the order of the file."""
        setups = {"wifi": self.wifi, "acoustic": self.acoustic}
        links = [
            Link(
                modality,
                name,
                setup.transmitter.position,
                node.position,
                setup.wavelength,
                setup.wave_speed,
            )
            for modality, setup in setups.items()
            if setup
            for name, node in setup.receivers.items()
        ]
        if self.fr3:
            links.append(self.fr3.link)
        return links

    def path(self, number: int) -> WalkPath:
        if number not in self.paths:
            known = suggest(str(number), map(str, self.paths)) if self.paths else "It has none."
            raise XgaitError(
                f"Rig '{self.name}' has no path {number}; add it under 'paths'. {known}"
            )
        return self.paths[number]

    def activity(self, name: str) -> Activity:
        """Return the rig's entry for an activity, or else the one that its name implies."""
        return self.activities.get(name) or activity_named(name)
