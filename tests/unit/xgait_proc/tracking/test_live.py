from dataclasses import replace

import numpy as np
import pytest

from tests.support.signals import spectra_of, walk
from xgait_proc.tracking.default.live import LiveTracker

LAP = [(1.0, 1.0), (3.0, 1.0), (3.0, 3.0), (1.0, 3.0), (1.0, 1.0)]
PERIOD_S = 0.4


def follow(spectra, start, silent=lambda link, now: False):
    """Return each moment, and the track that was known then."""
    tracker = LiveTracker(start, hop_s=0.025)
    seen = []
    for now in np.arange(PERIOD_S, spectra[0].times[-1], PERIOD_S):
        for link, spectrum in enumerate(spectra):
            new = (spectrum.times > now - PERIOD_S) & (spectrum.times <= now)
            if not silent(link, now):
                tracker.feed(
                    replace(spectrum, times=spectrum.times[new], power=spectrum.power[new])
                )
        seen.append((now, tracker.update()))
    return seen


def errors(seen, positions):
    return [np.hypot(*(track.position_at(now) - positions([now])[0])) for now, track in seen]


def test_a_walk_longer_than_the_window_is_followed_from_its_marker():
    positions, duration = walk(LAP + LAP[1:] * 2)
    seen = follow(spectra_of(positions, duration), LAP[0])
    assert duration > 20
    np.testing.assert_allclose(seen[1][1].positions, [LAP[0]] * len(seen[1][1].times))
    assert np.quantile(errors(seen, positions), 0.9) < 0.2
    assert seen[-1][1].times[0] < 1


def test_a_walk_with_no_marker_is_drawn_once_the_links_place_it():
    positions, duration = walk(LAP)
    seen = follow(spectra_of(positions, duration), None)
    assert seen[0][1] is None
    assert max(errors(seen[-8:], positions)) < 0.25


@pytest.mark.parametrize("returns_at", [5, 99])
def test_links_that_fall_silent_do_not_hold_the_track_back(returns_at):
    positions, duration = walk(LAP)
    spectra = spectra_of(positions, duration)
    seen = follow(spectra, LAP[0], lambda link, now: link in (0, 4) and 2 < now < returns_at)
    assert max(now - track.times[-1] for now, track in seen) < 0.1
    assert np.quantile(errors(seen, positions), 0.9) < 0.25


def test_the_walker_is_carried_on_to_the_present_but_not_for_ever():
    positions, _ = walk(LAP[:2])
    now, track = follow(spectra_of(positions, 2.5), LAP[0])[-1]
    np.testing.assert_allclose(track.position_at(now + 0.25), positions([now + 0.25])[0], atol=0.1)
    np.testing.assert_array_equal(track.position_at(now + 5), track.position_at(now + 50))
