import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from rigs import XgaitError, load_rig
from sessions.formats.intel5300 import encode_csi
from sessions.plan import load_plan
from tests.support.learning_studies import slow_log
from xgait_proc.learning.data.captures import captures_at, select
from xgait_proc.learning.evaluation.experiment import PLANS, Run
from xgait_proc.learning.model_files import load_saved
from xgait_proc.learning.predict import predict
from xgait_proc.learning.train import adapt, train

# The first test to need a simulated study renders it.
pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def model(logs, context, tmp_path_factory):
    """Knows `sway` and `wave`, and has never seen `shake`."""
    folder = tmp_path_factory.mktemp("model")
    train([logs], Run(task="activity", classes=("sway", "wave")), replace(context, out=folder))
    return folder


def new_logs(folder, activity):
    files = [folder / f"{activity}{number}.dat" for number in range(8)]
    for number, file in enumerate(files):
        file.write_bytes(slow_log(8, activity, 8, number))
    return captures_at(files)


def answers(folder, captures, **options):
    return [each.answer for each in predict(load_saved(folder), captures, jobs=1, **options)]


def test_the_commands_train_and_name_new_recordings(xgait, logs, tmp_path):
    said = xgait("train", logs, "--task", "activity", "--out", tmp_path / "model").stdout
    assert "Validation by" in said
    shutil.rmtree(tmp_path / "model/features")
    kinds = {file.suffix for file in (tmp_path / "model").glob("[!.]*.*")}
    assert kinds == {".json", ".safetensors", ".csv"}
    (tmp_path / "new.dat").write_bytes(slow_log(8, "wave", 8, 0))
    (tmp_path / "cut.dat").write_bytes(b"")
    files = tmp_path / "new.dat", tmp_path / "cut.dat"
    new, cut = json.loads(
        xgait("predict", tmp_path / "model", *files, "--json", "--closed-set").stdout
    )
    assert new["answer"] == "wave" and new["confidence"] > 0.6
    assert cut["answer"] == "unknown" and "0 CSI records" in cut["note"]


def test_what_it_has_never_seen_is_unknown(model, tmp_path):
    assert answers(model, new_logs(tmp_path, "sway")).count("sway") >= 6
    assert answers(model, new_logs(tmp_path, "shake")).count("unknown") >= 6
    assert "unknown" not in answers(model, new_logs(tmp_path, "shake"), closed_set=True)
    noise = np.random.default_rng(0).normal(0, 20, (80, 30, 3, 2)).view(complex)
    (tmp_path / "noise.dat").write_bytes(encode_csi(noise, np.arange(80) * 50_000))
    assert answers(model, captures_at([tmp_path / "noise.dat"])) == ["unknown"]


def test_adapting_adds_a_class_and_keeps_the_others(model, logs, context, tmp_path):
    run = Run(where={"activity": "shake", "session": "01"})
    adapted = adapt(model, [logs], run, replace(context, out=tmp_path / "adapted"))
    assert adapted.card.classes == ("sway", "wave", "shake")
    for activity in adapted.card.classes:
        named = answers(tmp_path / "adapted", new_logs(tmp_path, activity), closed_set=True)
        assert named.count(activity) >= 7


@pytest.mark.parametrize("layers", ["network", "head"])
def test_a_network_takes_in_a_new_person(logs, context, tmp_path, layers):
    one_day = {"session": ("01",)}
    # These people differ only in the standing channel, which must be asked for by name.
    two = one_day | {"user": ("1", "2")}
    run = Run(task="user", model="logistic", transform="amplitude", where=two)
    train([logs], run, replace(context, out=tmp_path / "two"))
    enrolment = Run(where=one_day | {"user": "3", "activity": "sway"}, adapt=layers)
    adapt(tmp_path / "two", [logs], enrolment, replace(context, out=tmp_path / "three"))
    later = select(captures_at([logs]), one_day | {"activity": ["wave"]})
    assert answers(tmp_path / "three", later, closed_set=True) == [c.labels["user"] for c in later]


