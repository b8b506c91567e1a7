import shutil

import pytest

from rigs import XgaitError
from sessions import layout
from sessions.storage.history import read_history
from sessions.storage.second_copy import find_second_copy
from sessions.storage.verify import verify
from sessions.storage.writer import SessionWriter, read_info
from tests.support.staged_takes import PLAN, RIG, TRIAL, WIFI, attach, contents, flip, staged


def record(folder, content, second_copy=None):
    with SessionWriter.start(folder, RIG, PLAN, second_copy=second_copy) as session:
        session.accept(*staged(session, content))
        session.back_up()
    return session


def accepted(folder):
    return set(contents(folder, "user1/*/*"))


def as_release_0_1_0(*folders):
    for folder in folders:
        (folder / layout.LOCATION_FILE).unlink()


@pytest.fixture
def backup(tmp_path):
    (tmp_path / "disk").mkdir()
    return tmp_path / "disk" / "backup"


@pytest.fixture
def study(tmp_path, backup):
    return record(tmp_path / "study", b"one", backup).folder


@pytest.mark.parametrize("place", ["rehearsal", "far/away/rehearsal"])
def test_a_copied_session_leaves_the_second_copy_to_its_original(study, backup, tmp_path, place):
    rehearsal = shutil.copytree(study, tmp_path / place)
    assert find_second_copy(rehearsal) is None
    with pytest.raises(XgaitError, match="cannot share"):
        record(rehearsal, b"reh", backup)

    [notice] = record(rehearsal, b"reh").notices
    assert f"is a copy of {study}" in notice and "no second copy" in notice
    assert read_info(rehearsal).id != read_info(study).id
    assert accepted(backup) == {b"one"}

    assert not record(study, b"two").notices
    assert (accepted(backup), contents(backup / "rejected")) == ({b"two"}, [b"one", b"one"])
    assert verify(study).problems == verify(rehearsal).problems == []


def test_late_files_of_a_copy_never_reach_the_originals_second_copy(study, backup, tmp_path):
    with SessionWriter(shutil.copytree(study, tmp_path / "rehearsal")) as session:
        attach(session, b"reh")
        session.back_up()
    assert accepted(backup) == {b"one"}


def test_a_copy_is_still_one_after_its_original_is_renamed(study, backup, tmp_path):
    rehearsal = shutil.copytree(study, tmp_path / "rehearsal")
    renamed = study.rename(tmp_path / "renamed")
    assert (find_second_copy(rehearsal), find_second_copy(renamed)) == (None, backup)


def renamed(study, backup):
    return study.rename(study.with_name("étude 100%"))


def moved_to_another_disk(study, backup):
    moved = shutil.copytree(study, study.parent / "other" / "study")
    shutil.rmtree(study)
    return moved


def restored_in_place(study, backup):
    shutil.rmtree(study)
    return shutil.copytree(backup, study)


def restored_beside_the_backup(study, backup):
    restored = shutil.copytree(backup, backup.with_name("restored"))
    shutil.rmtree(study)
    return restored


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize(
    "relocate", [renamed, moved_to_another_disk, restored_in_place, restored_beside_the_backup]
)
def test_a_moved_or_restored_session_keeps_its_second_copy(study, backup, relocate, is_old):
    if is_old:
        as_release_0_1_0(study, backup)
    before = read_info(study)
    session = record(relocate(study, backup), b"two")
    assert (session.info, session.notices, accepted(backup)) == (before, [], {b"two"})


def test_a_copy_from_release_0_1_0_does_not_take_the_second_copy(study, backup, tmp_path):
    as_release_0_1_0(study, backup)
    rehearsal = shutil.copytree(study, tmp_path / "rehearsal")
    # File times tick every few milliseconds, and a user's copy is made later than that.
    original = (study / "rig.yaml").stat().st_ctime_ns
    while (rehearsal / "rig.yaml").stat().st_ctime_ns <= original:
        (rehearsal / "rig.yaml").touch()
    for _ in ("before the study is resumed", "and after"):
        with pytest.raises(XgaitError, match="seems to be a copy"):
            record(rehearsal, b"reh")
        record(study, b"two")
    record(rehearsal, b"reh", tmp_path / "own")
    assert (accepted(backup), accepted(tmp_path / "own")) == ({b"two"}, {b"reh"})


