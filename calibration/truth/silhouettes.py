"""Finds people as what differs from the empty room, leaving out shadows."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from calibration.pictures import GAMMA

# These thresholds are chosen. docs/reference/benchmarks.md gives the accuracy that results.
CHANGE_LEVELS = 14
"""The least difference from the background, in any colour, that is not noise."""
SHADOW_RATIOS = (0.6, 1.1)
"""A shadow scales a surface's three values by one factor within these, and a person does not."""
SHADOW_TINT_LEVELS = 7
MIN_HEIGHT_SHARE = 0.05
"""A person is at least this share of the picture's height."""
MIN_FILL = 0.15
"""A person fills at least this share of their box."""
PIECES_PER_PICTURE = 20_000
"""A changed area is noise if this many of it would fit into the picture."""
MAX_PIECES = 60
MAX_GAP = 0.1
"""The largest gap between two pieces of one body, as a share of their height together."""
MIN_OVERLAP = 0.3
"""Two pieces of one body share this much of the narrower one's columns."""
MAX_OVERHANG = 0.15
"""Together they are wider than the wider one by at most this share of their height."""

_JOIN = np.ones((7, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class DetectedPerson:
    """Someone in one frame, in pixels."""

    box: tuple[int, int, int, int]
    """The left, top, right and bottom edges."""
    soles: np.ndarray
    """Points (point, xy) along the lower outline, or the ankles."""
    spine: np.ndarray
    """Points (point, xy) down the middle of the body."""
    widths: np.ndarray
    """The body's width at each point of the spine."""
    ankles: bool = False
    """Whether `soles` holds the ankles."""

    @property
    def lowest(self) -> np.ndarray:
        return self.soles[self.soles[:, 1].argmax()]


def changes(frame: np.ndarray, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two masks of 0 and 255: all that has changed, and that less the shadows."""
    # Cameras adjust their exposure as the walker passes.
    gains = np.median((frame[::16, ::16] + 1.0) / (background[::16, ::16] + 1.0), axis=(0, 1))
    background = cv2.transform(background, np.diag(gains))
    same = cv2.inRange(
        cv2.absdiff(frame, background), np.zeros(3), np.full(3, CHANGE_LEVELS, float)
    )
    changed = cv2.bitwise_not(same)
    where = np.flatnonzero(changed > 0)
    now, before = (
        each.reshape(-1, 3).take(where, 0).T.astype(np.float32, order="C")
        for each in (frame, background)
    )
    ratio = (now * before).sum(0) / ((before * before).sum(0) + 1)
    untinted = np.abs(now - ratio * before).max(0) < SHADOW_TINT_LEVELS
    solid = changed.copy()
    solid.flat[where[untinted & (ratio > SHADOW_RATIOS[0]) & (ratio < SHADOW_RATIOS[1])]] = 0
    # The median removes specks and thin lines: noise, cables and the fringes of edges.
    return changed, cv2.medianBlur(solid, 5 if frame.shape[1] > 640 else 3)


def find_people(frame: np.ndarray, background: np.ndarray) -> list[DetectedPerson]:
    """Return the figures that differ from the background and have a person's proportions."""
    solid = changes(frame, background)[1]
    joined = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, _JOIN)
    outlines = cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    pieces = [each for each in outlines if cv2.contourArea(each) > solid.size / PIECES_PER_PICTURE]
    people = []
    for body in _group_pieces(sorted(pieces, key=cv2.contourArea)[-MAX_PIECES:]):
        left, top, width, height = cv2.boundingRect(np.concatenate(body))
        filled = sum(map(cv2.contourArea, body)) / (width * height)
        if height >= MIN_HEIGHT_SHARE * len(frame) and filled > MIN_FILL:
            mask = np.zeros((height, width), np.uint8)
            cv2.drawContours(mask, body, -1, (1,), cv2.FILLED, offset=(-left, -top))
            people.append(_measure(frame, mask, left, top))
    return people


def _group_pieces(pieces: list[np.ndarray]) -> list[list[np.ndarray]]:
    """Group outlines that lie one above the other, as clothes that match the wall cut a body up."""
    if len(pieces) < 2:
        return [[piece] for piece in pieces]
    left, top, width, height = np.array([cv2.boundingRect(piece) for piece in pieces]).T
    # Each of these is (piece, piece). The first two are the size of the box round both.
    across = np.maximum.outer(left + width, left + width) - np.minimum.outer(left, left)
    tall = np.maximum.outer(top + height, top + height) - np.minimum.outer(top, top)
    gap = tall - np.add.outer(height, height)
    shared = np.add.outer(width, width) - across
    widest = np.maximum.outer(width, width)
    narrowest = np.minimum.outer(width, width)
    near = (gap < MAX_GAP * tall) & (shared > 0) & (across < np.maximum(tall, widest + 1))
    joined = near & (shared > MIN_OVERLAP * narrowest) & (across < widest + MAX_OVERHANG * tall)
    # A leg in mid-stride lies beside the trunk as much as under it, but nearly touches it.
    for i, j in np.argwhere(np.triu(near & ~joined)):
        joined[i, j] = cdist(pieces[i][:, 0], pieces[j][:, 0]).min() < MAX_GAP * tall[i, j] / 2
    count, labels = connected_components(joined, directed=False)
    return [[pieces[i] for i in np.flatnonzero(labels == label)] for label in range(count)]


def _measure(frame: np.ndarray, mask: np.ndarray, left: int, top: int) -> DetectedPerson:
    """Find the soles and the spine of a figure whose mask has its corner at (left, top)."""
    height, width = mask.shape
    columns = np.flatnonzero(mask[-(height // 4 + 1) :].any(0))
    rows = height - 1 - mask[::-1, columns].argmax(0)
    soles = np.column_stack([columns + left, _lower_edges(frame, rows + top, columns + left)])
    levels = np.flatnonzero(mask.any(1))[:: height // 60 + 1]
    widths = mask[levels].sum(1)
    middles = mask[levels] @ np.arange(width) / widths
    spine = np.column_stack([middles + left, levels + top])
    return DetectedPerson((left, top, left + width, top + height), soles, spine, widths)


def _lower_edges(frame: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the row at which each column turns from shoe to floor, to a fraction of a pixel.

    From 1 m high, one pixel of the working picture is 7 cm of floor at 7 m.
    """
    steps = np.arange(-2, 4)
    light = frame[(rows[:, None] + steps).clip(0, len(frame) - 1), columns[:, None]] ** GAMMA
    shoe = light[:, :1]
    floor = light[:, -1:]
    cover = ((light - floor) * (shoe - floor)).sum(2) / (((shoe - floor) ** 2).sum(2) + 1)
    return (rows + steps[0] - 0.5 + cover.clip(0, 1).sum(1)).clip(rows - 1, rows + 1.5)