@pytest.fixture(scope="module")
def walkers(walks, context, tmp_path_factory):
    folder = tmp_path_factory.mktemp("walkers")
    return folder, train([walks / "laboratory"], Run(task="user"), replace(context, out=folder))


def test_one_file_of_a_session_stands_for_its_trial(walks, walkers):
    folder, trained = walkers
    assert trained.card.input.name == "gait-cycle" and trained.card.simulated
    [capture] = captures_at([walks / "laboratory/user2/wifi/user2-3-1-r2.dat"])
    assert len(capture.files) == 6 and answers(folder, [capture], closed_set=True) == ["user2"]


def test_refusals(model, logs, context, tmp_path):
    with pytest.raises(XgaitError, match="Name a new folder"):
        adapt(model, [logs], Run(), replace(context, out=model))
    with pytest.raises(XgaitError, match="recognises the activity"):
        adapt(model, [logs], Run(task="user"), context)
    with pytest.raises(XgaitError, match=r"has no model\.json"):
        load_saved(tmp_path)
    shutil.copy(model / "model.json", tmp_path)
    (tmp_path / "weights.safetensors").write_bytes(b"\x80\x04pickle")
    with pytest.raises(XgaitError, match="damaged"):
        load_saved(tmp_path)


@pytest.mark.parametrize(
    ("name", "rig"),
    [("new-person", "home"), ("new-room", "meeting-room"), ("new-layout", "fr3-lab")],
)
def test_calibration_plans_are_short_and_fit_the_bundled_rigs(name, rig):
    assert load_plan(PLANS / f"{name}.yaml", load_rig(rig)).size <= 20


def test_under_the_gait_input_a_short_walk_may_stray_further(walks, context, tmp_path):
    run = Run(task="user", input="gait", where={"path": ("1", "4", "5")})
    data = train([walks / "laboratory"], run, replace(context, out=tmp_path)).data
    saved, by_path = load_saved(tmp_path), {c.labels["path"]: c for c in data.pool.captures}
    walk = data.samples(np.array([[0, 0]]), saved.card.shapes)
    short, full, loop = (saved.clusters.distances(saved.model, walk, [by_path[p]]) for p in "415")
    assert short == pytest.approx(full / 2) and (full == loop).all()  # 2.5, 5.1 and 10.3 m


def test_several_walks_of_one_person_get_one_answer(walks, walkers):
    saved = load_saved(walkers[0])
    assert saved.card.limit_from == "strangers" and "profile" not in saved.card.shapes
    captures = select(captures_at([walks / "laboratory"]), {"user": ["2"], "path": ["1", "2"]})
    singly = predict(saved, captures, jobs=1)
    first, second = predict(saved, captures, jobs=1, same_person=True)
    assert first.answer == second.answer == "user2"
    assert first.confidence == second.confidence >= min(each.confidence for each in singly) - 1e-6


def test_any_model_of_people_answers_unknown_for_a_stranger(score, logs):
    # These people differ only in the standing channel, which must be asked for by name.
    settings = {"model": "nearest", "split": "capture", "where": {"session": "01"}}
    found = score(logs, task="user", strangers=1, **settings)
    scores = found.open_set
    assert scores.strangers_named <= 0.2 and scores.known_named_rightly >= 0.7
    assert scores.stranger_captures + scores.known_captures == 27
    assert found.accuracy == 1 and not any("lacks" in each for each in found.warnings)
    assert "captures of strangers were given a name" in found.findings[0]
    with pytest.raises(XgaitError, match="fewer than 2 to know"):
        score(logs, task="user", strangers=2, **settings)


def test_a_loose_file_is_not_told_to_use_an_option_that_predict_lacks(walks, walkers, tmp_path):
    folder, _ = walkers
    loose = shutil.copy(next(walks.glob("laboratory/user1/wifi/*")), tmp_path)
    with pytest.raises(XgaitError) as refusal:
        answers(folder, captures_at([Path(loose)]))
    assert "session" in str(refusal.value) and "--input" not in str(refusal.value)
