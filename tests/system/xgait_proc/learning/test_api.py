"""Recognition from Python, and predictions that were made elsewhere."""

import csv
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from tests.support.learning_studies import write_logs
from xgait_proc import XgaitError, capture_table, evaluate, load_inputs, predict, train
from xgait_proc.learning.data.captures import find_captures
from xgait_proc.learning.data.pool import LeakError
from xgait_proc.learning.evaluation.evaluate import evaluate as run_experiment
from xgait_proc.learning.evaluation.experiment import Experiment
from xgait_proc.learning.models.own.maker import GivenMaker


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return write_logs(tmp_path_factory.mktemp("study"), users=(1, 2), repetitions=(1, 2))


@pytest.fixture(scope="module")
def inputs(study):
    return load_inputs(study, "activity", input="motion", jobs=1)


@pytest.fixture(scope="module")
def score(study, context):
    def scored(file, models=None, **settings):
        experiment = Experiment(task="activity").changed(**settings).comparing(models or {}, [file])
        return run_experiment(find_captures([study]), experiment, replace(context, makers={}))

    return scored


def svm():
    return make_pipeline(StandardScaler(), SVC(kernel="linear"))


def test_the_table_has_each_captures_labels_and_files(study):
    first, *others = capture_table(str(study))
    assert len(others) == 23 and first["files"] == {"wifi/r1": study / "1_1_sway_1.dat"}
    assert (first["capture"], first["user"], first["session"]) == ("1_1_sway_1", "user1", "01")


def test_the_splitter_gives_the_folds_and_the_score_of_evaluate(study, inputs, tmp_path):
    found = evaluate(
        study, "activity", model={"svm": svm(), "ours": "default"}, out=tmp_path, jobs=1
    )
    scores = cross_val_score(svm(), inputs.flat, inputs.y, cv=inputs.splitter)
    assert scores.mean() == pytest.approx(found.accuracy) and list(found.scores) == ["svm", "ours"]
    for fold in inputs.folds:
        assert set(inputs.captures[fold.test]) == {
            row["capture"]
            for row in csv.DictReader((tmp_path / "predictions.csv").read_text().splitlines())
            if row["fold"] == fold.name
        }
        assert set(inputs.labels("session")[fold.test]) == {fold.name}
    assert "svm & ours &" in (tmp_path / "tables/differences.tex").read_text()


def test_the_splitter_refuses_rows_that_were_dropped_or_reordered(inputs):
    order = np.random.default_rng(0).permutation(len(inputs))
    for rows in (order, np.arange(len(inputs) - 1)):
        with pytest.raises(LeakError, match="could cut a take"):
            cross_val_score(svm(), inputs.flat[rows], inputs.y[rows], cv=inputs.splitter)
    names = np.array(inputs.classes)[inputs.y]
    assert len(list(inputs.splitter.split(inputs.x, names))) == 2


def test_windows_stay_with_their_capture_and_people_lose_the_standing_channel(study):
    inputs = load_inputs(study, "user", split="capture", windows=3, bins=4, jobs=1)
    assert inputs.x.shape == (72, *inputs.shape) and inputs.shape[-1] == 4
    for learnt, tested in inputs.splitter.split():
        assert set(inputs.captures[learnt]).isdisjoint(inputs.captures[tested])
    assert np.abs(inputs.x.mean(2)).max() < 0.01 * np.abs(inputs.x).max()

    fold = inputs.folds[0]
    dataset = inputs.dataset(fold.test)
    sample, target = dataset[1]
    assert len(dataset) == len(fold.test) and target == inputs.y[fold.test[1]]
    assert np.array_equal(sample.numpy(), inputs.x[fold.test[1]])


def test_wifi_and_sound_share_one_grid_even_under_the_papers_method(walks):
    where = {"path": [1, 2, 3]}
    links = ["wifi/r1", "acoustic/r1"]
    inputs = load_inputs(walks / "home", "user", method="paper", links=links, where=where, jobs=1)
    assert inputs.links == links and inputs.shape[::2] == (2, 201)


