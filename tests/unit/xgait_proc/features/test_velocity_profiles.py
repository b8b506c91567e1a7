from dataclasses import replace

import numpy as np
import pytest
from scipy.io import loadmat

from rigs import XgaitError, load_rig, path_gradients
from tests.support.signals import LAB, spectra_of, walk
from tests.support.velocity_fits import TOOLKIT_HEADING, linear_program, widar3_sample
from xgait_proc import Analysis, track_spectra
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.features.cycles import CYCLE_FEATURES, cycle_features
from xgait_proc.features.velocity_fit import VelocityFit, misfit
from xgait_proc.features.velocity_profiles import (
    VELOCITIES,
    SliceProblem,
    bvp,
    gbvp,
    mean_velocities,
)

SPOT = (0.91, 0.91)


def gesture(*velocities, seconds=0.3):
    """Six links' spectra of body parts that move at these velocities in the room."""
    times = np.arange(0, seconds, 0.01)
    rates = np.arange(-60, 61) * 0.05
    spectra = []
    for link in load_rig("widar3").links():
        centres = np.array(velocities) @ path_gradients(np.array(SPOT), link.ends[None])[0]
        row = np.exp(-0.5 * ((rates - centres[:, None]) / 0.05) ** 2).sum(0)
        spectra.append(LinkSpectrum(link, times, rates, np.tile(row, (len(times), 1))))
    return spectra


@pytest.mark.parametrize("seed", range(6))
def test_the_fit_comes_within_two_per_cent_of_the_linear_program(seed):
    rng = np.random.default_rng(seed)
    links, size, cells = rng.integers([2, 20, 5], [7, 150, 200])
    spectra = rng.dirichlet(np.full(size, 0.3), links)
    bins = rng.integers(size, size=(links, cells))
    problem = SliceProblem(0, np.arange(cells), bins, spectra, ceiling=0.1)
    masses = VelocityFit(bins, size).solve(spectra, problem.ceiling)
    assert masses.min() >= 0 and masses.max() <= np.float32(problem.ceiling)
    assert 0.9999 < misfit(masses, bins, spectra) / linear_program(problem)[0] < 1.02


@pytest.mark.parametrize(("heading", "expected"), [(0, (0.8, 0.2)), (90, (0.2, -0.8))])
def test_bvp_gives_the_velocity_in_the_bodys_frame(heading, expected):
    profiles = bvp(gesture((0.8, 0.2)), SPOT, heading)
    assert profiles.shape == (3, 20, 20) and profiles.sum((1, 2)) == pytest.approx(1, abs=1e-5)
    assert mean_velocities(profiles) == pytest.approx(np.tile(expected, (3, 1)), abs=0.05)


def test_bvp_tells_two_hands_from_their_mean():
    profile = bvp(gesture((0.8, 0), (-0.8, 0)), SPOT)[0].sum(1)
    assert min(profile[VELOCITIES > 0.5].sum(), profile[VELOCITIES < -0.5].sum()) > 0.4


def test_a_link_counts_only_while_it_records():
    long, short = gesture((0.8, 0.2), seconds=0.3), gesture((0.8, 0.2), seconds=0.2)
    assert mean_velocities(bvp([*long[:5], short[5]], SPOT))[2] == pytest.approx(
        (0.8, 0.2), abs=0.05
    )
    assert bvp([long[0], short[5]], SPOT).sum((1, 2)) == pytest.approx([1, 1, 0], abs=1e-5)
    with pytest.raises(XgaitError, match="takes 2 usable links"):
        bvp(long[:1], SPOT)


def test_gbvp_puts_the_torso_at_the_centre_and_faster_parts_ahead():
    route = LAB.paths[2].route()
    spectra = [replace(each, power=each.power**2) for each in spectra_of(*walk(route))]
    track = track_spectra(spectra, route[0])
    walking = track.speeds > 0.9
    for share in (1, 0.7):
        profiles = gbvp(spectra, replace(track, velocities=share * track.velocities), frames=None)
        ahead = (1 - share) * track.speeds[walking].mean()
        assert mean_velocities(profiles[walking]).mean(0) == pytest.approx((ahead, 0), abs=0.1)
    assert gbvp(spectra[3:], track).sum((1, 2)) == pytest.approx(np.ones(30), abs=1e-5)


def test_cycle_features_give_the_pace_of_a_walk_and_nothing_for_noise():
    positions, duration = walk([(6, 4), (12, 4)], speed=1.1, cadence=1.8)
    [spectrum] = spectra_of(positions, duration, LAB.links()[3:4])
    found = dict(zip(CYCLE_FEATURES, cycle_features(spectrum), strict=True))
    assert found["cadence"] == pytest.approx(1.8, abs=0.05)
    assert found["cycle_s"] == pytest.approx(2 / 1.8, abs=0.05)
    assert found["torso_mean"] == pytest.approx(1.1, abs=0.07)
    assert np.isnan(cycle_features(replace(spectrum, power=np.ones_like(spectrum.power)))).all()


def test_a_real_gesture_agrees_with_the_widar3_toolkit(recordings):
    stored = loadmat(recordings / "widar3/userA-1-1-1-1-bvp.mat")["velocity_spectrum_ro"]
    theirs = mean_velocities(stored.transpose(2, 0, 1))
    trial = widar3_sample(recordings / "widar3")
    analysis = Analysis(trial, method="widar3")
    ours = mean_velocities(analysis.bvp(heading_degrees=TOOLKIT_HEADING))[: len(theirs)]
    assert np.median(np.hypot(*(ours - theirs).T)) < 0.07
    assert np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.7

    # The gesture is a push and then a pull, so the rig's orientation must put it forwards.
    forwards, leftwards = mean_velocities(Analysis(trial).bvp()).T
    assert forwards[2:4].min() > 0.2 > np.abs(leftwards).max() and forwards[12] < -0.2


@pytest.mark.parametrize(
    ("labels", "message"),
    [({"location": "9"}, "where the person stood"), ({"orientation": "6"}, "gives its angle")],
)
def test_an_unknown_stance_is_refused(tmp_path, labels, message):
    trial = widar3_sample(tmp_path)
    with pytest.raises(XgaitError, match=message):
        Analysis(replace(trial, labels=trial.labels | labels)).bvp()
