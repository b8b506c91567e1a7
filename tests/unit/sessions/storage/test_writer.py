import itertools
import os
import shutil
from pathlib import Path

import pytest

from rigs import XgaitError
from sessions.records import TrialRecord
from sessions.session import open_session
from sessions.storage.history import read_history
from sessions.storage.overriding import accept_take
from sessions.storage.staging import now
from sessions.storage.verify import verify
from sessions.storage.writer import SessionWriter, stored_setup
from tests.support.staged_takes import PLAN, RIG, TRIAL, VIDEO, WIFI, attach, contents, staged


def test_a_replaced_take_goes_to_rejected_with_its_late_files(session):
    first = session.accept(*staged(session, b"old"))
    assert verify(session.folder).pending == ["user1-1-1 video"]
    attach(session, b"vid")
    assert verify(session.folder).pending == []
    session.accept(*staged(session, b"new"))

    assert contents(session.folder, "user1/*/*") == [b"new", b"new"]
    assert contents(session.folder / "rejected") == [b"old", b"old", b"vid"]
    old, new = read_history(session.folder)
    assert (old.take, old.outcome, new.outcome) == (first.take, "replaced", "accepted")
    assert new.take in old.reason
    assert not verify(session.folder).problems
    assert len(open_session(session.folder)) == 1


def test_late_files_follow_a_rejected_take_and_never_overwrite(session):
    stage, record = staged(session, b"bad")
    session.reject(stage, record, "failed", "no walk")
    session.accept(*staged(session, b"new"))
    attach(session, b"v-1", stage.take)
    attach(session, b"v-2", stage.take)
    attach(session, b"v-3")
    attach(session, b"v-4")
    assert (session.folder / VIDEO).read_bytes() == b"v-4"
    assert contents(session.folder / "rejected") == [b"bad", b"bad", b"v-1", b"v-2", b"v-3"]
    assert not verify(session.folder).problems


def test_a_file_that_no_record_lists_is_moved_and_not_overwritten(session):
    (session.folder / WIFI[0]).parent.mkdir(parents=True)
    (session.folder / WIFI[0]).write_bytes(b"own")
    session.accept(*staged(session, b"new"))
    assert contents(session.folder) == [b"new", b"new", b"own"]


class Crash(BaseException):
    pass


@pytest.mark.parametrize("action", ["replace", "reject", "mark_bad", "attach", "override"])
def test_a_crash_at_any_step_loses_nothing_and_leaves_a_sound_session(
    tmp_path, monkeypatch, action
):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    with SessionWriter.start(tmp_path / "run", RIG, PLAN, second_copy=tmp_path / "copy") as session:
        session.accept(*staged(session, b"old"))
        attach(session, b"vid")
        session.back_up()
    (tmp_path / "copy").rename(tmp_path / "copy0")
    (tmp_path / "run").rename(tmp_path / "run0")

    def failing(original, countdown):
        def step(*arguments, **options):
            if next(countdown) == 0:
                raise Crash
            return original(*arguments, **options)

        return step

    for steps in itertools.count():
        shutil.rmtree(tmp_path / "run", ignore_errors=True)
        folder = shutil.copytree(tmp_path / "run0", tmp_path / "run")
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        copy = shutil.copytree(tmp_path / "copy0", tmp_path / "copy")
        with SessionWriter(folder) as session, monkeypatch.context() as patch:
            stage, record = staged(session, b"new")
            if action == "override":
                session.reject(stage, record, "failed", "why")
                attach(session, b"wid", stage.take)
                session.back_up()
            countdown = itertools.count(steps, -1)
            for name in ("rename", "replace", "unlink", "mkdir"):
                patch.setattr(Path, name, failing(getattr(Path, name), countdown))
            try:
                {
                    "replace": lambda: session.accept(stage, record),  # noqa: B023
                    "reject": lambda: session.reject(stage, record, "failed", "why"),  # noqa: B023
                    "mark_bad": lambda: session.retire(TRIAL, "marked_bad", "why"),
                    "attach": lambda: attach(session, b"vid"),
                    "override": lambda: accept_take(session, TRIAL, stage.take, "fine"),  # noqa: B023
                }[action]()
                session.back_up()
                break
            except Crash:
                pass
        with SessionWriter(folder) as session:
            session.back_up()
        assert contents(folder)[:5] == [b"new", b"new", b"old", b"old", b"vid"]
        assert len(set(contents(folder, "user1/wifi/*"))) <= 1
        assert verify(folder).problems == verify(copy).problems == []
        assert contents(copy, "user1/*/*") == contents(folder, "user1/*/*")
        assert contents(copy / "rejected") == contents(folder / "rejected")
        if action == "override":
            assert contents(folder, "user1/*/*") in (
                [b"old", b"old", b"vid"],
                [b"new", b"new", b"wid"],
            )
    assert steps > 5


def test_a_second_writer_is_refused_until_the_first_closes(session):
    with pytest.raises(XgaitError, match="Another xgait is writing"):
        SessionWriter.start(session.folder, RIG, PLAN)
    session.close()
    SessionWriter.start(session.folder, RIG, PLAN).close()


def test_an_edited_rig_is_a_new_version_and_old_trials_keep_theirs(session):
    session.accept(*staged(session, b"old"))
    session.close()
    moved = RIG.model_copy(update={"wifi": RIG.wifi.model_copy(update={"channel": 36})})
    more = PLAN.model_copy(update={"users": (1, 2)})
    with SessionWriter.start(session.folder, moved, more) as resumed:
        assert resumed.changes == ["rig.wifi.channel: 64 -> 36", "plan.users: [1] -> [1, 2]"]
        assert [resumed.add_calibration(text) for text in ("a", "a", "b")] == [1, 1, 2]
        later = TrialRecord(trial="user1-1-2", started=now(), duration_s=1)
        assert resumed.accept(resumed.stage(), later).calibration_version == 2
    assert [trial.rig.wifi.channel for trial in open_session(session.folder)] == [64, 36]
    assert stored_setup(session.folder) == (moved, more)
    with SessionWriter.start(session.folder, moved, more) as again:
        assert (again.changes, again.rig_version) == ([], 2)


def test_folders_that_hold_other_things_are_refused(tmp_path, session):
    session.close()
    with pytest.raises(XgaitError, match="never mixed"):
        SessionWriter.start(session.folder, RIG, PLAN, simulated=True)
    (tmp_path / "published" / "user1").mkdir(parents=True)
    with pytest.raises(XgaitError, match="not a session that xgait recorded"):
        SessionWriter.start(tmp_path / "published", RIG, PLAN)
    for copy, complaint in [
        (tmp_path / "published", "holds other files"),
        (session.folder / "copy", "overlaps"),
        (tmp_path / "unmounted" / "copy", "Mount it"),
    ]:
        with pytest.raises(XgaitError, match=complaint):
            SessionWriter.start(session.folder, RIG, PLAN, second_copy=copy)
