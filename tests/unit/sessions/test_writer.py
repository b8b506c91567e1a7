import itertools
import os
import shutil
from pathlib import Path

import pytest

from rigs import XgaitError, load_rig
from sessions import layout
from sessions.names import TrialId
from sessions.plan import Plan
from sessions.records import LateRecord, StreamRecord, TrialRecord
from sessions.session import open_session
from sessions.storage.history import read_history
from sessions.storage.staging import now
from sessions.storage.verify import verify
from sessions.storage.writer import SessionWriter, stored_setup

RIG = load_rig("laboratory")
PLAN = Plan(users=[1], paths=[1], repetitions=2)
TRIAL = TrialId(1, 1, 1)
WIFI = [layout.receiver_file(TRIAL, "wifi", receiver) for receiver in ("r1", "r2")]
VIDEO = layout.device_file(TRIAL, "video", ".mp4")


def staged(session, content):
    stage = session.stage()
    for file in WIFI:
        stage.path(file).write_bytes(content + file.name.encode())
    streams = {"video": StreamRecord(pending=True)}
    return stage, TrialRecord(trial=str(TRIAL), started=now(), duration_s=1, streams=streams)


def attach(session, content, take=None):
    stage = session.stage()
    stage.path(VIDEO).write_bytes(content)
    session.attach(stage, LateRecord(trial=str(TRIAL), source="video", take=take))


def contents(folder, pattern="**/user1/*/*"):
    files = [f for f in folder.glob(pattern) if f.suffix in (".dat", ".mp4")]
    return sorted(file.read_bytes()[:3] for file in files)


@pytest.fixture
def session(tmp_path):
    with SessionWriter.start(tmp_path / "s", RIG, PLAN) as writer:
        yield writer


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


@pytest.mark.parametrize("action", ["replace", "reject", "mark_bad", "attach"])
def test_a_crash_at_any_step_loses_nothing_and_leaves_a_sound_session(
    tmp_path, monkeypatch, action
):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    with SessionWriter.start(tmp_path / "0", RIG, PLAN, second_copy=tmp_path / "copy") as session:
        session.accept(*staged(session, b"old"))
        attach(session, b"vid")
        session.back_up()
    (tmp_path / "copy").rename(tmp_path / "copy0")

    def failing(original, countdown):
        def step(*arguments, **options):
            if next(countdown) == 0:
                raise Crash
            return original(*arguments, **options)

        return step

    for steps in itertools.count():
        folder = shutil.copytree(tmp_path / "0", tmp_path / f"run{steps}")
        shutil.rmtree(tmp_path / "copy", ignore_errors=True)
        copy = shutil.copytree(tmp_path / "copy0", tmp_path / "copy")
        with SessionWriter(folder) as session, monkeypatch.context() as patch:
            stage, record = staged(session, b"new")
            countdown = itertools.count(steps, -1)
            for name in ("rename", "replace", "unlink", "mkdir"):
                patch.setattr(Path, name, failing(getattr(Path, name), countdown))
            try:
                {
                    "replace": lambda: session.accept(stage, record),  # noqa: B023
                    "reject": lambda: session.reject(stage, record, "failed", "why"),  # noqa: B023
                    "mark_bad": lambda: session.retire(TRIAL, "marked_bad", "why"),
                    "attach": lambda: attach(session, b"vid"),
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


def flip(file):
    file.write_bytes(file.read_bytes().replace(b"new", b"New").replace(b"bad", b"Bad"))


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda s: flip(s / WIFI[0]), "checksum differs"),
        (lambda s: flip(s / VIDEO), "checksum differs"),
        (lambda s: flip(next(s.glob("rejected/*/user1/wifi/*"))), "checksum differs"),
        (lambda s: (s / WIFI[0]).write_bytes(b""), "0 bytes, recorded as"),
        (lambda s: (s / WIFI[1]).unlink(), "missing"),
        (lambda s: (s / layout.record_file(TRIAL)).unlink(), "no record lists it"),
        (lambda s: (s / layout.record_file(TRIAL)).write_text("{"), "not valid JSON"),
        (lambda s: (s / "rig.yaml").unlink(), "rig.yaml: missing"),
        (lambda s: (s / "rig.yaml").write_text("format: 1\nname: other"), "edited since"),
    ],
)
def test_verify_finds_damage(session, damage, complaint):
    session.reject(*staged(session, b"bad"), "failed", "why")
    session.accept(*staged(session, b"new"))
    attach(session, b"new")
    assert not verify(session.folder).problems
    damage(session.folder)
    assert complaint in "\n".join(verify(session.folder).problems)


def test_the_verify_command_exits_zero_only_for_a_sound_session(session, xgait, tmp_path):
    session.accept(*staged(session, b"new"))
    assert "pending: user1-1-1 video" in xgait("verify", session.folder).stdout
    flip(session.folder / WIFI[0])
    assert WIFI[0].name in xgait("verify", session.folder, status=1).stderr
    assert "no checksums to verify" in xgait("verify", tmp_path, status=1).stderr
