"""Spectrograms, amplitudes, packet times and tracks as one figure.

Everything is placed in inches, since fitting a layout costs more than drawing it.
"""

import io
import warnings
from pathlib import Path
from textwrap import wrap

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, MaxNLocator, NullLocator

from sessions.storage.own_files import write_own_file
from xgait_proc.figure_style import EMBEDDED_FONTS, PAGE_INCHES, PaperFigure, paper_style
from xgait_proc.modalities.view import Amplitude, SignalView
from xgait_proc.viewing.levels import amplitude_scale, decibels_of, top_of_scale
from xgait_proc.viewing.subject import Subject

DOTS_PER_INCH = 170
MAX_DOTS = 4000
"""Of more packet intervals than this, each stretch shows its shortest and its longest."""

_LEFT = 0.66
_RIGHT = 1.2
_TOP = 0.16
_HEADING = 0.24
_TIME_AXIS = 0.42
_NOTE = 0.14
_BETWEEN_COLUMNS = 1.0
_BAR_LEFT = PAGE_INCHES - 0.62
_BAR_WIDTH = 0.1
_TRACK_HEIGHT = 3.2
_FEW_DOTS = 300
_MAX_NOTES = 8
_NOTE_LETTERS = 125
_SPEED_LABEL = "Path shortening (m/s)"


class _Page:
    """A figure whose axes are placed from the top down."""

    def __init__(self, height: float) -> None:
        self.figure = PaperFigure(figsize=(PAGE_INCHES, height))
        self.height = height

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        bottom = self.height - top - height
        box = left / PAGE_INCHES, bottom / self.height, width / PAGE_INCHES, height / self.height
        return self.figure.add_axes(box)

    def text(self, top: float, text: str, **style: object) -> None:
        x, y = 0.1 / PAGE_INCHES, 1 - top / self.height
        self.figure.text(x, y, text, fontdict={"va": "center", **style})

    def colour_bar(self, image: ScalarMappable, top: float, height: float, label: str) -> None:
        axes = self.axes(_BAR_LEFT, top, _BAR_WIDTH, height)
        self.figure.colorbar(image, axes, label=label, ticks=MaxNLocator(5, steps=[1, 2, 5, 10]))


@paper_style()
def subject_figure(subject: Subject) -> Figure:
    """Draw one file in detail, or several links in a grid with the track below."""
    notes = [line for note in subject.notes for line in wrap(_printable(note), _NOTE_LETTERS)]
    if subject.ridges:
        notes.insert(0, "Thin lines are the Doppler shifts that the track implies.")
    if len(notes) > _MAX_NOTES:
        notes = [
            *notes[: _MAX_NOTES - 1],
            f"{len(notes) - _MAX_NOTES + 1} more lines are left out.",
        ]
    footer = _NOTE * len(notes) + 0.05
    page = _one_file(subject, footer) if subject.is_one_signal else _many_links(subject, footer)
    for index, note in enumerate(notes):
        page.text(page.height - footer + _NOTE * (index + 0.5), note, size=7, color="0.3")
    return page.figure


def save_figure(figure: Figure, out: Path) -> None:
    """Write a figure as its ending says, unless a file of the user's is in the way."""
    content = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context(EMBEDDED_FONTS):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        figure.savefig(content, format=out.suffix[1:].lower(), dpi=DOTS_PER_INCH)
    write_own_file(out, content.getvalue())


def _one_file(subject: Subject, footer: float) -> _Page:
    [view] = subject.views
    spectrum_height = 2.3 if view.spectrum else 0.0
    details_height = 1.3 + 0.8 + 0.2 if view.amplitude else 0.0
    top = _TOP + _HEADING
    page = _Page(top + spectrum_height + details_height + _TIME_AXIS + footer)
    page.text(_TOP - 0.03, _printable(view.name), size=10)
    page.text(_TOP + 0.13, view.facts)
    width = PAGE_INCHES - _LEFT - _RIGHT
    panels = []
    if view.spectrum:
        panels.append(page.axes(_LEFT, top, width, spectrum_height))
        image = _draw_spectrum(panels[-1], view, top_of_scale([decibels_of(view.spectrum)]), True)
        panels[-1].set_ylabel("Doppler shift (Hz)")
        page.colour_bar(image, top, spectrum_height, "dB over the background")
    top += spectrum_height + 0.1
    if view.amplitude and view.packet_times is not None:
        panels.append(page.axes(_LEFT, top, width, 1.3))
        image = _draw_amplitude(panels[-1], view.amplitude)
        page.colour_bar(image, top, 1.3, "Amplitude (dB)")
        panels.append(page.axes(_LEFT, top + 1.4, width, 0.8))
        _draw_intervals(panels[-1], view.packet_times)
    for axes in panels:
        _set_time_axis(axes, subject.seconds, is_labelled=axes is panels[-1])
    return page


