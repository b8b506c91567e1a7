from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

from rigs import Link, path_gradients
from sessions.formats.cards import read_csi
from sessions.formats.intel5300 import encode_csi, parse_csi
from sessions.formats.truth import Truth
from tests.support.signals import LAB, WIFI, csi_values, spectra_of, walk
from xgait_proc import track_spectra
from xgait_proc.dsp.presence import walking_weight
from xgait_proc.features.gait import measure_gait
from xgait_proc.features.ppvp import ppvp
from xgait_proc.method import DEFAULT, PAPER
from xgait_proc.modalities.wifi.spectrum import wifi_spectrum
from xgait_proc.trackers import make_tracker
from xgait_proc.tracking.default.kalman import compute_gains, smooth
from xgait_proc.tracking.default.link_alignment import packet_shifts
from xgait_proc.tracking.paper_tracker import strongest_path
from xgait_proc.tracking.scoring import path_error, score_track

METHODS = pytest.mark.parametrize("method", [DEFAULT, PAPER], ids=["default", "paper"])
SIX = range(6)


def walked(path=6, repetition=1, **gait):
    route = LAB.paths[path].route(repetition)
    return route, spectra_of(*walk(route, **gait))


@METHODS
@pytest.mark.parametrize(("path", "repetition"), [(1, 1), (2, 2), (4, 1), (6, 2), (8, 1)])
def test_a_clean_walk_is_followed_at_its_true_length(method, path, repetition):
    route, spectra = walked(path, repetition)
    score = score_track(track_spectra(spectra, route[0], method), Truth(route, None))
    assert score.path_error < (0.08 if method is DEFAULT else 0.15)
    assert score.length_ratio == pytest.approx(1, abs=0.05 if method is DEFAULT else 0.08)


@METHODS
def test_noise_alone_moves_nobody(method):
    spectra = spectra_of(lambda times: np.ones((len(times), 2)), 6)
    assert track_spectra(spectra, (1, 1), method).length < 0.05


@METHODS
def test_links_that_cannot_resolve_velocity_give_a_bounded_track(method):
    route, spectra = walked()
    track = track_spectra([spectra[0], spectra[0]], route[0], method)
    assert track.speeds.max() <= 3.001


@pytest.mark.parametrize("liar", [0, 2, 4])
@pytest.mark.parametrize("lie", ["dead", "mirrored", "another walk"])
def test_fusion_survives_one_bad_link(liar, lie):
    route, spectra = walked()
    spectra[liar] = {
        "dead": spectra_of(lambda times: np.ones((len(times), 2)), 7)[liar],
        "mirrored": replace(spectra[liar], power=spectra[liar].power[:, ::-1].copy()),
        "another walk": walked(2, 2)[1][liar],
    }[lie]
    tracker = make_tracker(spectra, route[0])
    tracker.align(np.zeros(6, bool))
    assert path_error(tracker.track(SIX).positions, route) < 0.12


@pytest.mark.parametrize(
    ("method", "within"), [(DEFAULT, 0.025), (PAPER, 0.15)], ids=["default", "paper"]
)
def test_links_a_second_apart_are_brought_together(method, within):
    route, spectra = walked(lead_s=1.5)
    late = np.array([0, 0.2, -0.3, 0.7, 0.45, -0.1])
    tracker = make_tracker(
        [s.shifted(t) for s, t in zip(spectra, late, strict=True)], route[0], method
    )
    left = tracker.align(np.zeros(6, bool)).shifts + late
    assert np.abs(left - np.median(left)).max() < within


def test_only_a_wrong_clock_is_disputed():
    route, spectra = walked()
    spectra[4] = spectra[4].shifted(0.35)
    found = make_tracker(spectra, route[0]).align(np.ones(6, bool))
    assert found.disputed.tolist() == [False, False, False, False, True, False]
    np.testing.assert_allclose(found.shifts, [0, 0, 0, 0, -0.35, 0], atol=0.025)


def test_receivers_are_matched_by_the_jitter_that_they_share():
    rng = np.random.default_rng(0)
    sent, unrelated = np.arange(4000) * 1000 + rng.normal(0, 40, (2, 4000))
    heard = [sent[300:], sent[rng.random(4000) > 0.05][:3500] + 5e6, unrelated]
    logs = [parse_csi(encode_csi(csi_values(stamps * 1e-6), stamps)) for stamps in heard]
    shifts, groups = packet_shifts([wifi_spectrum(log, WIFI, packet_rate=1000) for log in logs])
    assert groups.tolist() == [0, 0, 1]
    np.testing.assert_allclose(shifts, [0, -0.3, 0], atol=0.002)


def test_real_receivers_are_matched_despite_the_injectors_periodic_jitter(recordings):
    logs = [read_csi(recordings / f"witraj/user1/wifi/user1-1-1-r{n}.dat") for n in (1, 2)]
    logs[1] = logs[1].select(logs[1].times > 0.999)
    shifts, groups = packet_shifts([wifi_spectrum(log, WIFI, packet_rate=400) for log in logs])
    assert groups.tolist() == [0, 0]
    assert shifts[1] == pytest.approx(1, abs=0.005)


