"""`process --compare` and `--arrays`, and the same from Python."""

import csv
import re
import shutil
from functools import partial

import numpy as np
import pytest
from scipy import stats

from tests.support.results import write_study
from xgait_proc import (
    Analysis,
    XgaitError,
    compare_scores,
    open_session,
    open_study,
    read_csi,
    spectrogram,
    track_spectra,
)
from xgait_proc.batch.options import parse_rivals
from xgait_proc.batch.study import process_study
from xgait_proc.batch.trial import Settings
from xgait_proc.report.comparison import Comparison
from xgait_proc.report.distributions import tracker_cdfs
from xgait_proc.report.tracking import write_report
from xgait_proc.tracking.outside import read_track

TRIALS = ("user1-4-1", "user2-4-1", "user3-4-1")
LINKS = "wifi/r1,wifi/r2"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"), TRIALS)


@pytest.fixture(scope="module")
def walk(study):
    return Analysis(study / TRIALS[0], links=LINKS)


def test_other_trackers_are_scored_beside_ours(study, walk, tmp_path):
    (mine := tmp_path / "mine").mkdir()
    truth = walk.truth.positions
    beside = np.column_stack([np.arange(len(truth)) / 30, truth + np.array([0.3, 0])])
    np.savetxt(mine / "USER1-4-1.CSV", beside, delimiter=",", header="t,x,y")
    (mine / "user2-4-1.csv").write_text("t,x,y\n0,1,oops\n")
    out = tmp_path / "out"
    results = process_study(
        [study],
        Settings(out, links=LINKS),
        rivals=parse_rivals([f"my_$1={mine}", "paper"], out),
        jobs=1,
        report=partial(write_report, figures=True),
    )
    first, second, _ = csv.DictReader((out / "trials.csv").read_text().splitlines())
    assert float(first["my_$1_path_error"]) == pytest.approx(0.3, abs=0.01)
    assert second["my_$1_path_error"] == ""
    paper = Analysis(walk.trial, method="paper", links=LINKS).score()
    assert float(first["paper_path_error"]) == pytest.approx(paper.path_error, abs=1e-4)
    lacking, unreadable = results.rivals.notes
    assert "no track for 2 trials" in lacking and "user2-4-1.csv:2: 'oops'" in unreadable
    assert r"my\_\$1 & path & 1 & 0.300" in (out / "tables/trackers.tex").read_text()

    figures = {file.stem: file.read_bytes() for file in out.glob("figures/*.pdf")}
    assert {"trackers", "error-cdfs", "trial-user1-4-1"} <= figures.keys()
    for name, pdf in figures.items():
        inches = float(re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf)[1]) / 72
        assert inches <= (7 if name.startswith("trial") else 3.4) and b"/Type3" not in pdf


def test_the_interval_is_that_of_a_paired_t_test():
    rng = np.random.default_rng(0)
    ours = rng.gamma(2, 0.1, (12, 3))
    theirs = ours + rng.normal(0.05, 0.02, ours.shape)
    theirs[0] = np.nan
    path, *_ = Comparison({"xgait": ours, "mine": theirs}).differences
    expected = stats.ttest_rel(theirs[1:, 0], ours[1:, 0]).confidence_interval()
    assert path.trials == 11 and path.interval == pytest.approx(tuple(expected))


def test_every_distribution_reaches_one_inside_the_chart():
    errors = {"xgait": np.array([0.1, 0.1, 0.2]), "_lost": np.array([0.0, 0.2, 30.0])}
    figure = tracker_cdfs(errors).figure
    [axes] = figure.axes
    assert len(figure.legends[0].texts) == 2
    for line in axes.lines:
        x, y = line.get_data()
        assert y[0] == 0 and x[y == 1][0] < axes.get_xlim()[1]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMy tracker\r\n\r\nTime;Y;X\r\n0;2,5;1\r\n0,5;3;1,5\r\n",
        ",t,x,y,speed\n0,0,1,2.5,9\n1,0.5,1.5,3,9\n",
        "0.0e+00 1.0e+00 2.5e+00\n5.0e-01 1.5e+00 3.0e+00\n",
        "# x,y,t\n1,2.5,0\n1.5,3,0.5\n",
    ],
)
def test_a_track_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "track.csv").write_bytes(text.encode())
    times, positions = read_track(tmp_path / "track.csv")
    assert times.tolist() == [0, 0.5] and positions.tolist() == [[1, 2.5], [1.5, 3]]


