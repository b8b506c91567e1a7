"""Walks with no marker, from a plan to scores."""

import csv

import numpy as np
import pytest

from rigs import XgaitError, load_rig
from sessions.plan import Plan, schedule
from sessions.session import open_session
from sim.offline import simulate_session
from sim.scene import Cue, Scene
from xgait_proc import Analysis
from xgait_proc.batch.study import process_study
from xgait_proc.batch.trial import Settings
from xgait_proc.quality import judge
from xgait_proc.report.tracking import write_report

LAB = load_rig("laboratory")


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    folder = tmp_path_factory.mktemp("free") / "session"
    plan = Plan(users=[1], paths=[1], free_walk=8, repetitions=1)
    simulate_session(LAB, plan, folder, seed=3, jobs=1)
    return folder


def starts(session, out, **settings):
    process_study([session], Settings(out, **settings), jobs=1, report=write_report)
    with (out / "trials.csv").open(encoding="utf-8-sig") as file:
        return {row["trial"]: row for row in csv.DictReader(file)}


def test_a_plan_needs_no_paths_and_neither_does_its_rig():
    rig = LAB.model_copy(update={"paths": {}})
    trials = schedule(Plan(users=[4], free_walk=20, repetitions=2), rig)
    assert [(str(t.id), t.duration_s) for t in trials] == [("user4-0-1", 20), ("user4-0-2", 20)]
    positions = Scene(rig, 0, Cue(trial="user4-0-1", duration_s=60)).floor_track(np.arange(60))
    speeds = np.hypot(*np.diff(positions, axis=0).T)
    assert speeds[2:].min() < 0.1 < 0.5 < np.median(speeds)
    assert (np.abs(positions - 2) < 2.3).all()


def test_a_free_walk_passes_the_checks_and_gets_a_track_gait_and_profiles(session):
    trial = open_session(session)["user1-0-1"]
    verdict = judge(trial)
    assert verdict.passed
    assert verdict.track
    walk = Analysis(trial)
    assert walk.score().timed_error < 0.25
    assert 1.3 < walk.gait().cadence < 2.2
    assert len(walk.ppvp(directions=8)) == len(walk.track().times)
    with pytest.raises(XgaitError, match="no end marker"):
        walk.track(pin_end=True)
    with pytest.raises(XgaitError, match="needs a marker"):
        Analysis(trial, method="paper").track()


def test_find_start_replaces_the_marked_tracks_of_an_earlier_run(session, tmp_path):
    file = tmp_path / "tracks/user1-1-1.csv"
    rows = starts(session, tmp_path, pin_end=True)
    assert (rows["user1-0-1"]["start"], rows["user1-1-1"]["start"]) == ("found", "marker")
    assert np.loadtxt(file, delimiter=",", skiprows=1)[0, 1:].tolist() == [1, 1]
    assert starts(session, tmp_path, find_start=True)["user1-1-1"]["start"] == "found"
    assert 0 < np.hypot(*(np.loadtxt(file, delimiter=",", skiprows=1)[0, 1:] - 1)) < 0.4


def test_two_links_say_that_they_cannot_place_a_free_walk(session, tmp_path):
    row = starts(session, tmp_path, links="wifi/r1,wifi/r3")["user1-0-1"]
    assert (row["start"], row["tracked"], row["trusted"]) == ("unknown", "1", "0")
    assert "cannot fix" in row["problems"]
    assert 1.3 < float(row["cadence"]) < 2.2


def test_a_tracker_of_ones_own_sees_only_spectra_and_the_start(session):
    seen = []

    def eastwards(spectra, start):
        seen.append((len(spectra), start))
        return [0, 10], [start, np.add(start, [10, 0])]

    trial = open_session(session)["user1-1-1"]
    walk = Analysis(trial, tracker=eastwards)
    assert walk.gait().speed == pytest.approx(1)
    assert walk.score().end_error > 2
    assert not walk.trusted
    assert seen == [(6, (1, 1))]
    with pytest.raises(XgaitError, match="must return"):
        Analysis(trial, tracker=lambda *_: None).track()
