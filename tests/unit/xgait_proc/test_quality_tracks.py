"""The checks of a track, on ideal spectra of a point that moves as told."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from rigs import Rig
from rigs.sections.quality import QualitySetup
from sessions.names import parse_trial
from tests.support.signals import LAB, spectra_of, walk
from xgait_proc.features.gait import Gait
from xgait_proc.quality.findings import guarded, spoils_trust
from xgait_proc.quality.motion import Motion
from xgait_proc.quality.walk import ObservedWalk, assess_walk
from xgait_proc.tracking.track import Track

LINE = LAB.path(3).route()


def track_of(positions, duration, **doubts):
    times = np.arange(0, duration, 0.05)
    points = positions(times)
    velocities = np.gradient(points, times, axis=0)
    unused = np.zeros((len(times), 1))
    return Track(times, points, velocities, unused, unused, np.full(len(times), 0.1), **doubts)


def seen_walking(route=LINE, **doubts):
    positions, duration = walk(route)
    spectra = spectra_of(positions, duration)
    track = track_of(positions, duration, **doubts)
    return ObservedWalk(spectra, Motion.of(spectra), track, Gait(1.1, 1.8))


def with_spectra(seen, spectra):
    return replace(seen, spectra=spectra, motion=Motion.of(spectra))


def found(seen, rig=LAB, trial="user1-3-1", **options):
    """Whether each check that speaks up fails."""
    findings = assess_walk(seen, rig, parse_trial(trial), **options).findings
    assert all(finding.remedy for finding in findings)
    return {finding.check: finding.fatal for finding in findings}


def changed(**sections):
    return Rig.model_validate(LAB.model_dump(exclude_unset=True) | sections)


def test_a_good_walk_has_no_findings():
    assert found(seen_walking()) == {}


def test_swapped_receivers_contradict_the_track_without_any_route():
    seen = seen_walking()
    one, other, *rest = seen.spectra
    swapped = [replace(one, link=other.link), replace(other, link=one.link), *rest]
    assert found(with_spectra(seen, swapped), use_route=False) == {"links_disagree": True}


@pytest.mark.parametrize("gait", [Gait(2.4, 1.8), Gait(1.9, 1.7), Gait(0.4, 1.8)])
def test_an_impossible_gait_fails_unless_the_route_bears_the_track_out(gait):
    seen = replace(seen_walking(), gait=gait)
    assert found(seen, use_route=False) == {"gait": True}
    assert found(seen) == {"gait": False}


@pytest.mark.parametrize("doubt", [{"rival_distance": 2.0}, {"position_fixed": False}])
def test_the_trackers_own_doubts_are_passed_on(doubt):
    assert found(seen_walking(**doubt), trial="user1-0-1") == {"ambiguous": True}


def test_a_track_that_leaves_the_route_fails_by_the_rigs_limit():
    seen = seen_walking()
    aside = np.outer(np.linspace(0, 1, len(seen.track.times)), [0, 1.0])
    seen = replace(seen, track=replace(seen.track, positions=seen.track.positions + aside))
    assert found(seen)["off_route"]
    assert "off_route" not in found(seen, changed(quality={"off_route_m": 1, "off_marker_m": 2}))


def test_another_line_to_the_same_marker_only_warns():
    rig = changed(paths={3: {"points": LINE.tolist()}})
    assert found(seen_walking([LINE[0], (3.25, 3.5), LINE[-1]]), rig) == {"off_route": False}


def test_an_even_repetition_walked_forwards_needs_a_one_way_path():
    seen = seen_walking()
    assert found(seen, trial="user1-3-2")["wrong_direction"]
    rig = changed(paths={3: {"points": LINE.tolist(), "one_way": True}})
    assert found(seen, rig, trial="user1-3-2") == {}
    assert (rig.path(3).start(2), rig.path(3).end(2)) == (tuple(LINE[0]), tuple(LINE[-1]))


@pytest.mark.parametrize(("last_s", "harmless"), [(5.35, True), (4.0, False)])
def test_a_cut_is_harmless_only_if_the_track_reaches_its_marker(last_s, harmless):
    positions, _ = walk(LINE)
    spectra = spectra_of(positions, last_s)
    seen = ObservedWalk(spectra, Motion.of(spectra), track_of(positions, last_s))
    assessed = assess_walk(seen, LAB, parse_trial("user1-3-1"))
    assert [finding.check for finding in assessed.findings] == ["cut_off"]
    assert ("cut_off" in assessed.harmless) == harmless


def test_positions_in_centimetres_are_the_one_finding():
    seen = seen_walking()
    far = replace(seen.track, positions=seen.track.positions + 99 * LINE[0])
    assert found(replace(seen, track=far)) == {"units": True}


def test_a_gesture_is_no_walk():
    assert found(seen_walking([(1, 2.25), (1.25, 2.25), (1, 2.25)])).keys() == {"no_walk"}


def test_a_track_that_moves_while_nothing_does_has_drifted():
    positions, duration = walk(LINE, lead_s=3)
    spectra = spectra_of(positions, duration)
    track = track_of(lambda t: positions(t) + np.outer(t.clip(0, 2), [0, 0.3]), duration)
    assert found(ObservedWalk(spectra, Motion.of(spectra), track), use_route=False)["drift"]


def test_motion_before_the_walk_is_doubted_on_a_path_but_not_in_a_free_walk():
    first, pause = walk([(1, 1), LINE[0]])
    second, duration = walk(LINE)

    def positions(times):
        return first(times) + second(times - pause) - LINE[0]

    spectra = spectra_of(positions, pause + duration)
    seen = ObservedWalk(spectra, Motion.of(spectra), track_of(positions, pause + duration))
    assert found(seen, use_route=False) == {"interrupted": True}
    assert found(seen, trial="user1-0-1") == {}


def test_a_track_through_the_wall_is_doubted():
    seen = seen_walking([(3, 2), (3, -3)])
    assert found(seen, trial="user1-0-1") == {"outside_room": True}


def test_a_link_that_misses_part_of_the_walk_is_named():
    seen = seen_walking()
    short, *rest = seen.spectra
    short = replace(short, times=short.times[:120], power=short.power[:120])
    assessed = assess_walk(with_spectra(seen, [short, *rest]), LAB, parse_trial("user1-3-1"))
    assert [(f.check, f.device) for f in assessed.findings] == [("coverage", "wifi/r1")]


def test_only_a_recording_long_enough_can_show_stillness():
    def standing(times):
        return np.tile([2.0, 2.0], (len(times), 1))

    assert Motion.of(spectra_of(standing, 4)).is_still
    assert not Motion.of(spectra_of(standing, 0.5)).is_still
    assert not seen_walking().motion.is_still


def test_a_check_that_crashes_warns_but_vouches_for_nothing():
    [finding] = guarded("its signal", lambda: [1 / 0])
    assert "ZeroDivisionError" in finding.message
    assert not finding.fatal
    assert spoils_trust(finding)


@pytest.mark.parametrize(
    ("section", "words"),
    [({"warn_only": ["cutoff"]}, "Did you mean 'cut_off'"), ({"gap_warning_s": 1}, "set both")],
)
def test_a_mistake_in_the_quality_section_is_named(section, words):
    with pytest.raises(ValidationError, match=words):
        QualitySetup.model_validate(section)