def test_a_copy_that_took_over_while_the_original_was_away_is_noticed(study, backup, tmp_path):
    rehearsal = shutil.copytree(study, tmp_path / "far" / "rehearsal")
    away = study.rename(tmp_path / "disk" / "unmounted")
    record(rehearsal, b"reh")
    away.rename(study)
    with pytest.raises(XgaitError, match="cannot serve"):
        record(study, b"two")
    assert "cannot serve" in verify(study).problems[0]


def test_another_take_of_the_same_name_is_noticed_kept_and_not_counted(study, backup, tmp_path):
    snapshot = shutil.copytree(study, tmp_path / "far" / "snapshot")
    with SessionWriter.start(study, RIG, PLAN) as session:
        lost = session.accept(*staged(session, b"two"))
        attach(session, b"vid")
        session.back_up()
    shutil.rmtree(study)
    snapshot.rename(study)
    assert any(lost.take in problem for problem in verify(study).problems)

    record(study, b"new")
    assert accepted(backup) == {b"new"}
    assert contents(backup / "rejected") == [b"one", b"one", b"two", b"two", b"vid"]
    assert lost.take in {take.take for take in read_history(backup)}
    assert verify(study).problems == verify(backup).problems == []


def test_a_damaged_file_in_the_copy_is_noticed_and_replaced_before_release(study, backup):
    record(study, b"new")
    flip(backup / WIFI[0])
    (backup / WIFI[1]).write_bytes(b"cut")
    assert len(verify(study).problems) == 2
    with SessionWriter(study) as session:
        take = read_history(study)[-1].take
        session.back_up(reread=session.intact(TRIAL, take, WIFI))
    assert (verify(study).problems, accepted(backup)) == ([], {b"new"})


@pytest.mark.parametrize("damaged", [WIFI[0], layout.record_file(TRIAL)])
def test_damage_in_the_session_never_displaces_a_sound_copy(study, backup, damaged):
    (study / damaged).write_bytes(b"cut")
    with SessionWriter(study) as session:
        session.back_up()
    assert (verify(backup).problems, accepted(backup)) == ([], {b"one"})


@pytest.mark.parametrize("is_named_again", [False, True])
@pytest.mark.parametrize("empty", ["disk", "disk/backup"])
def test_an_empty_mount_point_is_not_a_second_copy(study, backup, tmp_path, empty, is_named_again):
    with SessionWriter.start(study, RIG, PLAN) as session:
        (tmp_path / "disk").rename(tmp_path / "unmounted")
        (tmp_path / empty).mkdir(parents=True)
        session.accept(*staged(session, b"two"))
        with pytest.raises(XgaitError, match="Mount it"):
            session.back_up()
    with pytest.raises(XgaitError, match="Mount it"):
        record(study, b"new", backup if is_named_again else None)
    assert not any((tmp_path / empty).iterdir())
    found = verify(study)
    assert not found.problems and "not checked" in found.second_copy


def test_withdrawal_needs_the_second_copy_and_clears_an_earlier_one(study, backup, tmp_path, xgait):
    rehearsal = shutil.copytree(study, tmp_path / "rehearsal")
    xgait("withdraw", rehearsal, "--user", 1, "--confirm", "user1")
    assert accepted(backup) == {b"one"}

    record(study, b"two", tmp_path / "newer")
    (tmp_path / "newer").rename(tmp_path / "unmounted")
    (tmp_path / "newer").mkdir()
    xgait("withdraw", study, "--user", 1, "--confirm", "user1", status=1)
    (tmp_path / "unmounted").replace(tmp_path / "newer")
    xgait("withdraw", study, "--user", 1, "--confirm", "user1")
    assert contents(tmp_path) == []


def test_a_second_copy_is_not_recorded_into(study, backup):
    with pytest.raises(XgaitError, match="is a second copy"):
        record(backup, b"two")
