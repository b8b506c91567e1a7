"""The inputs of other studies: GBVP, Widar3's BVP and AcousticID's cycle features."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rigs import XgaitError
from xgait_proc.features.cycles import CYCLE_FEATURES, cycle_features
from xgait_proc.features.velocity_profiles import VELOCITIES
from xgait_proc.learning.inputs.shaping import cut_windows, pool_bins, window_slices, z_score
from xgait_proc.learning.inputs.source import Source
from xgait_proc.learning.inputs.spec import Parts


def bvp(source: Source) -> Parts:
    """Return each modality's BVP, with one channel for each forward velocity."""
    return _profile_images(source, source.analysis.bvp)


def gbvp(source: Source) -> Parts:
    """Return each modality's GBVP along its own track, laid out as the BVP is."""
    return _profile_images(source, source.analysis.gbvp)


def acousticid(source: Source) -> Parts:
    """Return the cycle features of each modality's links, side by side in one view."""
    spec = source.spec
    spectra = source.spectra(spec.links)
    parts = {}
    for modality, links in spec.by_modality().items():
        values = np.full((spec.windows, len(links), len(CYCLE_FEATURES)), np.nan)
        for column, link in enumerate(links):
            if spectrum := spectra.get(link):
                for row, span in enumerate(window_slices(len(spectrum.times), spec.windows)):
                    part = replace(spectrum, times=spectrum.times[span], power=spectrum.power[span])
                    values[row, column] = cycle_features(part)
        parts[modality] = values.reshape(spec.windows, 1, -1)
    if all(np.isnan(values).all() for values in parts.values()):
        raise XgaitError("no link shows a second of walking") if spectra else source.unusable()
    return parts


def _profile_images(source: Source, make: Callable[[list[str]], np.ndarray]) -> Parts:
    spec = source.spec
    spectra = source.spectra(spec.links)
    images = {}
    for modality, links in spec.by_modality().items():
        try:
            profiles = make([link for link in links if link in spectra])
        except XgaitError as problem:
            source.problems[modality] = str(problem)
            profiles = np.full((2, len(VELOCITIES), len(VELOCITIES)), np.nan)
        images[modality] = z_score(pool_bins(profiles, spec.bins).transpose(1, 0, 2))
    if all(np.isnan(image).all() for image in images.values()):
        raise source.unusable()
    return {modality: cut_windows(image, spec.windows) for modality, image in images.items()}
