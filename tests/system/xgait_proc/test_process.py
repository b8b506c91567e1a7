import csv
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rigs import XgaitError, dump_model
from sessions.selection import Selection
from tests.support.signals import LAB, write_trial
from xgait_proc import trial_links
from xgait_proc.batch.study import process_study
from xgait_proc.batch.trial import Settings
from xgait_proc.method import DEFAULT, PAPER
from xgait_proc.report.tracking import write_report

TRIALS = ["user1-4-1", "user1-4-2", "user1-9-1", "user2-4-1"]


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pristine")
    (folder / "rig.yaml").write_text(dump_model(LAB))
    for name in TRIALS:
        write_trial(folder, name)
    return folder


@pytest.fixture
def session(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "Labor <b>走 1")


@pytest.fixture
def reads(monkeypatch):
    """The names of the recordings that processing opens."""
    names, real = [], trial_links.read_recording

    def counted(file, *rest):
        names.append(file.name)
        return real(file, *rest)

    monkeypatch.setattr(trial_links, "read_recording", counted)
    return names


def process(folder, out, **settings):
    return process_study([folder], Settings(out, **settings), jobs=1)


def report(folder, out, **settings):
    process_study([folder], Settings(out, **settings), jobs=1, report=write_report)
    return (out / "report.html").read_text(encoding="utf-8")


def table(out):
    with (out / "trials.csv").open(encoding="utf-8") as file:
        return {row["trial"]: row for row in csv.DictReader(file)}


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_the_command_writes_tracks_a_table_and_a_report_and_leaves_the_session_alone(
    xgait, session, tmp_path
):
    before, out = contents(session), tmp_path / "out"
    result = xgait("process", session, "--out", out, "--pin-end", "--link-sweep", "--figures")
    assert "4/4" in result.stderr
    assert str(out / "report.html") in result.stdout
    assert contents(session) == before
    assert sorted(file.stem for file in (out / "tracks").iterdir()) == TRIALS
    track = np.genfromtxt(out / "tracks/user1-4-2.csv", delimiter=",", names=True)
    assert track.dtype.names == ("t", "x", "y")
    np.testing.assert_allclose(
        [track["x"][-1], track["y"][0], track["y"][-1]], [3.25, 3.5, 1], atol=0.2
    )
    assert all(float(row["path_error"]) < 0.1 for row in table(out).values())
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "Labor &lt;b&gt;走 1" in page
    assert all(
        text in page for text in ("Oracle", "End pinned", "Win ratios", "by user", "by path")
    )
    assert set(re.findall(r'src="(\w+):', page)) == {"data"}
    assert (
        len(list(out.glob("figures/*.pdf")))
        == len(list(out.glob("figures/*.csv")))
        == page.count("<img")
    )


def test_gaps_are_reported_and_stop_nothing(session, tmp_path):
    user = session / "user1"
    (user / "wifi/user1-4-1-r1.dat").unlink()
    (user / "wifi/user1-4-2-r2.dat").write_bytes(b"")
    soundfile.write(user / "acoustic/user1-4-2-r1.wav", np.zeros(200_000), 48_000)
    headless = user / "acoustic/user1-9-1-r3.wav"
    headless.write_bytes(headless.read_bytes()[44:])
    shutil.copy(user / "track_groundTruth/user1-4-1.npy", user / "track_groundTruth/user1-4-2.npy")
    (user / "track_groundTruth/user1-9-1.npy").unlink()
    (session / "user2/track_groundTruth/user2-4-1.npy").write_text("not an array")
    (user / "wifi/user1-1-1-r1.dat").write_text("=not a log")
    shutil.copy(user / "wifi/user1-9-1-r1.dat", user / "wifi/user1-77-1-r1.dat")
    page = report(session, tmp_path / "out")
    rows = table(tmp_path / "out")
    assert {name: (row["tracked"], row["links"], row["truth"]) for name, row in rows.items()} == {
        "user1-1-1": ("0", "0", "none"),
        "user1-4-1": ("1", "5", "scored"),
        "user1-4-2": ("1", "4", "misnumbered"),
        "user1-9-1": ("1", "6", "none"),
        "user1-77-1": ("0", "1", "none"),
        "user2-4-1": ("1", "6", "unreadable"),
    }
    assert not rows["user1-9-1"]["path_error"]
    for cause in (
        "silent",
        "0 CSI records",
        "no Intel 5300",
        "takes 2 usable links",
        "misnumbered truth",
    ):
        assert cause in page


