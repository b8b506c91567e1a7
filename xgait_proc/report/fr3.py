"""The radio's chart: amplitude and Doppler in each band."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from rigs.geometry.links import SPEED_OF_LIGHT
from sessions.formats.sigmf import read_fr3
from sessions.session import Trial
from xgait_proc.dsp.link_spectrum import UnusableLinkError
from xgait_proc.figure_style import PAGE_INCHES, PaperFigure
from xgait_proc.modalities.fr3.spectrum import band_means, radio_spectrum
from xgait_proc.report.page import Chart, Table

MAX_COLUMNS = 1000
RANGE_DB = 40


def radio_chart(trial: Trial, name: str) -> Chart:
    capture = read_fr3(trial.files["fr3"])
    link = next(link for link in trial.links() if link.modality == "fr3")
    stream = trial.record and trial.record.streams.get(link.name)
    start = stream.timing.start_s if stream and stream.timing else 0.0
    figure = PaperFigure(
        figsize=(PAGE_INCHES, 0.5 + 1.5 * len(capture.bands_hz)), layout="constrained"
    )
    panels = figure.subplots(len(capture.bands_hz), 2, sharex=True, squeeze=False)
    rows = []
    for band, (hertz, (left, right)) in enumerate(zip(capture.bands_hz, panels, strict=True)):
        frames, means = band_means(capture, band)
        levels = np.full((len(capture.present), capture.sounding.streams), np.nan)
        levels[frames] = 10 * np.log10(np.mean(abs(means) ** 2, axis=-1) + 1e-12)
        step = len(levels) // MAX_COLUMNS + 1
        times = start + capture.start_s(band) + np.arange(len(levels)) / capture.frame_rate
        left.plot(times[::step], levels[::step], linewidth=0.9)
        lost = capture.expected[:, band].sum() - len(frames)
        left.set(title=f"{hertz / 1e9:g} GHz: amplitude, {lost} frames lost", ylabel="dBFS")
        left.margins(x=0)
        rows += [[hertz, *row] for row in np.column_stack([times, levels])[::step].tolist()]

        right.set(title=f"{hertz / 1e9:g} GHz: Doppler", ylabel="Hz")
        with suppress(UnusableLinkError):
            at_band = replace(link, wavelength=SPEED_OF_LIGHT / hertz)
            spectrum = radio_spectrum(capture, at_band, band=band).shifted(start)
            power = spectrum.power[:: len(spectrum.times) // MAX_COLUMNS + 1].T + 1e-30
            decibels = 10 * np.log10(power / np.median(power[:, power.sum(0) > 1e-20]))
            extent = (*spectrum.times[[0, -1]], *spectrum.doppler_hz[[-1, 0]])
            image = right.imshow(decibels, aspect="auto", extent=extent, vmin=0, vmax=RANGE_DB)
            figure.colorbar(image, ax=right, label="dB over the median")
    streams = [f"stream {number}" for number in range(capture.sounding.streams)]
    figure.legend(panels[0, 0].lines, streams, loc="outside lower left", ncols=4, frameon=False)
    for panel in panels[-1]:
        panel.set_xlabel("Seconds")
    caption = f"{trial.id}: the radio in each band. Lost frames are left blank."
    return Chart(name, caption, figure, Table(["band_hz", "t", *streams], rows))
