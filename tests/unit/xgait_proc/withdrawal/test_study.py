import json
import shutil

import pytest

from sessions.people.participants import read_participants
from sessions.session import open_session
from sessions.storage.verify import verify
from tests.support.paths import ROOT
from tests.support.results import LINKS, copy_old_results, visible, write_study
from tests.support.study import mentions, record_study
from xgait_proc import show
from xgait_proc.batch.study import process_study
from xgait_proc.batch.trial import Settings
from xgait_proc.derived.folder import open_derived, people_behind, people_pooled_in
from xgait_proc.derived.registry import remembered
from xgait_proc.export import draft
from xgait_proc.export import study as exporting
from xgait_proc.report.tables import every_trial

CACHE = f"fits/{'0' * 24}.model"


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pristine")
    record_study(folder / "ours")
    record_study(folder / "other")
    write_study(folder / "foreign")
    return folder


@pytest.fixture
def session(pristine, tmp_path):
    return shutil.copytree(pristine / "ours/session", tmp_path / "lab/data/study")


@pytest.fixture
def foreign(pristine, tmp_path):
    return shutil.copytree(pristine / "foreign", tmp_path / "lab/data/foreign")


@pytest.fixture
def far(tmp_path):
    """A place that no search near the study reaches."""
    (folder := tmp_path / "another/disk").mkdir(parents=True)
    return folder


@pytest.fixture
def withdraw(xgait):
    def run(study, *options, status=0):
        return xgait("withdraw", study, "--user", 1, "--confirm", "user1", *options, status=status)

    return run


def process(out, *studies):
    def table(results, folder):
        folder.write("trials.csv", every_trial(results).csv_text())

    process_study(studies, Settings(out, links="wifi/r1,wifi/r2"), jobs=1, report=table)
    return out


def train(out, study, users, source=None):
    people = people_behind(t.files.values() for t in open_session(study) if t.id.user in users)
    with open_derived(
        out, "train", people + (people_pooled_in(source) if source else [])
    ) as folder:
        folder.write("weights.safetensors", "weights")
        (out / "fits").mkdir()
        (out / CACHE).touch()
    return out


def old_model(out, inputs, **card):
    shutil.copytree(ROOT / "tests/fixtures/0.1.0/models/default", out)
    changed = json.loads((out / "model.json").read_text()) | {"classes": ["sit", "walk"]} | card
    (out / "model.json").write_text(json.dumps(changed))
    (out / "inputs.csv").write_text("file,sha256\n" + "".join(f"{file},0\n" for file in inputs))
    return out


def test_every_folder_is_listed_and_cleared_without_being_named(session, far, xgait, withdraw):
    export = far / "pub"
    xgait("export", session, "--out", export, "--include", "attributes", *LINKS)
    model = train(far / "model", session, [1, 2])
    adapted = train(far / "adapted", session, [2], source=model)
    of_export = train(far / "of-export", export, [1])
    unrelated = train(far / "unrelated", session, [2])
    results = process(far / "results", session)
    (model / "fits/mine.txt").touch()
    listed = xgait("withdraw", session, "--user", 1, status=1).stdout
    assert all(f"{out}:" in listed for out in (export, model, adapted, of_export, results))
    withdraw(session)
    assert not mentions(far, "user1") and (results / "tracks/user2-4-1.csv").exists()
    left = [set(visible(out)) for out in (model, adapted, of_export, unrelated)]
    assert left == [{"fits/mine.txt"}, set(), set(), {"weights.safetensors", CACHE}]
    assert (verify(export).problems, verify(export).trials) == ([], 1)
    assert read_participants(export).users.keys() == {2}
    assert json.loads((export / "senario_cfg.json").read_text())["users_list"] == [2]
    assert "| Wi-Fi CSI | 1 | 2 |" in (export / "DATASHEET.md").read_text("utf-8")
    withdraw(session, "--results", model)


def test_the_same_number_in_another_study_is_someone_else(pristine, session, far, xgait, withdraw):
    other = pristine / "other/session"
    model = train(far / "model", other, [1])
    both = process(far / "both", session, other)
    xgait("export", session, other, "--out", far / "pub", *LINKS)
    withdraw(session, "--results", model)
    assert (model / "weights.safetensors").exists()
    assert [file.parent.name for file in both.glob("tracks/*/user1*")] == ["session"]
    assert [folder.parent.name for folder in far.glob("pub/*/user1")] == ["session"]
    assert not verify(far / "pub").problems


def test_a_moved_study_with_bare_file_names_is_known_by_its_recordings(foreign, far, withdraw):
    for file in list(foreign.glob("user*/*/*")):
        file.rename(file.with_name(file.name.removeprefix("user")))
    model = train(far / "model", foreign, [1, 2])
    withdraw(foreign.rename(foreign.with_name("renamed")))
    assert not visible(model)


def test_a_moved_folder_is_found_or_else_reported(session, far, tmp_path, withdraw):
    train(tmp_path / "lab/near", session, [1])
    train(far / "lost", session, [1])
    shutil.rmtree(train(far / "deleted", session, [1]))
    (hidden := far / "a/b/c/d").mkdir(parents=True)
    (far / "lost").rename(hidden / "found")
    moved = (tmp_path / "lab").rename(tmp_path / "moved")
    errors = withdraw(moved / "data/study", status=1).stderr
    assert "lost held user 1" in errors and "deleted held" not in errors
    assert not visible(moved / "near") and visible(hidden / "found")
    withdraw(moved / "data/study", "--results", hidden / "found")
    assert not visible(hidden / "found")


