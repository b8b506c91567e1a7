"""Rotation tags. A phone stores what its sensor saw, with a note of which way is up.

A lens belongs to the sensor's frame, however the phone was held. Walkers are found upright.
"""

import io
import re

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from sessions.formats.calibration import Intrinsics

_TURNS_OF_EXIF = {3: 2, 4: 2, 5: 3, 6: 3, 7: 1, 8: 1}
"""A tag's mirroring is left out, since the room itself was not mirrored."""
_HEIF_ROTATION = re.compile(rb"\x00\x00\x00\x09irot(.)", re.DOTALL)
_HEIF_HEADER_BYTES = 1 << 16


def exif_turns(data: bytes) -> int:
    """Return the quarter turns, anticlockwise, that put a photo upright."""
    try:
        with Image.open(io.BytesIO(data)) as photo:
            return _TURNS_OF_EXIF.get(photo.getexif().get(ExifTags.Base.Orientation, 1), 0)
    except (UnidentifiedImageError, Image.DecompressionBombError):
        return 0


def heif_turns(data: bytes) -> int:
    """Return the quarter turns, anticlockwise, that the HEIF decoder applies without saying so."""
    box = _HEIF_ROTATION.search(data[:_HEIF_HEADER_BYTES])
    return box[1][0] % 4 if box else 0


def turned(image: np.ndarray, turns: int) -> np.ndarray:
    """Return an image turned anticlockwise by quarter turns."""
    return np.ascontiguousarray(np.rot90(image, turns))


def turned_size(size: tuple[int, int], turns: int) -> tuple[int, int]:
    return (size[1], size[0]) if turns % 2 else size


def turned_lens(lens: Intrinsics, turns: int) -> Intrinsics:
    """Return the lens of pictures that are turned anticlockwise by quarter turns."""
    for _ in range(turns % 4):
        (fx, _, cx), (_, fy, cy), last_row = lens.camera_matrix
        k1, k2, p1, p2, k3 = lens.distortion
        width, height = lens.resolution
        changes = {
            "resolution": (height, width),
            "camera_matrix": ((fy, 0.0, cy), (0.0, fx, width - 1 - cx), last_row),
            "distortion": (k1, k2, -p2, p1, k3),
        }
        lens = lens.model_copy(update=changes)
    return lens
