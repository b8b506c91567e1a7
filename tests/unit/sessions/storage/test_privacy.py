import os
import shutil
import stat

import pytest

from sessions import layout
from sessions.storage.atomic import make_private_folder, write_atomically
from sessions.storage.writer import SessionWriter, stored_setup
from tests.support.paths import ROOT
from tests.support.staged_takes import PLAN, RIG, attach, staged

pytestmark = pytest.mark.skipif(os.name != "posix", reason="permissions are POSIX's")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def open_personal_files(session):
    tops = [top for pattern in layout.PERSONAL_DATA for top in session.glob(pattern)]
    files = [file for top in tops for file in (top, *top.rglob("*")) if file.is_file()]
    assert len(files) > 5
    return [file for file in files if mode(file) & stat.S_IRWXO]


def record(folder, second_copy=None):
    with SessionWriter.start(folder, RIG, PLAN, second_copy=second_copy) as session:
        session.reject(*staged(session, b"bad"), "failed", "why")
        session.accept(*staged(session, b"old"))
        attach(session, b"vid")
        session.back_up()
        session.accept(*staged(session, b"new"))
        session.save(layout.PARTICIPANTS_FILE, "users: {1: {consent: signed}}")
        session.back_up()


def test_a_session_and_its_second_copy_are_closed_to_other_accounts(tmp_path):
    record(tmp_path / "study", tmp_path / "backup")
    for folder in (tmp_path / "study", tmp_path / "backup"):
        assert mode(folder) == 0o700
        assert open_personal_files(folder) == []


def test_colleagues_can_still_work_in_a_group_shared_folder(tmp_path):
    os.umask(0o002)
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab").chmod(0o2775)
    record(study := tmp_path / "lab" / "study")
    assert mode(study) & 0o777 == 0o770
    assert all(mode(path) & 0o060 == 0o060 for path in study.rglob("*"))
    assert open_personal_files(study) == []


@pytest.mark.parametrize(
    ("parent", "expected"),
    [(0o755, 0o700), (0o750, 0o700), (0o1777, 0o700), (0o770, 0o750), (0o2750, 0o750)],
)
def test_the_group_is_let_in_only_where_the_parent_is_set_up_for_it(tmp_path, parent, expected):
    tmp_path.chmod(parent)
    make_private_folder(tmp_path / "data")
    write_atomically(tmp_path / "still.jpg", b"", private=True)
    assert mode(tmp_path / "data") & 0o777 == expected
    assert mode(tmp_path / "still.jpg") == expected & 0o666


def test_resuming_closes_an_old_session_and_leaves_the_users_own_choices(tmp_path):
    old = shutil.copytree(ROOT / "tests/fixtures/0.1.0/session", tmp_path / "old")
    old.chmod(0o755)
    (old / "script.sh").write_text("")
    SessionWriter.start(old, *stored_setup(old), simulated=True).close()
    assert (mode(old), mode(old / "script.sh"), open_personal_files(old)) == (0o700, 0o644, [])

    old.chmod(0o750)
    SessionWriter.start(old, *stored_setup(old), simulated=True).close()
    assert mode(old) == 0o750
