"""The `camera` section of a rig: the DSLR that films the ground truth."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from rigs.sections.nodes import Position, RigNode

Pixels = Annotated[int, Field(ge=16, le=16_384)]

Setting = Annotated[
    Literal[
        "aperture",
        "autopoweroff",
        "colortemperature",
        "continuousaf",
        "exposurecompensation",
        "focusmode",
        "iso",
        "movieservoaf",
        "picturestyle",
        "shutterspeed",
        "whitebalance",
    ],
    BeforeValidator(lambda name: str(name).lower()),
]
"""Only picture settings are allowed, as some of gphoto2's others send raw commands."""


class CameraSetup(RigNode):
    """A Canon EOS body in movie mode, driven through gphoto2."""

    facing: Position | None = None
    """The point that it is aimed at. Default: the middle of the paths."""
    field_of_view: float = Field(default=64.0, gt=1, lt=170)
    """Horizontal degrees: 64 for an 18 mm lens on APS-C. Calibration measures the true value."""
    resolution: tuple[Pixels, Pixels] = (1920, 1080)
    """[width, height] as set on the body. USB cannot set it, so clips are checked against it."""
    frame_rate: float = Field(default=29.97, gt=0, le=240)
    """Frames per second as set on the body. Canon's "30p" is 29.97."""
    model: str | None = None
    """Part of the camera's name, such as `80D`. Needed only if several are attached."""
    settings: dict[Setting, Annotated[str, BeforeValidator(str)]] = {}
    """gphoto2 settings to apply and read back, such as `iso: 800`."""