def test_our_own_track_scores_the_same_when_it_is_handed_back(walk):
    track = track_spectra(walk.spectra, start=walk.truth.positions[0])
    scores = {"xgait": [walk.score(), None], "again": [walk.score(track), None]}
    path, end = compare_scores(scores).differences
    assert abs(path.mean) < 0.01 and (end.trials, end.interval) == (1, None)
    assert walk.score("wifi").path_error == walk.score(links="wifi").path_error


def test_raw_signals_are_on_the_timeline_of_the_spectra(study, tmp_path):
    """A log that lacks its first packets began later, which only the motion can show."""
    late = shutil.copytree(study, tmp_path / "late") / "user1/wifi/user1-4-1-r2.dat"
    content = late.read_bytes()
    record = 2 + int.from_bytes(content[:2], "big")
    late.write_bytes(content[150 * record :])
    signals = Analysis(late, links="wifi,acoustic/r1").signals
    assert signals["wifi/r2"].times[0] - signals["wifi/r1"].times[0] == pytest.approx(0.3, abs=0.05)
    assert (
        signals["wifi/r1"].values.shape[1:3] == (30, 3) and signals["acoustic/r1"].values.ndim == 1
    )


def test_process_writes_the_arrays_and_drops_them_when_they_are_stale(study, tmp_path):
    copy = shutil.copytree(study, tmp_path / "study", ignore=shutil.ignore_patterns("user[23]"))
    process_study([copy], Settings(tmp_path / "out", links=LINKS, arrays=("npz",)), jobs=1)
    truth = copy / "user1/track_groundTruth/user1-4-1.npy"
    with np.load(tmp_path / "out/arrays/user1-4-1.npz") as arrays:
        assert np.array_equal(arrays["truth_positions"], np.load(truth))
        assert len(arrays["wifi_r1_csi"]) == len(arrays["wifi_r1_csi_times"]) > 1000
    truth.unlink()
    process_study([copy], Settings(tmp_path / "out", links=LINKS), jobs=1)
    assert not (tmp_path / "out/arrays").exists()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda walk, study: Analysis(__file__), "in no session"),
        (lambda walk, study: Analysis("none.dat"), "neither a file nor a trial"),
        (lambda walk, study: Analysis(open_session(study)), r"session\['user1-4-1'\]"),
        (lambda walk, study: Analysis(None), "NoneType"),
        (lambda walk, study: track_spectra(walk.spectra["wifi/r1"], (0, 0)), "takes 2 links"),
        (lambda walk, study: track_spectra(walk.spectra, "door"), r"must be \(x, y\)"),
        (lambda walk, study: walk.score(np.zeros((9, 2))), "give both"),
        (lambda walk, study: walk.score(np.arange(9), np.zeros((2, 9))), r"metres as \(N, 2\)"),
        (lambda walk, study: walk.score([1, 0], np.zeros((2, 2))), "go backwards"),
        (lambda walk, study: walk.ppvp(directions=0), "all above 0"),
        (lambda walk, study: walk.track(links=[1, 2]), "no links called '1'"),
        (lambda walk, study: open_study(str(study))[0][:2], "has no trial"),
        (lambda walk, study: read_csi("none.dat"), "none.dat"),
        (lambda walk, study: read_csi(walk.trial), "takes the path of a file"),
        (lambda walk, study: spectrogram([1j], sigma=2, hop=1, size=8, half_band=9), "below size"),
        (lambda walk, study: compare_scores({"a": [None], "b": []}), "0 and 1 scores"),
        (lambda walk, study: parse_rivals(["mine"], study), "neither NAME=FOLDER"),
        (lambda walk, study: parse_rivals(["mine=none"], study), "not a folder"),
    ],
)
def test_natural_mistakes_are_explained(walk, study, call, message):
    with pytest.raises(XgaitError, match=message):
        call(walk, study)
