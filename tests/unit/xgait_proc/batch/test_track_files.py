import shutil

import pytest

from rigs import XgaitError
from sessions.selection import EVERYTHING, Selection
from tests.support.results import LINKS, copy_old_results, visible, write_study
from xgait_proc.batch.study import process_study
from xgait_proc.batch.trial import Settings
from xgait_proc.method import PAPER


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("pristine"))


@pytest.fixture
def study(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "study")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def process(study, out, selection=EVERYTHING, **settings):
    process_study([study], Settings(out, links="wifi", **settings), selection=selection, jobs=1)


def test_a_removed_or_renamed_trial_leaves_nothing_behind(study, out):
    process(study, out, pin_end=True)
    (out / "tracks/mine.csv").write_text("t,x,y\n")
    shutil.rmtree(study / "user2")
    for file in list(study.glob("user1/*/*")):
        file.rename(file.with_name(file.name.replace("-4-1", "-4-3")))
    process(study, out)
    assert set(visible(out)) == {"tracks/user1-4-3.csv", "store/user1-4-3.npz", "tracks/mine.csv"}


def test_a_filtered_run_keeps_other_tracks_only_while_they_are_current(study, out):
    only_first = Selection(users=[1])
    process(study, out)
    process(study, out, only_first)
    assert (out / "tracks/user2-4-1.csv").exists()
    process(study, out, only_first, method=PAPER)
    assert list(visible(out / "tracks")) == ["user1-4-1.csv"]
    process(study, out)
    (study / "user2/wifi/user2-4-1-r3.dat").unlink()
    process(study, out, only_first)
    assert list(visible(out / "tracks")) == ["user1-4-1.csv"]


@pytest.mark.parametrize(
    "name", ["trials.csv", "report.html", "ignored.csv", "tracks/user1-4-1.csv"]
)
def test_a_file_of_the_users_is_never_replaced(study, out, name):
    (out / name).parent.mkdir(parents=True)
    (out / name).write_text("file,reason\nmine,typed\n")
    before = visible(out)
    with pytest.raises(XgaitError, match=f"will not replace them: {name}"):
        process(study, out)
    assert visible(out) == before


def test_an_edited_track_is_the_users_whichever_release_wrote_it(study, out):
    process(study, out)
    for folder in (out, copy_old_results(out.with_name("old"))):
        track = folder / "tracks/user2-4-1.csv"
        track.write_text(track.read_text() + "9.000,1.0000,1.0000\n")
        before = visible(folder)
        with pytest.raises(XgaitError, match=r"replace them: tracks/user2-4-1\.csv\."):
            process(study, folder)
        assert visible(folder) == before


def test_results_of_the_first_release_resume(study, out, xgait):
    copy_old_results(out)
    shutil.rmtree(study / "user2")
    xgait("process", study, "--out", out, *LINKS)
    expected = {"tracks/user1-4-1.csv", "store/user1-4-1.npz", "trials.csv", "report.html"}
    assert set(visible(out)) == expected


def test_an_export_or_another_session_is_no_place_for_results(study, pristine, out, xgait):
    xgait("export", study, "--out", out, "--consented", 1, *LINKS)
    for folder, kind in ((out, "an export"), (out / "more", "an export"), (study, "a session")):
        with pytest.raises(XgaitError, match=f"is {kind}"):
            process(pristine, folder)
