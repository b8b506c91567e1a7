"""The inputs of networks: Doppler spectra, velocity profiles and CSI."""

import numpy as np

from xgait_proc.analysis import UntrackableError
from xgait_proc.learning.inputs.shaping import cell_means, cut_windows, pool_bins, z_score
from xgait_proc.learning.inputs.source import Source
from xgait_proc.learning.inputs.spec import Parts
from xgait_proc.learning.inputs.transforms import transform
from xgait_proc.links import ALL, matching_links
from xgait_proc.modalities.registry import find_modality
from xgait_proc.modalities.wifi.slow_csi import ANTENNAS, SUBCARRIERS
from xgait_proc.modalities.wifi.static_channel import steady_phase

FRAME_S = 0.06
DIRECTIONS = 36
PAPER_DIRECTIONS = 360
SPEEDS = 40


def doppler(source: Source) -> Parts:
    """Return the XGait paper's Doppler input for each modality, with one channel per link."""
    spec = source.spec
    method = spec.spectrum_method
    if not (spectra := source.spectra(spec.links)):
        raise source.unusable()
    frames = _frame_edges([spectrum.times for spectrum in spectra.values()])
    parts = {}
    grids = {name: find_modality(name).spectrogram(method) for name in spec.by_modality()}
    narrowest = min(grids.values(), key=lambda grid: grid.max_rate)
    for modality, links in spec.by_modality().items():
        grid = narrowest if spec.one_grid else grids[modality]
        most = 2 * round(grid.max_rate / grid.rate_step) + 1
        bins = min(spec.bins or most, most)
        rates = np.linspace(-grid.max_rate, grid.max_rate, bins + 1)
        image = np.full((len(links), len(frames) - 1, bins), np.nan, np.float32)
        for channel, link in zip(image, links, strict=True):
            if spectrum := spectra.get(link):
                shares = spectrum.power / (spectrum.power.sum(1, keepdims=True) + 1e-30)
                over_time = cell_means(spectrum.times, frames).T
                pooled = over_time @ shares @ cell_means(spectrum.rates, rates)
                heard = over_time.any(1)
                channel[heard] = 10 * np.log10(pooled[heard] + 1e-6)
        parts[modality] = cut_windows(z_score(image), spec.windows)
    return parts


def ppvp(source: Source) -> Parts:
    """Return velocity profiles along each modality's track, with one channel per direction.

    `fused-ppvp` multiplies all the links along the track that they give together.
    """
    spec = source.spec
    analysis = source.analysis
    if not source.spectra(spec.links):
        raise source.unusable()
    speeds = min(spec.bins or SPEEDS, SPEEDS)
    directions = PAPER_DIRECTIONS if spec.paper_grid else DIRECTIONS
    groups = [ALL] if spec.name == "fused-ppvp" else list(spec.by_modality())
    parts = dict.fromkeys(groups, np.full((directions, 2, speeds), np.nan))
    usable = [link.name for link in analysis.usable_links]
    for modality in parts:
        links = matching_links(usable, modality)
        try:
            times = analysis.track(links).times
        except UntrackableError as problem:
            source.problems[modality] = str(problem)
            continue
        profiles = analysis.ppvp(
            links, directions=directions, speeds=speeds, body_frame=spec.name == "body-ppvp"
        )
        over_time = cell_means(times, _frame_edges([times])).T
        parts[modality] = z_score(over_time @ profiles.transpose(1, 0, 2))
    if all(np.isnan(image).all() for image in parts.values()):
        raise source.unusable()
    return {modality: cut_windows(image, spec.windows) for modality, image in parts.items()}


def csi(source: Source) -> Parts:
    """Return a channel for each receiver, antenna and part of the transform, 20 times a second."""
    spec = source.spec
    found = {link: packets.values for link in spec.links if (packets := source.packets(link))}
    if not found:
        raise source.unusable()
    length = min(map(len, found.values()))
    values = np.full((len(spec.links), ANTENNAS, length, SUBCARRIERS), np.nan, np.complex64)
    for link, csi in found.items():
        values[spec.links.index(link)] = steady_phase(csi[:length]).transpose(1, 0, 2)
    images = transform(cut_windows(values, spec.windows), spec.transform or "amplitude")
    return {"csi": pool_bins(images, spec.bins)}


def _frame_edges(times: list[np.ndarray]) -> np.ndarray:
    first, last = min(each[0] for each in times), max(each[-1] for each in times)
    return first + FRAME_S * np.arange(max(int((last - first) / FRAME_S), 2) + 1)