@METHODS
def test_a_pinned_track_ends_on_the_marker(method):
    route, spectra = walked()
    end = route[-1] + 0.2
    track = make_tracker(spectra, route[0], method).track(SIX, end)
    np.testing.assert_allclose(track.positions[[0, -1]], [route[0], end], atol=0.04)


@pytest.mark.parametrize(
    ("speed", "cadence"),
    [
        (0.35, 0.62),
        (0.5, 0.95),
        (1.1, 0.95),
        (0.8, 1.45),
        (1.1, 1.9),
        (1.5, 2.0),
        (1.3, 2.9),
        (1.5, 3.4),
    ],
)
def test_speed_cadence_and_step_length(speed, cadence):
    route, spectra = walked(5, speed=speed, cadence=cadence)
    gait = measure_gait(track_spectra(spectra, route[0]))
    assert (gait.speed, gait.cadence) == pytest.approx((speed, cadence), rel=0.04)
    assert gait.step_length == pytest.approx(speed / cadence, rel=0.06)


@pytest.mark.parametrize("cadence", [0, 0.45, 4.0])
def test_no_cadence_is_given_for_a_glide_or_a_beat_out_of_range(cadence):
    route, spectra = walked(5, speed=0.8, cadence=cadence)
    gait = measure_gait(track_spectra(spectra, route[0]))
    assert gait.speed == pytest.approx(0.8, rel=0.06)
    assert (gait.cadence, gait.step_length) == (None, None)


def test_uncertainty_grows_along_the_walk_and_with_fewer_links():
    route, spectra = walked(5)
    six, two = (track_spectra(chosen, route[0]).uncertainty for chosen in (spectra, spectra[:2]))
    assert six[0] < six[-1] < two[-1] / 2


def test_the_smoother_equals_dense_least_squares():
    rng, steps, step = np.random.default_rng(0), 12, 0.05
    rows, values = rng.normal(size=(steps, 3, 4)), rng.normal(size=(steps, 3))
    precisions, noise = rng.uniform(0, 9, (steps, 3)), np.tile([0.01, 0.3, 0.1, 0.2], (steps, 1))
    normal, right = (
        np.zeros((steps, 4, steps, 4)),
        np.einsum("tmi,tm->ti", rows, precisions * values),
    )
    advance = np.eye(4) + step * np.eye(4, k=2)
    stiffness = np.linalg.inv(
        [[0.01, 0, 0, 0], [0, 0.01, 0, 0], [0, 0, 0.3, 0.1], [0, 0, 0.1, 0.2]]
    )
    for t in range(steps):
        normal[t, :, t] += rows[t].T * precisions[t] @ rows[t]
        if t:
            change = np.hstack([-advance, np.eye(4)])
            normal[t - 1 : t + 1, :, t - 1 : t + 1] += (change.T @ stiffness @ change).reshape(
                2, 4, 2, 4
            )
    normal[0, :, 0] += np.diag([1e10, 1e10, 1, 1])
    right[0, :2] += 1e10 * np.array([1, 2])
    expected = np.linalg.solve(normal.reshape(4 * steps, -1), right.ravel()).reshape(steps, 4)
    states, _ = smooth(compute_gains(rows, precisions, noise, step), values, 1.0, 2.0)
    np.testing.assert_allclose(states, expected, atol=1e-5)


def test_the_ridge_ignores_a_brighter_flash_that_it_cannot_reach():
    score = np.eye(10, dtype=np.float32)
    score[1, 9] = 3
    assert strongest_path(score).tolist() == list(range(10))


def test_path_error_is_the_distance_between_parallel_lines_whatever_their_sampling():
    line = np.linspace([0, 0], [4, 0], 50)
    assert path_error(line, np.array([[0, 0.3], [0.1, 0.3], [4, 0.3]])) == pytest.approx(0.3)
    assert path_error(line, line[::-1]) > 1


@pytest.mark.parametrize("links", [slice(0, 2), slice(3, 6), slice(0, 6)])
def test_ppvp_follows_its_definition_and_peaks_at_the_walkers_velocity(links):
    route, spectra = walked(2)
    track, spectra = track_spectra(spectra, route[0]), spectra[links]
    profiles, frame = ppvp(spectra, track), 50
    assert profiles.shape == (len(track.times), 360, 40)
    angles, speeds = np.radians(np.arange(360)), np.arange(40) * 3.5 / 40
    cells = np.array([np.cos(angles), np.sin(angles)]).T[:, None] * speeds[:, None]
    product = np.ones((360, 40))
    for spectrum in spectra:
        [gradient] = path_gradients(track.positions[frame], spectrum.link.ends[None])
        mean = spectrum.power[np.abs(spectrum.times - track.times[frame]) < 0.026].mean(0)
        product *= mean[np.abs((cells @ gradient)[..., None] - spectrum.rates).argmin(-1)]
    np.testing.assert_allclose(profiles[frame], np.log1p(product / product.max()), atol=1e-4)
    best = cells.reshape(-1, 2)[profiles[frame].argmax()]
    assert np.hypot(*(best - track.velocities[frame])) < 0.35
    ahead = ppvp(spectra, track, directions=36, body_frame=True)[40:90].mean(0)
    assert ahead.max(1).argmax() in (35, 0, 1)


