"""Spectrograms, amplitudes, packet times and tracks as lines for the terminal."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np
from rich.console import Console
from rich.segment import Segment, SegmentLines
from rich.style import Style

from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.viewing.levels import amplitude_scale, decibels_of, top_of_scale
from xgait_proc.viewing.shading import HEAT, shaded_lines

if TYPE_CHECKING:
    from xgait_proc.modalities.view import Amplitude
    from xgait_proc.viewing.subject import Subject

Line = list[Segment]

MARGIN = 7
"""Columns on each side of a picture, for its scales."""
MAX_WIDTH = 160
MIN_WIDTH = 40
ONE_LINK_LINES = 13
MANY_LINKS_LINES = 7
AMPLITUDE_LINES = 5
TIMING_LINES = 3
TRACK_LINES = 13

_BOLD = Style(bold=True)


@dataclass(frozen=True)
class Canvas:
    """The width and the span of time that pictures above each other share."""

    width: int
    """Columns, with both margins."""
    seconds: tuple[float, float]
    colour: bool = True

    @classmethod
    def on(cls, console: Console, seconds: tuple[float, float]) -> Self:
        """Return a canvas as wide as a console, in colour if that has it."""
        colour = bool(console.color_system) and not console.no_color and "utf" in console.encoding
        return cls(min(max(console.width, MIN_WIDTH), MAX_WIDTH), seconds, colour)

    @property
    def columns(self) -> int:
        return self.width - 2 * MARGIN

    def spectrum(self, spectrum: LinkSpectrum, height: int, top_db: float) -> list[Line]:
        """Draw a spectrogram with hertz on its left and metres a second on its right.

        :param top_db: the level over the background that gets the brightest colour.
        """
        level = decibels_of(spectrum)[:, ::-1] / top_db
        picture = self._on_timeline(level, spectrum.times[0], spectrum.times[-1])
        lines = shaded_lines(picture, self.columns, height, colour=self.colour)
        hertz = np.abs(spectrum.doppler_hz).max() * (1 - (2 * np.arange(height) + 1) / height)
        marked = {0, height // 2, height - 1}
        if height >= ONE_LINK_LINES:
            marked |= {height // 4, height - 1 - height // 4}
        left = {row: f"{hertz[row]:z.0f}" for row in marked}
        right = {row: f"{hertz[row] * spectrum.link.wavelength:z.1f}" for row in marked}
        return _framed(lines, left, right)

    def amplitude(self, amplitude: "Amplitude", low_db: float, high_db: float) -> list[Line]:
        level = np.nan_to_num((amplitude.decibels[:, ::-1] - low_db) / (high_db - low_db))
        picture = self._on_timeline(level, *amplitude.seconds)
        lines = shaded_lines(picture, self.columns, AMPLITUDE_LINES, colour=self.colour)
        low, high = amplitude.offsets_mhz
        return _framed(lines, {0: f"{high:.0f}", AMPLITUDE_LINES - 1: f"{low:.0f}"}, {})

    def packet_intervals(self, times: np.ndarray) -> list[Line]:
        """Draw the longest wait for a packet in each column as a bar."""
        steps = np.diff(times) * 1000
        edges = np.linspace(*self.seconds, self.columns + 1)
        spans = np.searchsorted(times, edges, "right").clip(1, len(steps)) - 1
        longest = np.maximum(np.maximum.reduceat(steps, spans[:-1]), steps[spans[1:]])
        top = max(longest.max(), 2 * np.median(steps), 1e-3)
        letters = " ▁▂▃▄▅▆▇█" if self.colour else " ___---##"
        lines = []
        for row in reversed(range(TIMING_LINES)):
            eighths = np.ceil((longest / top * TIMING_LINES - row) * 8).clip(0, 8).astype(int)
            lines.append([Segment("".join(letters[each] for each in eighths))])
        return _framed(
            lines, {0: f"{top:.4g}"[: MARGIN - 2].rstrip("."), TIMING_LINES - 1: "0"}, {}
        )

    def time_axis(self) -> Line:
        first, last = self.seconds
        least = (last - first) * 9 / self.columns
        power = 10.0 ** np.floor(np.log10(least))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
        text = ""
        for tick in np.arange(np.ceil(first / step), last / step) * step:
            column = round((tick - first) / (last - first) * self.columns)
            text = f"{text:{column}}|{tick:zg}"
        return [Segment(f"{'s ':>{MARGIN}}{text}")]

    def colour_bar(self, low_db: float, high_db: float, meaning: str) -> Line:
        ramp = (np.arange(len(HEAT))[:, None] + 0.5) / len(HEAT)
        [bar] = shaded_lines(ramp, 2 * len(HEAT), 1, colour=self.colour)
        left = Segment(f"{low_db:>{MARGIN - 1}.0f} ")
        return [left, *bar, Segment(f" {high_db:.0f} {meaning}")]

    def _on_timeline(self, level: np.ndarray, first_s: float, last_s: float) -> np.ndarray:
        """Pad a picture's columns so that it covers the canvas's span."""
        per_second = len(level) / max(last_s - first_s, 1e-9)
        spare = np.array([first_s - self.seconds[0], self.seconds[1] - last_s]) * per_second
        before, after = spare.round().clip(0).astype(int)
        return np.pad(level.clip(0, 1), ((before, after), (0, 0)))


def track_lines(positions: np.ndarray, width: int, height: int = TRACK_LINES) -> list[Line]:
    """Draw a track from above, to scale, from S to E."""
    low = positions.min(0)
    extent = np.maximum(np.ptp(positions, axis=0), 0.5)
    rows_per_m = min((height - 1) / extent[1], (width - 2 * MARGIN - 1) / 2 / extent[0])
    cells = ((positions - low) * rows_per_m * (2, 1)).round().astype(int)
    grid = np.full(cells.max(0)[::-1] + 1, " ")
    for (column, row), mark in [
        *((cell, "*") for cell in cells),
        (cells[-1], "E"),
        (cells[0], "S"),
    ]:
        grid[row, column] = mark
    high = positions.max(0)
    lines = [[Segment("".join(row))] for row in grid[::-1]]
    scale = {len(lines) - 1: f"{low[1]:.1f}", 0: f"{high[1]:.1f}"}
    across = f"{low[0]:<{max(grid.shape[1] - 3, 5)}.1f}{high[0]:.1f} m"
    return [*_framed(lines, scale, {}), [Segment(" " * MARGIN + across)]]


def print_subject(subject: "Subject", console: Console | None = None) -> None:
    """Draw in colour on a terminal that has it, and with letters anywhere else."""
    console = console or Console()
    canvas = Canvas.on(console, subject.seconds)
    console.print(SegmentLines(_subject_lines(subject, canvas), new_lines=True), crop=False)


def _subject_lines(subject: "Subject", canvas: Canvas) -> Iterator[Line]:
    views = subject.views
    spectra = [view.spectrum for view in views if view.spectrum]
    top_db = top_of_scale(map(decibels_of, spectra))
    if subject.trial:
        yield [Segment(subject.title, _BOLD)]
    for view in views:
        if view.spectrum or len(views) == 1:
            name = "".join(letter if letter.isprintable() else "?" for letter in view.name)
            yield [Segment(name, _BOLD), Segment(f"  {view.facts}")]
        if view.spectrum:
            yield heading("Hz", "Doppler shift; up is a path that shortens", canvas, "m/s")
            height = ONE_LINK_LINES if len(views) == 1 else MANY_LINKS_LINES
            yield from canvas.spectrum(view.spectrum, height, top_db)
    if spectra:
        yield canvas.time_axis()
        yield canvas.colour_bar(0, top_db, "dB over the background")
    if subject.is_one_signal and (amplitude := views[0].amplitude):
        scale = amplitude_scale(amplitude.decibels)
        yield heading("MHz", "Amplitude on the strongest antenna", canvas)
        yield from canvas.amplitude(amplitude, *scale)
        yield canvas.colour_bar(*scale, "dB from the median")
    if subject.is_one_signal and views[0].packet_times is not None:
        yield heading("ms", "Longest time between packets", canvas)
        yield from canvas.packet_intervals(views[0].packet_times)
        yield canvas.time_axis()
    if subject.track:
        yield heading("m", f"Track from S to E, {subject.track.length:.2f} m long", canvas)
        yield from track_lines(subject.track.positions, canvas.width)


def heading(unit: str, text: str, canvas: Canvas, right_unit: str = "") -> Line:
    line = f"{unit:>{MARGIN - 2}}  {text:{canvas.columns}.{canvas.columns}}  {right_unit}"
    return [Segment(line.rstrip())]


def _framed(lines: list[Line], left: dict[int, str], right: dict[int, str]) -> list[Line]:
    return [
        [
            Segment(f"{left.get(row, ''):>{MARGIN - 2}} |"),
            *line,
            Segment(f"| {right.get(row, '')}".rstrip()),
        ]
        for row, line in enumerate(lines)
    ]
