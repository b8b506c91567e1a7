"""The camera's battery and card, as a device status."""

from acquire.device import DeviceError, Status
from acquire.drivers.camera.body import CameraBody
from rigs.sections.camera import CameraSetup

BYTES_PER_SECOND = 3.8e6
"""Canon's figure for Full HD at standard compression. ALL-I takes three times as much."""
FULL_CARD_MINUTES = 1
LOW_CARD_MINUTES = 15
LOW_BATTERY_PERCENT = 25
LAST_BATTERY_PERCENT = 10.0
"""Canon bodies report quarters and then the word "Low", which is shown as this."""
EXPOSURE_SETTINGS = {"aperture", "iso", "shutterspeed"}
METERED_MODES = ("P", "TV", "AV", "Auto", "Green", "Bulb")
"""libgphoto2's names for the positions of the dial in which the body exposes movies by itself."""


def read_gauges(body: CameraBody) -> Status:
    minutes = body.free_bytes() / BYTES_PER_SECOND / 60
    readings = {"card_minutes": minutes}
    level = (body.get("batterylevel") or "").removesuffix("%")
    if level.isdecimal():
        readings["battery"] = float(level)
    elif level == "Low":
        readings["battery"] = LAST_BATTERY_PERCENT
    if minutes < FULL_CARD_MINUTES:
        remedy = "Put in a card with room. Keep the old one until its clips are fetched."
        return Status(problem="The card is full or missing.", remedy=remedy, readings=readings)
    warnings = []
    if readings.get("battery", 100) <= LOW_BATTERY_PERCENT:
        warnings.append("The battery is low.")
    if minutes < LOW_CARD_MINUTES:
        warnings.append(f"The card has room for {minutes:.0f} more minutes.")
    return Status(warning=" ".join(warnings) or None, readings=readings)


def check_switches(body: CameraBody, setup: CameraSetup) -> None:
    """Refuse a body whose switch or dial, which USB cannot turn, would defeat the rig."""
    # Outside movie mode a body answers the start of a movie only with "busy".
    if body.get("eosmovieswitch") == "0":
        raise DeviceError("The camera is in photo mode.", "Turn its switch to movie mode.")
    exposure = sorted(EXPOSURE_SETTINGS.intersection(setup.settings))
    dial = body.get("autoexposuremode")
    if exposure and dial in METERED_MODES:
        raise DeviceError(
            f"The camera's mode dial is at {dial}, where movies ignore {' and '.join(exposure)}.",
            "Turn the dial to M.",
        )
