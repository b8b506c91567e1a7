"""The `acoustic` section of a rig: a speaker and microphones."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from rigs.document import StrictModel
from rigs.geometry.links import SPEED_OF_SOUND, in_space
from rigs.sections.nodes import MAX_RECEIVERS, Name, Point, RigNode


class SoundNode(RigNode):
    """One channel of a sound card."""

    device: str | None = None
    """Words from the card's name, such as `UGREEN` or `USB WASAPI`. Default: the system's."""
    channel: int = Field(default=1, ge=1, le=MAX_RECEIVERS)
    """Which of the card's channels, counted from 1."""
    exclusive: bool = False
    """On Windows (WASAPI) and macOS, bypass the system's mixer, effects and resampling."""


class Speaker(SoundNode):
    """The loudspeaker that plays the tone and the cues."""

    facing: Point | None = None
    """A point on the floor plan that it is aimed at. Default: the middle of the paths."""
    level: float = Field(default=0.6, gt=0, le=1)
    """The tone's amplitude, as a share of full scale."""
    cues: Annotated[Literal["tones", "spoken"], BeforeValidator(lambda v: str(v).lower())] = "tones"
    """Whether the walker hears chirps alone, or "go" and "stop" as well."""
    cue_level: float = Field(default=0.35, gt=0, le=1)
    """The cues' amplitude, as a share of full scale."""

    @model_validator(mode="after")
    def _check_headroom(self) -> Self:
        if self.level + self.cue_level > 1:
            raise ValueError(
                f"level {self.level:g} and cue_level {self.cue_level:g} add up to more than 1, "
                "so cues would clip the tone; lower one of them"
            )
        return self


class Microphone(SoundNode):
    """One recording channel."""

    latency: float = Field(default=0.0, ge=0, le=1)
    """Seconds from the air to the computer, if you have measured them. Taken off every time."""


class AcousticSetup(StrictModel):
    """One continuous tone and the microphones that hear its echoes."""

    sample_rate: int = Field(ge=8_000, le=384_000)
    """Samples per second."""
    tone: float = Field(ge=1_000)
    """Hertz."""
    speed_of_sound: float = Field(default=SPEED_OF_SOUND, ge=300, le=380)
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
    def wave_speed(self) -> float:
        return self.speed_of_sound

    @property
    def wavelength(self) -> float:
        return self.speed_of_sound / self.tone

    def file_channel(self, receiver: str) -> int | None:
        """Return a microphone's channel in a file that has several, counted from 1.

        Once any microphone names its channel, the others are on channel 1 unless they name
        theirs. If none does, the answer is None, and the file has to show it.
        """
        is_stated = any("channel" in node.model_fields_set for node in self.receivers.values())
        return self.receivers[receiver].channel if is_stated else None

    def travel_s(self, position: Sequence[float]) -> float:
        """Return how long sound takes from the speaker straight to a position."""
        metres = math.dist(in_space(self.transmitter.position), in_space(position))
        return metres / self.speed_of_sound
