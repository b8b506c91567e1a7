import json
import shutil
from datetime import datetime

import pytest

from acquire.coordinator.commands import Start
from acquire.drivers.camera.body import CardFile
from acquire.drivers.camera.ledger import Ledger
from rigs import XgaitError
from sessions.people import withdrawal
from sessions.people.consent import read_withdrawals, without_withdrawn
from sessions.people.notes import Note, read_notes
from sessions.people.participants import read_participants, read_visits
from sessions.plan import Plan
from sessions.session import open_session
from sessions.storage.verify import verify
from sessions.storage.writer import SessionWriter
from sim.live.disks import held_on_disks
from sim.offline import simulate_session
from tests.support.openssh import wait_until
from tests.support.signals import LAB
from tests.support.study import PLAN, RIG, mentions, record_study
from tests.support.toy_rig import Lab
from xgait_proc.withdrawal.study import open_withdrawal


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    return record_study(tmp_path_factory.mktemp("pristine"))


@pytest.fixture
def session(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "study" / "Labor [走] 1")


def withdraw(folder, user, *results):
    with open_withdrawal([folder], user, results, held_on_disks) as found:
        found.carry_out()
    return found


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def with_second_copy(session, copy):
    with SessionWriter.start(session, RIG, PLAN, second_copy=copy) as writer:
        writer.back_up()
    return copy


def test_everything_of_one_person_goes_and_nothing_of_anyone_else(session, tmp_path):
    with SessionWriter(session) as writer:
        for name in ("user1-4-2", "user11-4-2"):
            (writer.stage().folder / "take.json").write_text(json.dumps({"trial": name}))
        for number, text in enumerate(["User 1 came late", "user 11 came early"]):
            note = Note(when=datetime.now().astimezone(), text=text)
            writer.save(f"notes/{number}.json", note.model_dump_json())
    copy = with_second_copy(session, tmp_path / "copy")
    before = contents(tmp_path)
    found = withdraw(session.parent, 1)
    assert not found.missed and any("3 other notes" in line for line in found.notes)
    for folder in (session, copy):
        assert not mentions(folder, "user1-") and not mentions(folder, "User 1 ")
        result = verify(folder)
        assert (result.problems, result.trials, result.rejected) == ([], 2, 2)
        assert read_participants(folder).users.keys() == {2, 3} and len(read_notes(folder)) == 3
        assert (read_visits(folder).users.keys(), len(read_visits(folder).retakes)) == ({2}, 2)
    after = contents(tmp_path)
    others = [file for file in before if "user2" in str(file) or "user3" in str(file)]
    assert others and all(after[file] == before[file] for file in others)
    assert mentions(session, "user11-4-2")


def test_nothing_goes_without_the_confirmation(session, xgait):
    before = contents(session)
    refused = xgait("withdraw", session, "--user", 2, "--confirm", "user1", status=1)
    assert "user2, rejected" in refused.stdout and "Nothing was deleted" in refused.stderr
    assert contents(session) == before
    done = xgait("withdraw", session, "--user", 2, "--confirm", "user2")
    assert "camera's card" in done.stdout and not mentions(session, "user2")


def test_refusals(session, tmp_path):
    before = contents(session)
    (tmp_path / "paper/figures").mkdir(parents=True)
    with pytest.raises(XgaitError, match=r"nothing of user 9.*\[1, 2, 3\]"):
        withdraw(session, 9)
    with pytest.raises(XgaitError, match="holds no results"):
        withdraw(session, 1, tmp_path / "paper")
    with SessionWriter(session), pytest.raises(XgaitError, match="Another xgait is writing"):
        withdraw(session, 1)
    assert contents(session) == before
    (session / "user1/wifi/user2-4-2-r1.dat").touch()
    with pytest.raises(XgaitError, match="someone else's"):
        withdraw(session, 1)


def test_a_second_copy_that_is_away_or_a_crash_is_made_up_for_by_running_again(
    session, tmp_path, monkeypatch
):
    away = with_second_copy(session, tmp_path / "copy").rename(tmp_path / "away")

    def crash(traces):
        shutil.rmtree(traces.folder / "user1/trials")
        raise OSError("power cut")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="power cut"):
        patch.setattr(withdrawal.Traces, "delete", crash)
        withdraw(session, 1)
    assert "Mount it" in withdraw(session, 1).missed[0]
    assert len(read_withdrawals(session)[1].takes) == 2 and not verify(session).problems
    away.rename(tmp_path / "copy")
    assert not withdraw(session, 1).missed and not mentions(tmp_path, "user1")


def test_the_simulated_disks_lose_their_takes_and_movies(session):
    disk = session / ".sim/disks/video"
    (disk / "card").mkdir(parents=True)
    for trial in open_session(session):
        (spool := disk / "video" / trial.record.take).mkdir(parents=True)
        (disk / f"card/{trial.id.user}.MP4").write_text("movie")
        clip = CardFile(path=f"/DCIM/{trial.id.user}.MP4", size=5, modified=0)
        Ledger(clips=[clip]).write(spool)
    withdraw(session, 1)
    assert sorted(file.name for file in disk.glob("card/*")) == ["2.MP4", "3.MP4"]
    assert len(list(disk.glob("video/*"))) == 2


def test_nodes_delete_what_they_still_hold_when_the_session_resumes(tmp_path):
    lab = Lab(tmp_path)
    lab.add("video", late=True).can_download = False
    with lab.running(users=[1, 2], repetitions=1, duration=1) as coordinator:
        lab.reach("ready")
        coordinator.send(Start())
        lab.judged.get(timeout=120)
    assert lab.held()
    withdraw(lab.session, 1)
    with lab.running(users=[2], repetitions=1, duration=1):
        wait_until(lambda: not lab.held())
    assert not verify(lab.session).problems and not mentions(lab.session, "user1")


def test_resuming_never_records_them_again(tmp_path):
    rig = LAB.model_copy(update={"wifi": None})
    plan = Plan(users=[1, 2], activities=["sit"], repetitions=1, duration=0.2)
    simulate_session(rig, plan, tmp_path, jobs=1)
    withdraw(tmp_path, 1)
    assert simulate_session(rig, plan, tmp_path, jobs=1).rendered == 0
    assert [str(trial.id) for trial in open_session(tmp_path)] == ["user2-sit-1"]
    withdraw(tmp_path, 2)
    with pytest.raises(XgaitError, match="Everyone in the plan has withdrawn"):
        without_withdrawn(plan, tmp_path)