def test_tracks_depend_on_neither_the_truth_nor_the_route(session, tmp_path):
    process(session, tmp_path / "a")
    for truth in session.glob("*/track_groundTruth"):
        shutil.rmtree(truth)
    rig = LAB.model_dump()
    rig["paths"][9]["points"] = [(3.25, 1), (0, 0), (1, 3)]
    (session / "rig.yaml").write_text(dump_model(type(LAB).model_validate(rig)))
    process(session, tmp_path / "b")
    assert contents(tmp_path / "a/tracks") == contents(tmp_path / "b/tracks")


def test_a_second_run_makes_only_what_a_change_affects(session, tmp_path, reads):
    out = tmp_path / "out"
    first, tracks = process(session, out).rows, contents(out / "tracks")
    assert len(reads) == 24
    assert max(file.stat().st_size for file in (out / "store").iterdir()) < 200_000
    reads.clear()
    (out / "tracks/user1-4-1.csv").unlink()
    (out / "store/user2-4-1.npz").write_bytes(b"PK cut short")
    os.utime(session / "user1/wifi/user1-4-2-r2.dat")
    assert [summary for _, summary in process(session, out).rows] == [
        summary for _, summary in first
    ]
    assert contents(out / "tracks") == tracks
    assert [name for name in reads if not name.startswith("user2")] == ["user1-4-2-r2.dat"]
    reads.clear()
    rig = session / "rig.yaml"
    rig.write_text(rig.read_text().replace("[4.0, 0.0, 0.8]", "[4.2, 0.0, 0.8]"))
    process(session, out)
    assert not reads
    assert contents(out / "tracks")[Path("user1-4-1.csv")] != tracks[Path("user1-4-1.csv")]
    process(session, out, method=replace(DEFAULT, acoustic=PAPER.acoustic))
    assert {Path(name).suffix for name in reads} == {".wav"}


def test_a_trial_that_can_no_longer_be_read_loses_its_old_track(session, tmp_path):
    process(session, tmp_path / "out")
    for file in session.glob("user2/*/*-r?.*"):
        file.write_bytes(b"")
    assert process(session, tmp_path / "out").tracked == 3
    assert not (tmp_path / "out/tracks/user2-4-1.csv").exists()


def test_workers_give_the_same_bytes(pristine, tmp_path):
    process(pristine, tmp_path / "one")
    process_study([pristine], Settings(tmp_path / "two"), jobs=2)
    assert contents(tmp_path / "one/tracks") == contents(tmp_path / "two/tracks")


def test_a_cluster_that_loses_a_worker_gives_the_same_results(pristine, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    for copy in range(6):
        (tmp_path / "study").mkdir(exist_ok=True)
        shutil.copytree(pristine, tmp_path / f"study/day{copy}", copy_function=os.link)
    local = process(tmp_path / "study", tmp_path / "local")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, silence_logs=50, **options) as cluster:
        victims = [cluster.workers[0].pid]

        def kill_one(done, total):
            if done == 3:
                os.kill(victims.pop(), 9)

        settings, address = Settings(tmp_path / "far"), cluster.scheduler_address
        far = process_study([tmp_path / "study"], settings, scheduler=address, progress=kill_one)
    assert not victims
    assert [summary for _, summary in far.rows] == [summary for _, summary in local.rows]
    assert contents(tmp_path / "far/tracks") == contents(tmp_path / "local/tracks")
    assert (tmp_path / "far/tracks/day5/user2-4-1.csv").exists()