def _many_links(subject: Subject, footer: float) -> _Page:
    views = [view for view in subject.views if view.spectrum]
    columns = 1 if len(views) <= 3 else 2
    rows = -(-len(views) // columns)
    height = 1.45 if columns == 1 else 1.2
    width = (PAGE_INCHES - _LEFT - _RIGHT - (columns - 1) * _BETWEEN_COLUMNS) / columns
    first_top = _TOP + 0.1 + _HEADING
    bottom = _TOP + 0.1 + rows * (height + _HEADING) + _TIME_AXIS
    page = _Page(bottom + footer + (_TRACK_HEIGHT + 0.8 if subject.track else 0))
    page.text(_TOP - 0.03, _printable(subject.title), size=10)
    top_db = top_of_scale(decibels_of(view.spectrum) for view in views if view.spectrum)
    for index, view in enumerate(views):
        column, row = divmod(index, rows)
        left = _LEFT + column * (width + _BETWEEN_COLUMNS)
        axes = page.axes(left, first_top + row * (height + _HEADING), width, height)
        image = _draw_spectrum(axes, view, top_db, column == columns - 1 and row == (rows - 1) // 2)
        title = _printable(view.name)
        axes.set_title(f"{title}: {view.facts}" if columns == 1 else title, loc="left", pad=3)
        if subject.track and view.name in subject.ridges:
            axes.plot(
                subject.track.times, subject.ridges[view.name], "c", linewidth=0.6, scaley=False
            )
        _set_time_axis(axes, subject.seconds, is_labelled=row == rows - 1 or view is views[-1])
        if column == 0:
            axes.set_ylabel("Doppler (Hz)")
        if index == 0:
            page.colour_bar(
                image, first_top, bottom - _TIME_AXIS - first_top, "dB over the background"
            )
    if subject.trial and subject.track:
        from xgait_proc.trial_figure import draw_walk  # one file needs no floor plan

        axes = page.axes(_LEFT, bottom + 0.3, PAGE_INCHES - _LEFT - _RIGHT, _TRACK_HEIGHT)
        draw_walk(axes, subject.trial, subject.track)
    return page


def _draw_spectrum(
    axes: Axes, view: SignalView, top_db: float, names_speed: bool
) -> ScalarMappable:
    spectrum = view.spectrum
    if not spectrum:
        raise ValueError(f"{view.name} has no spectrum")
    hertz = np.abs(spectrum.doppler_hz).max()
    image = axes.imshow(
        decibels_of(spectrum).T,
        cmap="inferno",
        vmin=0,
        vmax=top_db,
        origin="lower",
        aspect="auto",
        extent=(spectrum.times[0], spectrum.times[-1], -hertz, hertz),
        interpolation="bilinear",
        interpolation_stage="data",
    )
    speed = axes.twinx()
    speed.set_ylim(-hertz * spectrum.link.wavelength, hertz * spectrum.link.wavelength)
    label = _SPEED_LABEL if names_speed else "m/s"
    speed.set_ylabel(f"{label}, assumed" if view.is_speed_assumed else label, labelpad=2)
    for each in (axes, speed):
        each.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return image


def _draw_amplitude(axes: Axes, amplitude: Amplitude) -> ScalarMappable:
    low, high = amplitude_scale(amplitude.decibels)
    axes.set_ylabel("Subcarrier (MHz)")
    lowest, highest = amplitude.offsets_mhz
    return axes.imshow(
        amplitude.decibels.T,
        vmin=low,
        vmax=high,
        origin="lower",
        aspect="auto",
        extent=(*amplitude.seconds, lowest - 0.01, highest + 0.01),
        interpolation="nearest",
        interpolation_stage="data",
    )


def _draw_intervals(axes: Axes, times: np.ndarray) -> None:
    steps = np.maximum(np.diff(times) * 1000, 0.01)
    when = times[:-1]
    usual = np.median(steps)
    if len(steps) > MAX_DOTS:
        starts = np.linspace(0, len(steps), MAX_DOTS // 2, endpoint=False).astype(int)
        when = np.tile(when[starts], 2)
        steps = np.concatenate([each.reduceat(steps, starts) for each in (np.minimum, np.maximum)])
    size = 2 if len(steps) > _FEW_DOTS else 5
    axes.plot(when, steps, ".", markersize=size, markeredgewidth=0, rasterized=True)
    axes.set_ylabel("Interval (ms)")
    if steps.max() <= 10 * usual:
        axes.set_ylim(0, 1.15 * max(steps.max(), 1.5 * usual))
        return
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(numticks=4))
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.yaxis.set_minor_locator(NullLocator())


def _set_time_axis(axes: Axes, seconds: tuple[float, float], *, is_labelled: bool) -> None:
    axes.set_xlim(*seconds)
    if is_labelled:
        axes.set_xlabel("Time (s)")
    else:
        axes.set_xticks([])


def _printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in name)
