"""One trial in detail: each link's spectrogram with its ridge, and the track."""

from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rigs import XgaitError
from rigs.geometry.floor_plan import draw_floor_plan
from sessions.formats.truth import read_truth
from sessions.session import Trial
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.tracking.track import Track

TRACK_COLOUR = "#7b3294"
RANGE_DB = 40
MAX_PANELS = 12
MAX_COLUMNS = 1500


def trial_figure(trial: Trial, spectra: list[LinkSpectrum], track: Track | None) -> Figure:
    spectra = spectra[:MAX_PANELS]
    rows = max(min(len(spectra), 3), 1)
    columns = max(-(-len(spectra) // rows), 1)
    figure = Figure(figsize=(10.5, 4.6))
    # A fixed layout: fitting one costs more than drawing everything.
    grid = figure.add_gridspec(
        rows, columns, left=0.055, right=0.62, bottom=0.1, top=0.92, hspace=0.1, wspace=0.05
    )
    span = [f(f(s.times) for s in spectra) for f in (min, max)] if spectra else []
    for index, spectrum in enumerate(spectra):
        row, column = index % rows, index // rows
        axes = figure.add_subplot(grid[row, column])
        draw_spectrum(axes, spectrum)
        if track:
            axes.plot(track.times, track.link_rates[:, index], color="white", linewidth=0.8)
        axes.set_xlim(*span)
        if row == rows - 1 or index == len(spectra) - 1:
            axes.set_xlabel("time (s)")
        else:
            axes.set_xticks([])
        if column:
            axes.set_yticks([])
        elif row == rows // 2:
            axes.set_ylabel("path length change rate (m/s)")
    draw_walk(figure.add_axes((0.68, 0.1, 0.31, 0.82)), trial, track)
    figure.suptitle(str(trial.id), x=0.055, ha="left", parse_math=False)
    return figure


def draw_spectrum(axes: Axes, spectrum: LinkSpectrum) -> None:
    """Power in decibels over time and PLCR."""
    shown = spectrum.power[:: len(spectrum.times) // MAX_COLUMNS + 1]
    level = 10 * np.log10(np.maximum(shown.T, 1e-37))
    top = np.percentile(level, 99.8)
    extent = (spectrum.times[0], spectrum.times[-1], spectrum.rates[0], spectrum.rates[-1])
    axes.imshow(
        level, origin="lower", aspect="auto", extent=extent, vmin=top - RANGE_DB, vmax=top,
        interpolation="bilinear", interpolation_stage="data",
    )  # fmt: skip
    axes.set(ylim=(-4.5, 4.5), yticks=[-3, 0, 3], facecolor="#333333")
    axes.text(0.015, 0.96, spectrum.link.name, color="white", va="top", transform=axes.transAxes)


def draw_walk(axes: Axes, trial: Trial, track: Track | None) -> None:
    draw_floor_plan(axes, trial.rig, paths=[trial.id.path or 0])
    lines = []
    with suppress(XgaitError):
        if truth := read_truth(trial):
            lines += axes.plot(*truth.positions.T, color="black", linewidth=1.2, label="truth")
    if track:
        lines += axes.plot(*track.positions.T, color=TRACK_COLOUR, linewidth=1.8, label="track")
        lines += axes.plot(*track.positions[0], "o", color=TRACK_COLOUR, label="start")
    if lines:
        axes.legend(
            handles=lines, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False
        )
