"""The radio from a simulated recording to verdicts, spectra and the report."""

import json
from dataclasses import replace

import numpy as np
import pytest

from rigs import load_rig, path_lengths
from sessions.formats.sigmf import read_fr3, to_samples, write_estimates_meta
from sessions.formats.truth import read_truth
from sessions.plan import Plan
from sessions.session import open_session
from sim.offline import simulate_session
from xgait_proc.analysis import Analysis
from xgait_proc.quality import judge


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    rig = load_rig("fr3-lab")
    rig = rig.model_validate(
        rig.model_dump() | {"paths": {1: {"points": [(2.5, 2.4), (2.5, 3.7)]}}}
    )
    activities = "empty", "sit_left", "walk_right"
    plan = Plan(users=(1,), paths=(1,), activities=activities, repetitions=1, duration=2.5)
    simulate_session(rig, plan, folder := tmp_path_factory.mktemp("radio"), jobs=1)
    return open_session(folder)


def failures(trial):
    return [finding.check for finding in judge(trial).findings if finding.fatal]


def test_activities_are_judged_by_their_kind(session):
    empty, sitting, walking = (session[f"user1-{a}-1"] for a in ("empty", "sit_left", "walk_right"))
    assert failures(empty) == failures(sitting) == failures(walking) == []
    assert failures(replace(empty, found=walking.files)) == ["not_empty"]
    assert failures(replace(walking, found=sitting.files)) == ["no_walk"]
    assert failures(replace(sitting, found=walking.files)) == []


@pytest.mark.parametrize(
    ("spoil", "check"),
    [
        (lambda values, slots: (values, slots % 2 == 0), "no_data"),
        (lambda values, slots: (values, abs(slots - slots[300]) > 70), "lost_frames"),
        (lambda values, slots: (values, slots % 7 > 0), "lost_frames"),
        (lambda values, slots: (values * [[1], [1], [0.01], [0.01]], slots > 0), "antenna"),
        (
            lambda values, slots: (
                np.random.default_rng(0).normal(0, 0.01, values.shape),
                slots > 0,
            ),
            "snr",
        ),
        (lambda values, slots: (values, abs(slots - slots[300]) > 12), None),
    ],
)
def test_faults_in_the_recording_are_named(session, tmp_path, spoil, check):
    trial = session["user1-empty-1"]
    capture = read_fr3(trial.files["fr3"])
    values, kept = spoil(capture.channel()[capture.present], capture.slots)
    (tmp_path / "a.sigmf-data").write_bytes(to_samples(values[kept]))
    write_estimates_meta(tmp_path / "a.sigmf-meta", capture.sounding, capture.slots[kept], "")
    found = failures(replace(trial, found={"fr3": tmp_path / "a.sigmf-meta"}))
    assert set(found) == {check} - {None}


def test_walking_away_from_the_link_lengthens_the_path(session):
    trial = session["user1-1-1"]
    spectrum, truth = Analysis(trial).spectra["fr3"], read_truth(trial)
    lengths = path_lengths(truth.positions, spectrum.link.ends[None])[:, 0]
    expected = np.interp(spectrum.times, truth.times, np.gradient(lengths, truth.times))
    brisk = expected > 0.6
    assert brisk.sum() > 10
    strongest = spectrum.rates[spectrum.power.argmax(1)]
    assert np.median(abs(strongest - expected)[brisk]) < 0.25


def test_process_reports_each_band_and_that_one_link_cannot_track(session, xgait, tmp_path):
    xgait("process", session.folder, "--out", tmp_path, "--jobs", 1)
    report = (tmp_path / "report.html").read_text()
    assert "the radio in each band" in report
    assert "takes 2 usable links, and it has 1" in (tmp_path / "trials.csv").read_text()


def test_inspect(session, xgait):
    facts = json.loads(xgait("inspect", session["user1-empty-1"].files["fr3"], "--json").stdout)
    assert (facts["streams"], facts["subcarriers"], facts["15 GHz"]["lost"]) == (4, 250, 0)
    assert facts["10 GHz"]["frames"] == pytest.approx(2.7 * 200, abs=1)
