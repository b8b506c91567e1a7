from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from rigs import Link, load_rig, path_gradients
from sessions.formats.cards import read_csi
from sessions.live import Signal
from sessions.session import open_session
from sim.world import World
from tests.support.takes import SimulatedTake, part
from xgait_proc.modalities.wifi.spectrum import wifi_spectrum
from xgait_proc.quality import LiveSpectra, Waterfall, judge, judge_devices, walk_detector, warm_up
from xgait_proc.quality.motion import Motion, check_activity

WALK = "user1-4-1"


@cache
def world():
    return World(load_rig("laboratory"), seed=2)


@cache
def take(name=WALK, mistake=None):
    return SimulatedTake(world(), name, mistake)


def failures(verdict):
    return [(finding.check, finding.device) for finding in verdict.findings if finding.fatal]


def test_a_good_walk_passes_with_its_track(tmp_path):
    warm_up(take().rig)
    verdict = judge(take().trial(tmp_path))
    assert verdict.findings == ()
    assert verdict.track[0] == pytest.approx((3.25, 1), abs=0.1)
    assert verdict.track[-1] == pytest.approx((3.25, 3.5), abs=0.8)


@pytest.mark.parametrize(
    ("called", "check", "words"),
    [
        ("user1-4-2", "wrong_direction", "path 4 forwards, not path 4 backwards"),
        ("user1-3-1", "wrong_path", "path 4 forwards, not path 3 forwards"),
        ("user1-empty-1", "not_empty", "Something moves from 0."),
    ],
)
def test_a_walk_that_was_not_asked_for_fails(tmp_path, called, check, words):
    verdict = judge(take().trial(tmp_path, called=called))
    assert failures(verdict) == [(check, None)]
    assert words in verdict.reason


def test_a_walk_that_stops_half_way_fails(tmp_path):
    verdict = judge(take("user1-3-1", "stops_short").trial(tmp_path))
    assert failures(verdict) == [("stopped_short", None)]


def test_a_walk_that_is_cut_off_fails(tmp_path):
    late, early = take().scene.walk_end_s - 1.2, take().scene.walk_start_s + 0.7
    assert "cut off at its end" in judge(take().trial(tmp_path, stop=late)).reason
    trial = replace(take().trial(tmp_path, start=early), record_file=None)
    assert "cut off at its start" in judge(trial).reason


@pytest.mark.parametrize(
    ("called", "expected"),
    [(WALK, ["no_walk"]), ("user1-walk_left-1", ["no_walk"]), ("user1-stand_left-1", [])],
)
def test_standing_still_fails_only_where_walking_is_asked_for(tmp_path, called, expected):
    verdict = judge(take(WALK, "no_walk").trial(tmp_path, called=called))
    assert [finding.check for finding in verdict.findings] == expected


def test_the_empty_room_passes(tmp_path):
    assert judge(take("user1-empty-1").trial(tmp_path)).findings == ()


def test_a_device_that_stops_delivering_or_never_does_fails_alone(tmp_path):
    ends = {"wifi/r1": -1, "wifi/r2": 2.0, "acoustic/r3": 2.0}
    verdict = judge(take().trial(tmp_path, ends=ends))
    expected = [("no_data", "wifi/r1"), ("coverage", "wifi/r2"), ("coverage", "acoustic/r3")]
    assert failures(verdict) == expected
    assert verdict.track


def test_a_file_of_another_kind_fails_with_its_name(tmp_path):
    trial = take().trial(tmp_path)
    trial.files["wifi/r1"].write_bytes(b"no log" * 100)
    assert "wifi-r1: no Intel 5300 CSI record" in judge_devices(trial).reason


def test_clock_uncertainty_warns_and_then_fails(tmp_path):
    for error_s, passed in [(0.01, True), (0.2, False)]:
        verdict = judge_devices(take().trial(tmp_path, error_s=error_s))
        assert {finding.check for finding in verdict.findings} == {"clock"}
        assert verdict.passed == passed


def test_links_too_slow_for_doppler_leave_the_walk_unchecked_and_say_so(tmp_path):
    trial, rig = take().trial(tmp_path), take().rig
    trial.files["wifi/r1"].write_bytes(take().signals["wifi/r1"].samples[::50].tobytes())
    rig = rig.model_copy(update={"wifi": rig.wifi.model_copy(update={"packet_rate": 20})})
    verdict = judge(replace(trial, found={"wifi/r1": trial.files["wifi/r1"]}, rigs=lambda _: rig))
    assert verdict.passed
    assert "walk_unchecked" in [finding.check for finding in verdict.findings]


