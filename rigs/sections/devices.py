"""The `devices` section of a rig: hardware whose driver comes from another package."""

from pydantic import JsonValue

from rigs.document import StrictModel


class OutsideDevice(StrictModel):
    """A device of a kind that an installed package registers under `xgait.devices`."""

    kind: str
    host: str | None = None
    """The machine that the device is attached to. Default: the one that coordinates."""
    required: bool = True
    """Whether a trial fails without this device."""
    options: dict[str, JsonValue] = {}
    """Checked by the driver's own schema when recording starts."""
