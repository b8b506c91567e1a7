import json
import shutil

import pytest

from rigs import XgaitError
from xgait_proc.derived import folder as writing
from xgait_proc.derived.folder import locked, open_derived, people_pooled_in
from xgait_proc.derived.ledger import JOURNAL_FILE
from xgait_proc.derived.people import Person
from xgait_proc.derived.registry import remembered

ANN, BEN = Person(user=1, place="a"), Person(user=2, place="a")


def run(out, files, people=(ANN,), command="train"):
    with open_derived(out, command, people) as folder:
        for name, content in files.items():
            folder.write(name, content)


def test_a_run_replaces_its_own_files_and_deletes_the_stale_but_keeps_the_users(tmp_path):
    run(tmp_path, {"a": "1", "old/b": "1", "edited": "1"})
    (tmp_path / "edited").write_text("mine")
    (tmp_path / "notes").write_text("mine")
    run(tmp_path, {"a": "2"})
    found = {file.name: file.read_text() for file in tmp_path.glob("[!.]*")}
    assert found == {"a": "2", "edited": "mine", "notes": "mine"}
    for name in ("edited", "notes"):
        with pytest.raises(XgaitError, match=f"will not replace them: {name}"):
            run(tmp_path, {name: "2"})


def test_a_refused_folder_is_left_untouched(tmp_path):
    (tmp_path / "model.json").write_text("{}")
    with pytest.raises(XgaitError, match=r"model\.json"):
        run(tmp_path, {})
    assert [file.name for file in tmp_path.iterdir()] == ["model.json"]


def test_a_folder_belongs_to_one_command_and_one_run_at_a_time(tmp_path):
    run(tmp_path, {}, command="evaluate")
    run(tmp_path, {"a": "1"})
    with pytest.raises(XgaitError, match="results of 'xgait train'"):
        run(tmp_path, {}, command="process")
    refused = pytest.raises(XgaitError, match="Another xgait")
    with open_derived(tmp_path, "train", []), refused, locked(tmp_path, wait=False):
        pass


@pytest.mark.parametrize("is_in_place", [False, True])
def test_a_run_that_is_killed_while_writing_resumes(tmp_path, monkeypatch, is_in_place):
    def die(file, content, sync):
        (file if is_in_place else tmp_path / ".a.0123abcd.partial").write_bytes(content)
        raise KeyboardInterrupt

    run(tmp_path, {"a": "1"})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writing, "write_atomically", die)
        run(tmp_path, {"a": "2"}, [BEN])
    assert people_pooled_in(tmp_path) == [ANN, BEN]
    with (tmp_path / JOURNAL_FILE).open("a") as journal:
        journal.write('["a", ["12')
    run(tmp_path, {"a": "2"}, [BEN])
    assert {file.name for file in tmp_path.iterdir()} == {".xgait", "a"}
    assert ((tmp_path / "a").read_text(), people_pooled_in(tmp_path)) == ("2", [BEN])


def test_a_ledger_cannot_claim_a_file_outside_its_folder(tmp_path):
    (outside := tmp_path / "thesis").write_text("mine")
    run(tmp_path / "out", {})
    lines = [json.dumps([name, [], None, None]) for name in ("../thesis", str(outside))]
    (tmp_path / "out" / JOURNAL_FILE).write_text("\n".join(lines))
    run(tmp_path / "out", {})
    assert outside.exists()


def test_the_state_folder_tells_a_moved_folder_from_a_deleted_one(tmp_path):
    run(tmp_path / "out", {"a": "1"})
    moved = (tmp_path / "out").rename(tmp_path / "moved")
    [entry] = remembered()
    assert (entry.folder.name, entry.summary.people, entry.is_deleted) == ("out", (ANN,), False)
    run(moved, {"a": "2"})
    shutil.rmtree(moved)
    [entry] = remembered()
    assert (entry.folder, entry.is_deleted) == (moved, True)
