"""The readers that the documented API passes on from the packages below."""

from rigs import XgaitError
from sessions.formats.card import Card
from sessions.formats.cards import read_csi
from sessions.formats.csi import CsiArray, Damage
from sessions.formats.sigmf import read_fr3
from sessions.formats.wav import RawLayout, read_wav
from sessions.session import open_session, open_study

__all__ = [
    "Card",
    "CsiArray",
    "Damage",
    "RawLayout",
    "XgaitError",
    "open_session",
    "open_study",
    "read_csi",
    "read_fr3",
    "read_wav",
]
