"""The `acoustic` section of a rig: a speaker and microphones."""

from pydantic import Field, ValidationInfo, field_validator

from rigs.document import StrictModel
from rigs.nodes import MAX_RECEIVERS, Name, Node, Point


class Speaker(Node):
    """The loudspeaker that plays the tone."""

    facing: Point | None = None
    """A point on the floor plan that it is aimed at. Default: the middle of the paths."""


class Microphone(Node):
    """One recording channel."""


class AcousticSetup(StrictModel):
    """One continuous tone and the microphones that hear its echoes."""

    sample_rate: int = Field(ge=8_000, le=384_000)
    """Samples per second."""
    tone: float = Field(ge=1_000)
    """Hertz."""
    speed_of_sound: float = Field(default=343.0, ge=300, le=380)
    """Metres per second: 343 at 20 degrees C, and 0.6 more for each degree."""
    transmitter: Speaker
    receivers: dict[Name, Microphone] = Field(min_length=1, max_length=MAX_RECEIVERS)

    @field_validator("tone")
    @classmethod
    def _check_nyquist(cls, tone: float, info: ValidationInfo) -> float:
        rate = info.data.get("sample_rate")
        if rate and tone >= rate / 2:
            raise ValueError(
                f"{tone:g} Hz is not below the Nyquist limit of {rate / 2:g} Hz; "
                "lower the tone or raise sample_rate"
            )
        return tone

    @property
    def wavelength(self) -> float:
        return self.speed_of_sound / self.tone
