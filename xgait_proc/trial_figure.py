"""One trial in detail: each link's spectrogram with its ridge, and the track."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from rigs import XgaitError
from rigs.geometry.floor_plan import draw_floor_plan
from sessions.formats.truth import read_truth
from sessions.session import Trial
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.figure_style import PAGE_INCHES, PaperFigure, paper_style
from xgait_proc.tracking.track import Track
from xgait_proc.viewing.levels import decibels_of, top_of_scale

TRACK_COLOUR = "#7b3294"
MAX_PANELS = 12
MAX_COLUMNS = 1500


@paper_style()
def trial_figure(trial: Trial, spectra: list[LinkSpectrum], track: Track | None) -> Figure:
    """Draw a figure as wide as a page. Its spectrograms share one colour scale."""
    spectra = spectra[:MAX_PANELS]
    rows = max(min(len(spectra), 3), 1)
    columns = max(-(-len(spectra) // rows), 1)
    figure = PaperFigure(figsize=(PAGE_INCHES, 3.1))
    # A fixed layout: fitting one costs more than drawing everything.
    grid = figure.add_gridspec(
        rows, columns, left=0.06, right=0.565, bottom=0.12, top=0.9, hspace=0.1, wspace=0.05
    )
    levels = [decibels_of(_thinned(spectrum)) for spectrum in spectra]
    scale = Normalize(0, top_of_scale(levels))
    span = [f(f(s.times) for s in spectra) for f in (min, max)] if spectra else []
    for index, (spectrum, level) in enumerate(zip(spectra, levels, strict=True)):
        column, row = divmod(index, rows)
        axes = figure.add_subplot(grid[row, column])
        _draw_spectrum(axes, spectrum, level, scale)
        if track:
            axes.plot(track.times, track.link_rates[:, index], color="white", linewidth=0.6)
        axes.set_xlim(*span)
        if row == rows - 1 or index == len(spectra) - 1:
            axes.set_xlabel("time (s)")
        else:
            axes.set_xticks([])
        if column:
            axes.set_yticks([])
    if spectra:
        figure.supylabel("path length change rate (m/s)", x=0.003, y=0.51)
        bar = figure.add_axes((0.575, 0.12, 0.012, 0.78))
        colours = figure.colorbar(ScalarMappable(scale), bar)
        colours.set_label("dB over the link's background", labelpad=1)
    draw_walk(figure.add_axes((0.705, 0.12, 0.285, 0.78)), trial, track)
    figure.suptitle(str(trial.id), x=0.06, ha="left")
    return figure


def _thinned(spectrum: LinkSpectrum) -> LinkSpectrum:
    step = len(spectrum.times) // MAX_COLUMNS + 1
    return replace(spectrum, times=spectrum.times[::step], power=spectrum.power[::step])


def _draw_spectrum(axes: Axes, spectrum: LinkSpectrum, level: np.ndarray, norm: Normalize) -> None:
    """Draw decibels over time and PLCR. Their bins descend in PLCR, so the first is at the top."""
    extent = (spectrum.times[0], spectrum.times[-1], spectrum.rates[0], spectrum.rates[-1])
    axes.imshow(
        level.T, origin="upper", aspect="auto", extent=extent, norm=norm,
        interpolation="bilinear", interpolation_stage="data",
    )  # fmt: skip
    axes.set(ylim=(-4.5, 4.5), yticks=[-3, 0, 3], facecolor="#333333")
    name = spectrum.link.name
    axes.text(0.015, 0.96, name, color="white", size=7, va="top", transform=axes.transAxes)


def draw_walk(axes: Axes, trial: Trial, track: Track | None) -> None:
    draw_floor_plan(axes, trial.rig, paths=[trial.id.path or 0])
    lines = []
    with suppress(XgaitError):
        if truth := read_truth(trial):
            lines += axes.plot(*truth.positions.T, color="black", linewidth=1.2, label="truth")
    if track:
        lines += axes.plot(*track.positions.T, color=TRACK_COLOUR, linewidth=1.8, label="track")
        lines += axes.plot(*track.positions[0], "o", color=TRACK_COLOUR, label="start")
    axes.margins(0.12)
    if lines:
        axes.legend(
            handles=lines,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=3,
            frameon=False,
            columnspacing=1,
        )