@pytest.mark.parametrize(("path", "links"), [(1, SIX), (5, SIX), (5, range(3))])
def test_a_start_is_found_without_a_marker(path, links):
    route, spectra = walked(path)
    track = track_spectra([spectra[link] for link in links])
    assert (track.start_found, track.position_fixed) == (True, True)
    assert np.hypot(*(track.positions[0] - route[0])) < 0.2
    assert path_error(track.positions, route) < 0.12


def links_to(*receivers):
    return [Link("wifi", f"r{n}", (0, 0), place, 0.056) for n, place in enumerate(receivers)]


@pytest.mark.parametrize("receivers", [[(4, 0), (0, 4)], [(-2.4, 0), (2.4, 0), (4, 0)]])
def test_two_links_or_a_row_of_nodes_give_gait_but_no_position(receivers):
    route = np.array([[1, 2.5], [2.5, 1.2], [4, 2.5], [2.5, 4], [1, 2.5]])
    track = track_spectra(spectra_of(*walk(route), links_to(*receivers)))
    gait = measure_gait(track)
    assert not track.position_fixed
    assert gait.speed == pytest.approx(1.1, rel=0.15)
    assert gait.cadence == pytest.approx(1.8, rel=0.04)


@pytest.mark.parametrize(("nearest", "is_doubted"), [(0.7, True), (1.6, False)])
def test_two_links_keep_to_their_side_and_doubt_a_walk_near_the_fold(nearest, is_doubted):
    route = np.array([[0.5, 2.5], [1.5, nearest], [2.5, nearest], [3.5, 2.5]])
    track = track_spectra(spectra_of(*walk(route), links_to((4, 0), (0, 0))), route[0])
    assert np.hypot(*(track.positions[-1] - route[-1])) < 0.4
    assert (track.rival_distance > 3) == is_doubted


@pytest.mark.parametrize("end", [(3.5, -3), (3.5, 3)], ids=["crosses", "turns back"])
def test_a_walk_that_reaches_the_fold_is_doubted(end):
    route = np.array([[0.8, 3], [2, 0.2], end])
    track = track_spectra(spectra_of(*walk(route), links_to((4, 0), (0, 0))), route[0])
    assert track.rival_distance > 3


def test_a_long_walk_does_not_drift_although_one_link_reads_fast():
    positions, duration = walk(np.tile(LAB.paths[5].route()[:-1], (6, 1)))
    spectra = spectra_of(positions, duration)
    spectra[0] = replace(spectra[0], rates=spectra[0].rates * 1.1)
    track = track_spectra(spectra)
    errors = np.hypot(*(track.positions - positions(track.times)).T)
    assert duration > 50
    assert errors[-200:].max() < 0.25


def test_a_slow_crossing_under_a_broad_echo_is_not_made_longer():
    route = np.array([[1.8, 4.2], [-1.8, 4.2]])
    spectra = spectra_of(*walk(route, speed=0.8), links_to((-2.4, 0), (2.4, 0)))
    broad = [replace(s, power=gaussian_filter1d(s.power, 0.3 / s.rate_step)) for s in spectra]
    assert track_spectra(broad, route[0]).length == pytest.approx(3.6, rel=0.15)


def test_a_long_track_is_scored_as_finely_as_a_short_one():
    laps = np.tile([[0.0, 0], [4, 0], [4, 3], [0, 3]], (15, 1))
    assert path_error(np.vstack([[0.5, 0], laps]), laps) < 0.05


@pytest.mark.parametrize("side", [1, -1])
def test_the_rooms_walls_say_which_side_of_a_fold_was_walked(side):
    route = np.array([[0.8, 0.1], [1.5, 1.5], [3.5, 3]]) * [1, side]
    outline = np.array([[-1, -0.3], [5, -0.3], [5, 4], [-1, 4]]) * [1, side]
    spectra = spectra_of(*walk(route), links_to((4, 0), (0, 0)))
    track = make_tracker(spectra, route[0], outline=outline).track([0, 1])
    assert np.hypot(*(track.positions[-1] - route[-1])) < 0.5


def test_a_link_that_holds_only_noise_does_not_count_as_a_third():
    route = np.array([[0.8, 3], [2, 0.2], [3.5, 3]])
    positions, duration = walk(route)
    noisy, *links = links_to((0, 4), (4, 0), (0, 0))
    spectra = spectra_of(lambda times: np.ones((len(times), 2)), duration, [noisy])
    spectra += spectra_of(positions, duration, links)
    assert track_spectra(spectra, route[0]).rival_distance > 3
    assert not track_spectra(spectra).position_fixed


def test_fidgeting_through_a_long_wait_is_not_walking():
    times = np.arange(0, 65, 0.05)
    level = np.where(times < 60, 0.8 + 0.25 * np.sin(6 * times), 2.1)
    weight = walking_weight([(times, level)], times)
    assert weight[times < 59].max() == 0
    assert weight[times > 61].min() == 1
