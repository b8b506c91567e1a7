"""One recording by the camera, which splits a long one into several files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from calibration.pictures import clip_shape, read_frames, sample_frames
from rigs import XgaitError


@dataclass(frozen=True)
class Movie:
    """Clips that follow each other without a gap, read as one."""

    parts: tuple[Path, ...]

    @classmethod
    def starting_with(cls, first: Path) -> Self:
        """Return the movie of `NAME.mp4` and any `NAME-part2.mp4`, and so on, beside it."""
        name = re.compile(
            rf"{re.escape(first.stem)}-part([2-9]|[1-9][0-9]+){re.escape(first.suffix)}",
            re.IGNORECASE,
        )
        by_number = {1: first}
        for file in first.parent.iterdir():
            if match := name.fullmatch(file.name):
                by_number[int(match[1])] = file
        numbers = range(1, len(by_number) + 1)
        for number in numbers:
            if number not in by_number:
                raise XgaitError(
                    f"{first}: part {number} of this movie is missing, though part "
                    f"{max(by_number)} is there. Restore it from a copy."
                )
        return cls(tuple(by_number[number] for number in numbers))

    @property
    def size(self) -> tuple[int, int]:
        """The frames' (width, height) in pixels."""
        return self._shapes[0][0]

    @property
    def frame_count(self) -> int:
        return sum(count for _, count in self._shapes)

    def frames(self) -> Iterator[tuple[float, np.ndarray]]:
        """Yield each frame's time in seconds and the frame at the working width.

        Each part's own times start again, so they are shifted to follow the part before.
        """
        times: list[float] = []
        for part in self.parts:
            shift = 0.0
            for index, (time, frame) in enumerate(read_frames(part)):
                if index == 0 and times:
                    shift = times[-1] + float(np.median(np.diff(times))) - time
                times.append(time + shift)
                yield time + shift, frame

    def sample_frames(self, count: int) -> list[np.ndarray]:
        """Return about `count` frames spread over the movie, with some from every part."""
        samples = []
        for part, (_, frames) in zip(self.parts, self._shapes, strict=True):
            share = round(count * frames / self.frame_count)
            samples += sample_frames(part, max(share, 2))
        return samples

    @cached_property
    def _shapes(self) -> list[tuple[tuple[int, int], int]]:
        """Each part's size and number of frames."""
        shapes = [clip_shape(part) for part in self.parts]
        for part, (size, frames) in zip(self.parts, shapes, strict=True):
            if frames == 0 or (frames == 1 and part != self.parts[-1]):
                raise XgaitError(
                    f"{part}: the clip has too few frames. Copy it from the camera again."
                )
            if size != shapes[0][0]:
                raise XgaitError(
                    f"{part} has another resolution than {self.parts[0].name}, so it is no part of "
                    "that movie. Rename it."
                )
        return shapes