def follow(detector, previews):
    for now, device, signal in previews:
        detector.feed(device, signal)
        if detector.ended is not None:
            return now
    return None


@pytest.mark.parametrize("modality", ["", "wifi", "acoustic", "wifi/r2"])
def test_the_live_detector_waits_for_the_walks_end_and_little_longer(modality):
    detector, scene = walk_detector(take().rig, take().id), take().scene
    stopped = follow(detector, take().previews(modality))
    assert detector.began == pytest.approx(scene.walk_start_s, abs=0.6)
    # The trailing foot may still be closing up, but the body has arrived.
    at_stop, at_end = scene.floor_track(np.array([stopped, scene.walk_end_s]))
    assert at_stop == pytest.approx(at_end, abs=0.01)
    assert stopped < scene.walk_end_s + 1.2


def test_the_live_detector_outlasts_a_device_that_dies():
    previews = (p for p in take().previews("wifi") if p[0] < 1.5 or p[1] != "wifi/r1")
    assert follow(walk_detector(take().rig, take().id), previews) >= take().scene.walk_end_s


def test_the_live_detector_sees_no_walk_in_standing_and_no_end_in_a_pause():
    standing = take(WALK, "no_walk")
    detector = walk_detector(standing.rig, standing.id)
    assert follow(detector, standing.previews()) is None
    assert detector.began is None
    # The short path's walk is only the first leg of the long one.
    detector = walk_detector(take().rig, replace(take().id, task=5))
    assert follow(detector, take().previews()) is None
    assert detector.began is not None


def test_the_waterfall_shows_the_walkers_rate():
    spectra, waterfall, columns = LiveSpectra(take().rig), Waterfall(), {}
    for now, device, signal in take().previews():
        frames = spectra.feed(device, signal)
        for column in waterfall.columns(frames) if frames else ():
            columns.setdefault(device, {})[now - 0.15] = column
    assert spectra.feed("video", Signal(0, 30, np.zeros(3))) is None
    for link in take().rig.links():
        times, image = np.array(list(columns[link.name])), np.array([*columns[link.name].values()])
        assert len(times) > 8 * take().end
        track = take().scene.floor_track(times)
        rates = (
            path_gradients(track, link.ends[None])[:, 0] * np.gradient(track, times, axis=0)
        ).sum(1)
        fast = np.abs(rates) > 0.7
        if fast.sum() > 5:
            assert np.median(np.abs(Waterfall.RATES[image.argmax(1)] - rates)[fast]) < 0.5
        assert image[-1].mean() < 0.15 < image.max() <= 1


def test_real_walks_pass_and_fail_when_called_backwards(recordings):
    assert judge(open_session(recordings / "witraj")["user1-1-3"]).passed  # shuffles at the start
    for trial in list(open_session(recordings / "witraj"))[::3]:
        assert judge(trial).passed, trial.id
        backwards = replace(trial, id=replace(trial.id, repetition=trial.id.repetition + 1))
        assert failures(judge(backwards)) == [("wrong_direction", None)], trial.id


def test_the_live_detector_cuts_no_real_walk_short(recordings):
    for trial in list(open_session(recordings / "witraj"))[::6]:
        signals = {}
        for name, file in trial.files.items():
            log = read_csi(file)
            rows = log.data[log.starts[:, None] + np.arange(np.diff(log.starts).min())]
            signals[name] = Signal(0, 400, rows, log.times)
        previews = (
            (at / 400, name, part(signal, at, at + 40))
            for at in range(0, len(rows), 40)
            for name, signal in signals.items()
        )
        detector = walk_detector(trial.rig, trial.id)
        stopped = follow(detector, previews)
        assert detector.began < 2.5
        assert stopped is None or stopped > log.duration_s - 1.5


@pytest.mark.parametrize(("name", "kind"), [("sta-1-r1", "empty"), ("1-1-r1", "walk")])
def test_a_real_empty_room_is_told_from_a_real_walk(recordings, name, kind):
    log = read_csi(recordings / "widar3" / f"{name}.dat")
    spectra = [wifi_spectrum(log, Link("wifi", "r1", (0, 0), (4, 0), 0.0515), packet_rate=1000)]
    for asked in ("empty", "walk"):
        assert any(check_activity(Motion.of(spectra), asked)) == (asked != kind)
    assert Motion.of(spectra).is_still == (kind == "empty")
