"""The readers that the documented API passes on from the packages below."""

from rigs import XgaitError
from sessions.csi import read_csi
from sessions.fr3 import read_fr3
from sessions.reading import open_session, open_study
from sessions.wav import read_wav

__all__ = ["XgaitError", "open_session", "open_study", "read_csi", "read_fr3", "read_wav"]
