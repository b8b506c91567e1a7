"""The simulated card for each value of a rig's `wifi.card`."""

from rigs import Rig
from sim.hardware.esp32 import Esp32
from sim.hardware.intel5300 import Intel5300
from sim.hardware.intel_ax import IntelAx
from sim.hardware.wifi_card import WifiCard

_CARDS: dict[str, type[WifiCard]] = {
    "intel5300": Intel5300,
    "ax200": IntelAx,
    "ax210": IntelAx,
    "esp32": Esp32,
}


def card_type(rig: Rig) -> type[WifiCard]:
    return _CARDS[rig.wifi.recording_card if rig.wifi else "intel5300"]
