"""Every modality, in the order in which their links are listed."""

from xgait_proc.links import modality_name
from xgait_proc.modalities.acoustic.modality import Acoustic
from xgait_proc.modalities.base import Modality
from xgait_proc.modalities.fr3.modality import Fr3
from xgait_proc.modalities.wifi.modality import Wifi

MODALITIES: dict[str, Modality] = {
    modality.name: modality for modality in (Wifi(), Acoustic(), Fr3())
}


def find_modality(link: str) -> Modality:
    """Return the modality of a link such as `wifi/r1`, or the one with this name."""
    return MODALITIES[modality_name(link)]