def test_an_objects_key_follows_what_it_computes():
    def digest(scale):
        maker = GivenMaker(make_pipeline(FunctionTransformer(lambda x: scale * x), SVC()))
        return pickle.loads(pickle.dumps(maker)).digest(shape=(1,), classes=2)

    assert digest(2) == digest(2) != digest(3)


def test_an_estimator_from_python_predicts_without_its_code(study, tmp_path):
    card = train(study, "activity", model=svm(), out=tmp_path, jobs=1)
    [found] = predict(tmp_path, study / "2_1_wave_1.dat", closed_set=True, jobs=1)
    assert (card.model, found.answer) == ("python:Pipeline", "wave")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: evaluate(np.zeros((3, 2)), "user"), "Expected the path"),
        (lambda data: evaluate(data), "Say what to recognise"),
        (lambda data: evaluate(data, "user", splt="day"), "Did you mean 'split'"),
        (lambda data: evaluate(data, "user", where="room=home"), "where"),
        (lambda data: evaluate(data, "user", model=3), "neither a scikit-learn"),
        (lambda data: load_inputs(data, "user", split="random-windows"), "learnt from"),
        (lambda data: load_inputs(data, "user", shots=3), "takes no 'shots'"),
        (lambda data: predict(data, data), "has no model.json"),
        (lambda data: capture_table(data / "none"), "no such file"),
    ],
)
def test_natural_mistakes_are_explained(study, call, message):
    with pytest.raises(XgaitError, match=message):
        call(study)


def answers(inputs):
    """Return rows that are right except for the first three."""
    rows = [
        [inputs.captures[row], fold.name, inputs.classes[inputs.y[row]]]
        for fold in inputs.folds
        for row in fold.test
    ]
    for row in rows[:3]:
        row[2] = "wave" if row[2] != "wave" else "sway"
    return rows


def saved(folder, header, rows, separator=","):
    lines = [header.split(","), *rows]
    text = "My results\r\n\r\n" + "\r\n".join(separator.join(map(str, line)) for line in lines)
    (folder / "mine.csv").write_text(text, "utf-8-sig")
    return folder / "mine.csv"


def test_outside_answers_are_scored_beside_ours(score, inputs, tmp_path):
    rows = [[name, fold, answer.upper()] for name, fold, answer in answers(inputs)]
    found = score(saved(tmp_path, "Capture,Fold,Predicted", rows[::-1], ";"), {"ours": "default"})
    assert found.accuracy == 21 / 24 and found.scores["mine"].eer is None
    [(_, against, gain, _)] = found.differences.rows
    assert against == "ours" and any("cannot check" in warning for warning in found.warnings)
    assert float(gain) == pytest.approx(100 * (21 / 24 - found.scores["ours"].accuracy), abs=0.06)


def test_outside_probabilities_give_an_equal_error_rate(score, inputs, tmp_path):
    rows = [
        [name, *("0,8" if answer == each else "0,1" for each in ("wave", "shake", "sway"))]
        for name, _, answer in answers(inputs)
    ]
    found = score(saved(tmp_path, "capture,wave,shake,sway", rows, ";"))
    assert found.accuracy == 21 / 24 and 0.06 < found.scores["mine"].eer < 0.13


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[1:], "lacks 1 of the 12 captures"),
        (lambda rows: [*rows, rows[0]], "already predicted"),
        (lambda rows: [["x", "01", "sway"], *rows], r"mine.csv:4: the run has no capture 'x'"),
        (lambda rows: [[name, fold, 2] for name, fold, _ in rows], "'2' is no activity"),
        (lambda rows: [[name, "01", answer] for name, _, answer in rows], "in the fold '02'"),
    ],
)
def test_outside_predictions_must_match_the_folds(score, inputs, tmp_path, change, message):
    with pytest.raises(XgaitError, match=message):
        score(saved(tmp_path, "capture,fold,predicted", change(answers(inputs))))


def test_outside_predictions_cannot_be_audited(score):
    with pytest.raises(XgaitError, match="--model MODULE:NAME"):
        score(Path("mine.csv"), split="audit")
