"""What an audio driver is told about its place in the rig."""

from pydantic import Field

from rigs import StrictModel
from rigs.sections.acoustic import Microphone, Speaker
from rigs.sections.nodes import MAX_RECEIVERS


class AcousticOptions(StrictModel):
    """One speaker or one microphone."""

    sample_rate: int = Field(ge=8_000, le=384_000)
    tone: float = Field(gt=0)
    speaker: Speaker | None = None
    microphone: Microphone | None = None
    card_channels: int = Field(default=1, ge=1, le=MAX_RECEIVERS)
    """The highest channel that the rig uses on this card, which is opened once for all of them."""
