"""Checks a take's downloaded movies: that the copies are intact, and that they suit the rig."""

import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from acquire.drivers.camera.body import CardFile
from rigs import XgaitError
from rigs.sections.camera import CameraSetup
from sessions.formats.video import ClipInfo, decode_clip, probe_clip
from sessions.records import Finding

RATE_TOLERANCE = 0.002
"""Lets 30 stand for 29.97. Frames are timed by their own stamps."""
LENGTH_TOLERANCE_S = 1.5
"""Allows for the unknown delays between the commands and the first and last frames."""
MIN_BRIGHTNESS = 0.1
"""Above the sensor noise behind a lens cap, and far below any lit room."""


def clip_finding(message: str, remedy: str) -> Finding:
    return Finding(check="clip", message=message, remedy=remedy)


def rescue_advice(movies: Sequence[CardFile]) -> str:
    """Return the remedy for movies that could not be copied and were left on the card."""
    names = ", ".join("/".join(movie.path.split("/")[-3:]) for movie in movies)
    return f"The card still holds {names}. Copy from it with a card reader before formatting it."


class ClipInspection:
    """Decodes every frame of a take's copies, a slice of time at each call of `advance`.

    :param copies: The take's movies in order, each with the place of its copy.
    :param filmed_s: How long the camera was told to record, if that is known.
    """

    def __init__(
        self, copies: Mapping[CardFile, Path], setup: CameraSetup, filmed_s: float | None
    ) -> None:
        self.findings: list[Finding] = []
        self.copies_are_intact = False
        """Whether the copies are whole and surely this take's, so that the originals may go."""
        self._copies = copies
        self._setup = setup
        self._filmed_s = filmed_s
        self._steps = self._inspect()

    def advance(self, deadline: float) -> bool:
        """Work until `time.monotonic` passes the deadline, and say whether the result is in."""
        return all(time.monotonic() <= deadline for _ in self._steps)

    def _inspect(self) -> Iterator[None]:
        if not self._copies:
            self._report("The camera wrote no movie.", "Check that its card is unlocked.")
            return
        rescue = rescue_advice(list(self._copies))
        if any(movie.size == 0 for movie in self._copies):
            self._report(
                "The camera lists the movie as empty, as some do with one of over 4 GB.",
                f"{rescue} A FAT32 card splits long movies into parts that can be fetched.",
            )
            return
        infos = []
        try:
            for copy in self._copies.values():
                yield from decode_clip(copy)
                infos.append(probe_clip(copy))
        except XgaitError:
            self._report("The movie's copy is cut short or cannot be decoded.", rescue)
            return
        self._check_format(infos[0])
        self.copies_are_intact = self._check_length(infos, rescue)
        if infos[0].brightness < MIN_BRIGHTNESS:
            self._report("The picture is black.", "Take the lens cap off.")

    def _check_format(self, info: ClipInfo) -> None:
        setup = self._setup
        width, height = setup.resolution
        wrong_rate = abs(info.frame_rate / setup.frame_rate - 1) > RATE_TOLERANCE
        if wrong_rate or (info.width, info.height) != setup.resolution:
            self._report(
                f"The movie is {info.width}x{info.height} at {info.frame_rate:.4g} frames/s, "
                f"but the rig says {width}x{height} at {setup.frame_rate:g}.",
                "Set the movie size and video system in the camera's menu, or correct the rig.",
            )

    def _check_length(self, infos: list[ClipInfo], rescue: str) -> bool:
        """Say whether the movies' total length shows them to be the whole take and no more."""
        filmed_s = self._filmed_s
        if filmed_s is None:
            return len(infos) == 1
        length_s = sum(info.duration_s for info in infos)
        if length_s < filmed_s - LENGTH_TOLERANCE_S:
            self._report(
                f"The movie lasts {length_s:.1f} s of the {filmed_s:.1f} s that were asked for.",
                f"{rescue} Then use a faster card with more room.",
            )
            return False
        if len(infos) > 1 and length_s > filmed_s + 2 * LENGTH_TOLERANCE_S:
            self._report(
                f"{len(infos)} movies appeared during this take. All were copied with it, and "
                "left on the card.",
                "Do not change the card or use the camera's own record button during a take.",
            )
            return False
        return True

    def _report(self, message: str, remedy: str) -> None:
        self.findings.append(clip_finding(message, remedy))
