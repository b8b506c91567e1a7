"""What earlier releases wrote still opens, whole; what a later one wrote is refused."""

import json
import re
import shutil
from dataclasses import replace

import pytest

from rigs import XgaitError, load_rig
from sessions.formats.calibration import stored_calibrations
from sessions.formats.describe import describe
from sessions.formats.sigmf import read_fr3
from sessions.people.consent import read_withdrawals
from sessions.people.notes import read_notes
from sessions.people.participants import read_participants, read_visits
from sessions.plan import load_plan
from sessions.selection import Selection
from sessions.session import open_session
from sessions.storage.history import read_history
from sessions.storage.location import read_location
from sessions.storage.verify import verify
from sessions.storage.writer import SessionWriter, stored_setup
from tests.support.paths import FIXTURES
from xgait_proc.analysis import Analysis
from xgait_proc.batch.study import process_study
from xgait_proc.batch.trial import Settings
from xgait_proc.derived.pictures import saved_pictures
from xgait_proc.derived.registry import remembered
from xgait_proc.learning.data.captures import captures_at, find_captures
from xgait_proc.modalities.view import Given
from xgait_proc.quality import judge_devices
from xgait_proc.viewing.subject import find_subject
from xgait_proc.withdrawal.study import open_withdrawal

RELEASES = sorted(file.parents[1] for file in FIXTURES.glob("*/session/rig.yaml"))
LATEST = RELEASES[-1]
VERSIONED = (".yaml", ".json", ".sigmf-meta")


def read_everything(folder):
    session = open_session(folder)
    for plan in folder.glob("plan*.yaml"):
        load_plan(plan, session.rig)
    for rig in folder.glob("rig*.yaml"):
        load_rig(rig)
    for radio in folder.rglob("*.sigmf-meta"):
        read_fr3(radio)
    read_location(folder)
    readers = (read_history, read_notes, read_participants, read_visits, read_withdrawals)
    return [read(folder) for read in (*readers, stored_calibrations)]


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_the_session_opens_verifies_and_can_be_resumed(release, tmp_path):
    folder = shutil.copytree(release / "session", tmp_path / "session")
    history, notes, participants, visits, withdrawals, calibrations = read_everything(folder)
    assert {take.outcome for take in history} >= {"accepted", "marked_bad"}
    assert (notes[0].text, participants.users[1].height_m) == ("A note.", 1.7)
    assert (visits.users[1].day, list(withdrawals), list(calibrations)) == ("d2", [3], [1])
    found = verify(folder)
    assert (found.problems, found.pending, found.trials) == ([], [], 2)

    walk, wave = open_session(folder)
    assert wave.files.keys() == {"wifi/r1", "acoustic/r1", "fr3", "video"}
    assert wave.record.streams["wifi/r1"].clock.probes and wave.rig.camera and not walk.rig.camera
    assert all(describe(file)["duration_s"] >= 1 for file in wave.files.values())
    assert Analysis(wave).spectra.keys() == {"wifi/r1", "acoustic/r1"}  # the radio is too slow
    assert Analysis(walk).score().path_error < 0.5
    with SessionWriter.start(folder, *stored_setup(folder), simulated=True) as resumed:
        assert not resumed.changes


@pytest.mark.parametrize(
    "model",
    [model for release in RELEASES for model in sorted(release.glob("models/*/"))],
    ids=lambda folder: f"{folder.parents[1].name} {folder.name}",
)
def test_the_model_says_what_it_said_and_keeps_its_exemplars(model):
    pytest.importorskip("torch", reason="needs the train extra")
    from tests.fixtures.make import first_prediction
    from xgait_proc.learning.model_files import exemplars, load_saved

    saved = load_saved(model)
    said = first_prediction(saved, model.parents[1] / "session")
    expected = json.loads(model.with_suffix(".json").read_text())
    assert said.probabilities == pytest.approx(expected, abs=0.01)
    assert len(exemplars(model, saved.card)) >= len(saved.card.classes)


@pytest.mark.parametrize("limit_from", ["validation", "strangers"])
def test_predicting_people_says_when_the_limit_is_that_of_0_1_0(limit_from, caplog):
    pytest.importorskip("safetensors", reason="needs the learn extra")
    from tests.fixtures.make import first_prediction
    from xgait_proc.learning.model_files import load_saved

    [release] = [each for each in RELEASES if each.name == "0.2.0"]
    saved = load_saved(release / "models/motion")
    card = saved.card.model_copy(update={"limit_from": limit_from})
    first_prediction(replace(saved, card=card), release / "session")
    assert ("most strangers" in caplog.text) == (limit_from == "validation")


@pytest.mark.parametrize(
    "release", [each for each in RELEASES if (each / "state").exists()], ids=lambda each: each.name
)
def test_what_was_made_of_the_session_opens_and_is_withdrawn_from(release, tmp_path, monkeypatch):
    folder = shutil.copytree(release, tmp_path / "lab", ignore=shutil.ignore_patterns("models"))
    monkeypatch.setenv("XDG_STATE_HOME", str(folder / "state"))
    assert (len(remembered()), len(saved_pictures())) == (3, 1)
    assert not verify(folder / "export").problems
    for made in ("session", "export"):
        assert open_session(folder / made)["user1-1-1"].record.override.outcome == "marked_bad"
    assert [trial.labels["activity"] for trial in open_session(folder / "imported")] == ["walk"]
    walks = Selection(tasks=["1"])
    process_study([folder / "session"], Settings(folder / "results"), selection=walks, jobs=1)
    assert (folder / "results/tracks/user1-1-1.csv").exists()

    with open_withdrawal([folder / "session"], 1, [], lambda traces: []) as plan:
        plan.carry_out()
    assert (plan.missed, list(folder.rglob("user1*")), saved_pictures()) == ([], [], [])


def as_a_later_release_wrote(file):
    text, count = re.subn(r'(\bformat"?: ?)\d+\b', r"\g<1>99", file.read_text(), count=1)
    assert count, f"{file} has no version"
    file.write_text(text)


def test_every_file_of_a_session_has_a_version_and_a_later_one_is_refused(tmp_path):
    folder = shutil.copytree(LATEST / "session", tmp_path / "session")
    files = [file for file in folder.rglob("*") if file.suffix in VERSIONED]
    assert len(files) > 15
    for file in files:
        before = file.read_bytes()
        as_a_later_release_wrote(file)
        with pytest.raises(XgaitError, match=rf"{re.escape(file.name)}.*newer.*upgrade xgait"):
            read_everything(folder)
        file.write_bytes(before)


def test_a_later_model_is_refused(tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    from xgait_proc.learning.model_files import load_saved

    model = shutil.copytree(LATEST / "models/default", tmp_path / "model")
    as_a_later_release_wrote(model / "model.json")
    with pytest.raises(XgaitError, match=r"model\.json.*newer.*upgrade xgait"):
        load_saved(model)


def test_every_reader_names_a_file_that_was_cut(tmp_path):
    folder = shutil.copytree(LATEST / "session", tmp_path / "session")
    walk, _ = open_session(folder)
    file = walk.files["wifi/r1"]
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    analysis = Analysis(walk)
    assert "wifi/r1" not in analysis.spectra
    assert "bytes, recorded as" in analysis.problems["wifi/r1"]
    assert "bytes, recorded as" in judge_devices(walk).reason
    assert "bytes, recorded as" in find_subject([file], Given()).notes[-1]
    for captures in (find_captures([folder]), captures_at([file])):
        assert captures and all(file not in capture.files.values() for capture in captures)