def test_selection_and_refusals(pristine, tmp_path):
    chosen = process_study(
        [pristine], Settings(tmp_path, links="WIFI"), selection=Selection([1], ["9"])
    )
    [(job, summary)] = chosen.rows
    assert (str(job.trial.id), summary.main, len(summary.links)) == ("user1-9-1", "wifi", 3)
    with pytest.raises(XgaitError, match="Did you mean 'acoustic'"):
        process(pristine, tmp_path, links="accoustic")
    with pytest.raises(XgaitError, match="inside the session"):
        process(pristine, pristine / "out")


def test_one_link_is_reported_as_unable_to_track(pristine, tmp_path):
    page = report(pristine, tmp_path, links="wifi/r1")
    assert "takes 2 usable links" in page
    assert "<img" in page


def test_the_report_does_not_grow_with_the_trials(pristine, tmp_path):
    def enlarged(results, folder):
        write_report(replace(results, rows=results.rows * 5500), folder)

    process_study([pristine], Settings(tmp_path), jobs=1, report=enlarged)
    assert (tmp_path / "report.html").stat().st_size < 8_000_000
    assert len((tmp_path / "trials.csv").read_text().splitlines()) == 22_001


@pytest.mark.parametrize(
    ("method", "median", "p90", "end"),
    [(PAPER, 0.23, 0.4, 0.6), (DEFAULT, 0.15, 0.25, 0.28)],
    ids=["paper", "default"],
)
def test_real_walks(recordings, tmp_path, method, median, p90, end):
    accuracy = process(recordings / "witraj", tmp_path, method=method).accuracy()["wifi"]
    assert accuracy.trials == 24
    assert accuracy.path_median <= median
    assert accuracy.path_p90 <= p90
    assert accuracy.end_median <= end
    assert accuracy.length_ratio == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("method", [PAPER, DEFAULT], ids=["paper", "default"])
@pytest.mark.parametrize("links", ["wifi", "acoustic", "all"])
def test_the_published_layout_with_only_its_scenario_file(recordings, tmp_path, method, links):
    folder = tmp_path / "Laboratory"
    folder.mkdir()
    for name in ("user1", "senario_cfg.json"):
        (folder / name).symlink_to(recordings / "six-links" / name)
    errors = [e.path for e in process(folder, tmp_path / "out", method=method, links=links).written]
    assert len(errors) == 3
    assert np.median(errors) < (0.3 if method is PAPER else 0.068 if links == "all" else 0.12)


def test_reproduce_prints_our_figures_beside_the_published_ones(xgait, pristine, tmp_path):
    for room in ("Laboratory", "MeetingRoom"):
        shutil.copytree(pristine, tmp_path / "data/FusionGait" / room, copy_function=os.link)
    printed = xgait("reproduce", tmp_path / "data", "--out", tmp_path / "out").stdout
    assert re.search(r"MeetingRoom +4 +Wi-Fi points within 1 m +100.0% +about 45%", printed)
    assert "dynamic time warping" in printed


def test_a_run_waits_for_another_and_takes_over_when_that_is_killed(pristine, tmp_path):
    script = (
        "import sys; from pathlib import Path\n"
        "from xgait_proc.batch.study import Settings, process_study\n"
        "def stall(done, total):\n"
        "    if done == 2: print(flush=True); input()\n"
        "process_study([sys.argv[1]], Settings(Path(sys.argv[2]), links='wifi'), progress=stall)"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    options = ["--out", tmp_path, "--user", "2", "--links", "acoustic"]
    command = [sys.executable, "-m", "xgait_cli", "process", pristine, *options]
    with subprocess.Popen([sys.executable, "-c", script, pristine, tmp_path], **pipes) as first:
        first.stdout.readline()
        assert len(list(tmp_path.glob("tracks/*"))) == 2
        with subprocess.Popen(command, **pipes) as second:
            waiting = second.stderr.readline()
            first.kill()
            second.communicate()
    assert b"Waiting for another xgait" in waiting and second.returncode == 0
    assert [file.stem for file in tmp_path.glob("tracks/*")] == ["user2-4-1"]