def test_a_folder_that_cannot_be_found_can_be_forgotten(session, far, withdraw):
    shutil.rmtree(train(far / "model", session, [1]))
    [entry] = remembered()
    entry.link.unlink()  # as if the state folder were on another disk
    withdraw(session, status=1)
    withdraw(session, "--forget", far / "model")
    withdraw(session)


def test_an_edited_file_stays_and_the_withdrawal_fails_until_it_is_gone(
    session, far, xgait, withdraw
):
    xgait("export", session, "--out", far / "pub", *LINKS)
    table, sheet = process(far / "results", session) / "trials.csv", far / "pub/DATASHEET.md"
    for file in (table, sheet):
        file.write_text(file.read_text("utf-8") + "my remark\n", "utf-8")
    for _ in range(2):
        assert f"{table} is not as xgait wrote it" in withdraw(session, status=1).stderr
    assert all("my remark" in file.read_text("utf-8") for file in (table, sheet))
    table.unlink()
    withdraw(session)
    assert not mentions(far, "user1")


def test_a_killed_export_is_cleared(session, far, xgait, withdraw, monkeypatch):
    def kill(*arguments):
        patch.setattr(draft, "_empty", lambda folder: None)
        patch.setattr(shutil, "rmtree", lambda folder, ignore_errors: None)
        raise OSError("killed")

    with monkeypatch.context() as patch:
        patch.setattr(exporting, "describe_export", kill)
        xgait("export", session, "--out", far / "pub", *LINKS, status=1)
    assert mentions(far / ".pub.partial", "user1")
    withdraw(session)
    assert not list(far.iterdir())
    withdraw(session)


def test_folders_of_the_first_release_are_cleared(foreign, far, withdraw):
    for file in list(foreign.glob("user1/*/*")):
        file.rename(file.with_name(file.name.removeprefix("user")))
    of_console = copy_old_results(foreign.with_name("foreign-results"))
    shutil.copytree(foreign / "user2", far / ".pub.partial/user2")
    shutil.copytree(foreign / "user1", far / ".pub.partial/user1")
    model = old_model(far / "model", foreign.glob("user1/wifi/*"))
    adapted = old_model(far / "adapted", foreign.glob("user2/wifi/*"), adapted_from="model")
    unrelated = old_model(far / "unrelated", foreign.glob("user2/wifi/*"))
    for folder in (model, of_console):
        (folder / "fits").mkdir()
        (folder / "fits/mine.model").touch()
    before = visible(unrelated)
    named = [
        word for out in (model, adapted, unrelated, far / "pub") for word in ("--results", out)
    ]
    withdraw(foreign, *named)
    kept = {"tracks/user2-4-1.csv", "store/user2-4-1.npz", "fits/mine.model"}
    assert set(visible(of_console)) == kept
    assert (set(visible(model)), visible(adapted)) == ({"fits/mine.model"}, {})
    assert visible(unrelated) == before and not (far / ".pub.partial").exists()


def test_an_old_model_whose_source_is_gone_is_not_passed_as_clear(foreign, far, withdraw):
    adapted = old_model(far / "adapted", foreign.glob("user2/wifi/*"), adapted_from="gone")
    assert "Nothing tells whose" in withdraw(foreign, "--results", adapted, status=1).stderr


def test_recordings_behind_a_link_are_not_passed_as_gone(foreign, far, withdraw):
    (foreign / "user1").symlink_to((foreign / "user1").rename(far / "walks"))
    assert f"Delete {far / 'walks'}" in withdraw(foreign, status=1).stderr


def test_a_copy_of_an_export_is_cleared_after_its_original(session, far, xgait, withdraw):
    xgait("export", session, "--out", far / "pub", *LINKS)
    copy = shutil.copytree(far / "pub", far / "copy")
    withdraw(session)
    withdraw(session, "--results", copy)
    assert not mentions(far, "user1") and not verify(copy).problems


def test_an_old_folder_that_was_cleared_once_is_not_overlooked_later(foreign, far, xgait, withdraw):
    withdraw(foreign, "--results", copy_old_results(far / "old"))
    second = ("withdraw", foreign, "--user", 2, "--confirm", "user2")
    assert "whose study is not known" in xgait(*second, status=1).stderr
    xgait(*second, "--results", far / "old")
    assert not visible(far / "old")


def test_their_pictures_go_unless_edited_and_other_peoples_stay(foreign, far, withdraw):
    first, *_, last = open_session(foreign)
    assert (first.id.user, last.id.user != 1) == (1, True)
    show(first, far / "trial.svg")
    show(first.files["wifi/r1"], far / "edited.svg")
    show(first.files["wifi/r1"], far / "reused.svg")
    show(last.files["wifi/r1"], far / "reused.svg")
    with (far / "edited.svg").open("a") as picture:
        picture.write("<!-- mine -->")
    said = withdraw(foreign, status=1)
    assert "trial.svg" in said.stdout and "edited.svg is not as xgait wrote it" in said.stderr
    assert sorted(file.name for file in far.iterdir()) == ["edited.svg", "reused.svg"]
