import shutil

from tests.support.paths import FIXTURES
from xgait_proc.learning.data.captures import captures_at, find_captures

SESSION = FIXTURES / "0.1.0" / "session"
LOG = "user1/wifi/user1-1-1-r1.dat"


def test_a_session_is_found_whatever_the_case_of_its_rig_file(tmp_path):
    session, table = tmp_path / "session", tmp_path / "table"
    shutil.copytree(SESSION, session)
    table.mkdir()
    shutil.copy(session / LOG, table / "a.dat")
    (table / "labels.csv").write_text("file,user\na.dat,ann\n")
    expected = [capture.name for capture in find_captures([tmp_path])]
    assert "session/user1-1-1" in expected

    (session / "rig.yaml").rename(session / "RIG.YAML")
    assert [capture.name for capture in find_captures([tmp_path])] == expected
    assert [capture.name for capture in captures_at([session / LOG])] == ["user1-1-1"]


def test_one_person_has_one_name_across_files(tmp_path):
    tables = {
        "a": "file,user\n1.dat,ann\n2.dat,user3\n",
        "b": "file,Subject\n1.dat,Ann\n2.dat,3\n3.dat,bo\n4.dat,User03\n",
    }
    for name, text in tables.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "labels.csv").write_text(text)
    people = [capture.participant for capture in find_captures([tmp_path])]
    assert people == ["ann", "user3", "ann", "user3", "bo", "user3"]
