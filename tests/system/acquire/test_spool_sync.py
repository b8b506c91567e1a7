import shutil

import pytest

from acquire.coordinator.unattended import Unattended
from sessions import layout
from sessions.names import TrialId
from sessions.records import StreamRecord, TrialRecord
from sessions.storage.history import read_history
from sessions.storage.staging import now
from sessions.storage.verify import verify
from sessions.storage.writer import SessionWriter
from tests.support.staged_takes import PLAN, RIG
from tests.support.toy_rig import Lab

TRIAL = TrialId(1, 1, 1)
FILE = layout.device_file(TRIAL, "toy/a", ".bin")


@pytest.fixture
def lab(tmp_path):
    """A session that ended with one take still on its nodes, and its movie still to come."""
    lab = Lab(tmp_path)
    lab.add("video", late=True)
    with SessionWriter.start(lab.session, RIG, PLAN, second_copy=tmp_path / "backup") as session:
        stage = session.stage()
        for name in ("toy/a", "video"):
            lab.devices[name].arm(stage.take)
            lab.devices[name].stop(stage.take)
        stage.path(FILE).write_text(stage.take)
        streams = {"toy/a": StreamRecord(), "video": StreamRecord(pending=True)}
        record = TrialRecord(trial=str(TRIAL), started=now(), duration_s=1, streams=streams)
        lab.take = session.accept(stage, record).take
        session.back_up()
    return lab


def resume(lab):
    operator = Unattended(retakes=0)
    with lab.running(operator.listen, repetitions=1, duration=1) as coordinator:
        operator.run(coordinator)


def test_a_copied_session_leaves_the_originals_takes_on_the_nodes(lab, tmp_path):
    study = lab.session
    lab.session = shutil.copytree(study, tmp_path / "rehearsal")
    resume(lab)
    lab.hear("is a copy of")
    assert (lab.held(), verify(lab.session).pending) == ([lab.take] * 2, [])

    lab.session = study
    resume(lab)
    assert lab.held() == []
    assert [file.read_text() for file in tmp_path.glob("backup/user1/video/*")] == [lab.take]


def test_a_take_is_released_only_once_its_second_copy_has_the_same_content(lab, tmp_path):
    (tmp_path / "backup" / FILE).write_text(lab.take.upper().replace("-", "_"))
    resume(lab)
    assert (lab.held(), (tmp_path / "backup" / FILE).read_text()) == ([], lab.take)


def test_an_empty_late_file_is_never_attached(lab):
    (lab.devices["video"].spool / lab.take / "card").write_bytes(b"")
    with lab.running(repetitions=1):
        lab.hear("is empty")
    [take] = read_history(lab.session)
    assert not take.counts and not any(lab.session.glob("user1/video/*"))
