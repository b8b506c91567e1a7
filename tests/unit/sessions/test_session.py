import os
import re
import shutil

import numpy as np
import pytest

from rigs import XgaitError
from sessions.formats.truth import read_truth
from sessions.names import TrialId
from sessions.selection import Selection, matches
from sessions.session import open_session, open_study
from tests.support.folders import make_session
from tests.support.paths import ROOT


def test_a_folder_as_people_leave_it(tmp_path):
    session = open_session(
        make_session(
            tmp_path / "Lab données",
            *("User1/WiFi/USER1-3-2-R1.DAT", "User1/acoustic/1-3-2-r1.wav"),
            *("User1/WiFi/._user1-3-2-r2.dat", "User1/.DS_Store", "user10-1-1-r1.dat"),
            *("user2/wifi/user2-1-1-d1-r1.dat", "user2/wifi/user2-1-1-d2-r1.dat"),
            *("user2/wifi/user3-1-1-r1.dat", "user2/wifi/user2-1-1-d1-r1 copy.dat"),
            "rejected/user1-1-1.x/user1/wifi/user1-1-1-r1.dat",
        )
    )
    assert list(map(str, session.trials)) == [
        "user1-3-2",
        "user2-1-1-d1",
        "user2-1-1-d2",
        "user10-1-1",
    ]
    assert set(session["user1-3-2"].files) == {"wifi/r1", "acoustic/r1"}
    assert {file.name for file in session.ignored} == {
        "user3-1-1-r1.dat",
        "user2-1-1-d1-r1 copy.dat",
    }


def test_truth_without_the_day_tag_serves_only_one_trial(tmp_path):
    days = [f"user1/wifi/user1-1-{name}-r1.dat" for name in ("1-d1", "2-d1", "2-d2")]
    truths = [f"user1/track_groundTruth/user1-1-{n}.npy" for n in (1, 2)]
    session = open_session(make_session(tmp_path, *days, *truths))
    assert [bool(trial.truth_file) for trial in session] == [True, False, False]


def test_a_study_is_found_below_its_parent_with_distinct_names(tmp_path):
    for folder in ("data/FusionGait/Home", "data/FusionGait/Lab", "more/Home"):
        make_session(tmp_path / folder, "user1/wifi/user1-1-1-r1.dat")
    make_session(tmp_path)
    names = [session.name for session in open_study([tmp_path, tmp_path / "more/Home"])]
    assert names == ["FusionGait-Home", "FusionGait-Lab", "more-Home"]


def test_refusals_name_the_way_out(tmp_path):
    with pytest.raises(XgaitError, match=r"no rig\.yaml, senario_cfg\.json or labels"):
        open_study([tmp_path])
    sessions = open_study([make_session(tmp_path, "user1/wifi/user1-4-1-r1.dat")])
    with pytest.raises(XgaitError, match="It has users 1; paths 4"):
        Selection(users=[2]).apply(sessions)


def test_truth_is_found_under_the_authors_name_and_none_is_skipped_in_silence(tmp_path):
    truths = [f"user1/track_groundTruth/{stem}.npy" for stem in ("user-1-1-1", "user1-1-2", "walk")]
    session = open_session(make_session(tmp_path, "user1/wifi/user1-1-1-r1.dat", *truths))
    assert session["user1-1-1"].truth_file == tmp_path / truths[0]
    assert set(session.ignored) == {tmp_path / truth for truth in truths[1:]}


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("wifi/*wave*", "wifi/r1"),
        ("acoustic/*wave*", "acoustic/r1"),
        ("fr3/*wave*.sigmf-data", "fr3"),
        ("video/*wave*", "video"),
    ],
)
def test_a_file_of_the_wrong_size_is_given_to_no_reader(tmp_path, pattern, name):
    folder = shutil.copytree(ROOT / "tests/fixtures/0.1.0/session", tmp_path / "session")
    _, trial = open_session(folder)
    whole = trial.files
    [file] = folder.glob(f"user1/{pattern}")
    os.truncate(file, file.stat().st_size // 2)
    assert (whole.keys() - trial.files.keys(), list(trial.damaged)) == ({name}, [name])
    assert re.search(rf"{file.name}: \d+ bytes, recorded as", trial.why_no_file(name))


def test_truth_of_the_wrong_size_is_not_scored(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/0.1.0/session", tmp_path / "session")
    trial, _ = open_session(folder)
    np.save(trial.truth_file, np.load(trial.truth_file)[:10])
    with pytest.raises(XgaitError, match="bytes, recorded as"):
        read_truth(trial)


def test_a_selection_is_spelt_as_people_type_it():
    assert TrialId(3, 1, 1, "d1") in Selection([3], ["01", "sit"], ["D1"])
    assert TrialId(3, "sit", 1) in Selection(tasks=["1", "Sit"])
    assert TrialId(3, 10, 1) not in Selection(tasks=["1"])
    assert TrialId(3, 1, 1) not in Selection(days=["none"])
    assert matches("User03", ["3"]) and not matches("user", ["0"])
