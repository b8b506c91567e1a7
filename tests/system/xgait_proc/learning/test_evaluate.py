import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from rigs import XgaitError, load_rig
from sessions.plan import Plan
from sessions.stance import trial_stance
from sim.offline import simulate_session
from tests.support.learning_studies import slow_log
from xgait_proc.learning.data.captures import find_captures
from xgait_proc.learning.data.pool import LeakError
from xgait_proc.learning.evaluation import fold_jobs
from xgait_proc.learning.evaluation.evaluate import evaluate
from xgait_proc.learning.evaluation.experiment import (
    EXPERIMENTS,
    Experiment,
    bundled,
    load_experiment,
)
from xgait_proc.learning.evaluation.output import evaluate_into_folder
from xgait_proc.learning.evaluation.report import report_files
from xgait_proc.learning.evaluation.results import result_files

# The first test to need a simulated study renders it.
pytestmark = pytest.mark.timeout(900)


def accuracies(evaluation):
    return {result.protocol.point.name: result.scores.accuracy for result in evaluation.results}


@pytest.fixture
def copy(logs, tmp_path):
    return shutil.copytree(logs, tmp_path / "logs")


def test_the_command_scores_and_its_output_repeats_the_run(xgait, logs, tmp_path):
    before = sorted(logs.iterdir())
    said = xgait("evaluate", logs, "--task", "activity", "--out", tmp_path, "--figures").stdout
    assert "Split: session, the strictest that the data supports" in said and "shake 18" in said
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["accuracy"] > 0.9 and results["chance"] == pytest.approx(1 / 3)
    assert (results["split"], results["leaky"], len(results["input_sha256"])) == (
        "session",
        False,
        54,
    )
    _, *rows = csv.reader((tmp_path / "splits.csv").read_text().splitlines())
    assert len(rows) == 54 and all(row.count("test") == 1 for row in rows)
    assert "data:image/png" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "figures/confusion-1.pdf").exists() and sorted(logs.iterdir()) == before

    again = tmp_path / "again"
    repeated = xgait("evaluate", "--experiment", tmp_path / "experiment.yaml", "--out", again)
    assert "Warning" not in repeated.stderr
    assert (again / "predictions.csv").read_text() == (tmp_path / "predictions.csv").read_text()


def test_shuffled_labels_score_at_chance(score, logs):
    shuffled = score(
        logs, task="activity", split="user", shuffle_labels=True, sweep={"seed": (0, 1, 2)}
    )
    assert np.mean(list(accuracies(shuffled).values())) == pytest.approx(1 / 3, abs=0.1)


def test_the_audit_exposes_a_session_fingerprint(score, logs, tmp_path):
    audit = score(logs, task="user", split="audit", model="nearest")
    found = {name.partition("protocol ")[2]: value for name, value in accuracies(audit).items()}
    assert min(found["random windows"], found["Leak-1"], found["capture held out"]) > 0.9
    assert found["session held out"] < 0.65
    assert audit.headline.protocol.split.by == "session"
    assert "session fingerprint" in audit.findings[0]
    assert sum(result.protocol.leaky for result in audit.results) == 4
    assert "LEAKY" in report_files(audit)["report.html"]


@pytest.mark.parametrize("model", ["default", "nearest", "logistic"])
def test_nothing_is_fitted_on_the_test_side(score, logs, copy, model):
    """Replacing other test captures with outliers must not move a capture's probabilities."""
    for file in copy.glob("2_3_*.dat"):
        file.write_bytes(slow_log(7, "shake", 7, int.from_bytes(file.name.encode())) * 2)
    settings = {"task": "activity", "split": {"by": "session", "test": "02"}, "model": model}
    usual, changed = (score(folder, epochs=2, **settings).headline for folder in (logs, copy))
    kept = [usual.protocol.data.pool.captures[n].labels["user"] != "user3" for n in usual.captures]
    before, after = usual.predictions.probabilities, changed.predictions.probabilities
    assert np.allclose(before[kept], after[kept], atol=1e-5) and not np.array_equal(before, after)


def test_a_copy_under_another_name_is_refused_even_in_a_sweep(score, copy):
    shutil.copyfile(copy / "1_1_sway_1.dat", copy / "2_2_wave_1.dat")
    with pytest.raises(LeakError, match=r"1_1_sway_1\.dat and .*2_2_wave_1\.dat are identical"):
        score(copy, task="activity", model="nearest", sweep={"split": ("user", "session")})


def test_bad_files_are_left_out_and_named(score, copy):
    (copy / "1_1_sway_1.dat").unlink()
    (copy / "1_1_wave_1.dat").write_bytes(b"not a log" * 50)
    for name in ("1_2_sway_1.dat", "2_3_sway_1.dat"):
        (copy / name).write_bytes(b"")
    found = score(copy, task="activity", model="nearest")
    assert sorted(found.problems) == ["1_1_sway_1", "1_1_wave_1", "1_2_sway_1", "2_3_sway_1"]
    assert len(found.headline.captures) == 50


def test_a_second_run_trains_nothing(score, logs, monkeypatch):
    first = score(logs, task="activity", model="nearest", split="temporal", seeds=2)
    monkeypatch.setattr(fold_jobs.TrainingSpec, "fit", None)
    assert accuracies(
        score(logs, task="activity", model="nearest", split="temporal", seeds=2)
    ) == accuracies(first)


def test_joint_classes_collapse_to_activities_and_coarser(score, logs):
    found = score(
        logs, task="user+activity", split="user", sweep={"collapse": ("activity", "pace", None)}
    )
    assert [result.scores.classes for result in found.results] == [
        ["shake", "sway", "wave"],
        ["fast", "slow"],
    ]
    assert min(accuracies(found).values()) > 0.85
    assert "Holding out a user" in found.failures["collapse all"]


def test_labels_stay_text_in_the_report_and_tables(score, copy, tmp_path):
    labels = copy / "labels.csv"
    labels.write_text(labels.read_text().replace(",sway,", r",=<b>$\x$,"))
    found = score(copy, task="activity", model="nearest", pairwise=True)
    assert len(found.results) == 3 and "=<b>" not in report_files(found)["report.html"]
    assert ",=" not in result_files(found, [])["predictions.csv"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"task": None}, "Say what to recognise"),
        ({"task": "activty"}, "Did you mean 'activity'"),
        ({"model": "m6"}, "no model 'm6'"),
        ({"input": "gait"}, "where the nodes stand"),
        ({"input": "doppler", "model": "m1"}, "20 packets/s"),
        ({"input": "csi"}, "cannot read the input 'csi'"),
        ({"input": "fr3", "model": "nano"}, "made from fr3"),
        ({"links": "acoustic"}, "no links called 'acoustic'"),
        ({"collapse": "user"}, "has no single user"),
        ({"split": "leak-1"}, "several windows"),
        ({"adversary": "user"}, "is for networks"),
        ({"where": {"activity": "sway"}}, "nothing to tell apart"),
    ],
)
def test_refusals_name_the_way_out(score, logs, settings, message):
    with pytest.raises(XgaitError, match=message):
        score(logs, **{"task": "activity"} | settings)


def test_results_never_go_inside_the_data(logs, context):
    with pytest.raises(XgaitError, match="never changes"):
        evaluate_into_folder([logs], Experiment(task="user"), replace(context, out=logs / "out"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sweep: {modle: [m1]}", "unknown key 'modle'. Did you mean 'model'"),
        ("sweep: {share: [0.1, 2]}", "share: 2 is out of range"),
        ("share: 0.4", "needs 'reserve: 0.4'"),
        ("split: {by: path, train: [1]}", "needs 'test'"),
        (f"sweep: {{seed: {[*range(40)]}, epochs: {[*range(1, 40)]}}}", "over the limit of 1000"),
    ],
)
def test_a_faulty_experiment_is_refused_before_any_work(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(XgaitError, match=f"mine.yaml.*{message}"):
        load_experiment(str(tmp_path / "mine.yaml"))


def quick(name, **changes):
    settings = {"model": "femto", "method": "default", "epochs": 1, "bins": 8}
    return load_experiment(name).changed(**settings, **changes)


@pytest.mark.parametrize("name", sorted({*bundled(EXPERIMENTS)} - {"xgait-clothing", "widar3"}))
def test_every_bundled_experiment_runs(name, walks, radio, context):
    experiment = quick(name)
    if name == "xgait-link-count":  # Each set of links makes its own features, so two stand in.
        assert len({point.run.links for point in experiment.points()}) == 15
        experiment = experiment.changed(runs=dict(list(experiment.runs.items())[::9]))
    if name == "xgait-features":  # Its last input is no image.
        experiment = experiment.changed(model="logistic")
    found = evaluate(
        find_captures([radio if name.startswith("fr3") else walks]), experiment, context
    )
    assert not found.failures and found.simulated
    # Three activities, two users and the empty room's nobody, and five of both together.
    assert len(found.results) == (3 + 3 + 10 if experiment.pairwise else len(experiment.points()))
    if name in ("fr3-cross-session", "fr3-pairwise"):
        files = report_files(found, figures=True)
        assert "simulated" in files["report.html"] and "figures/far-frr.pdf" in files
        assert ("figures/pairs-3.pdf" in files) == experiment.pairwise
    if name == "fr3-capture-out":
        assert len(found.headline.protocol.folds) == len(found.headline.captures)


def test_the_clothing_experiment_goes_from_the_meeting_room_to_its_other_days(walks, context):
    captures = find_captures([walks / "home"])
    for capture in find_captures([walks / "laboratory"]):
        place = "MeetingRoom" if capture.labels["path"] in "123" else "MeetingRoom-DifferentDays"
        labels = capture.labels | {"room": "MeetingRoom", "scenario": place}
        captures.append(replace(capture, name=f"{place}/{capture.name}", labels=labels))
    assert captures[0].labels["scenario"] == "home"
    found = evaluate(captures, quick("xgait-clothing"), context)
    assert not found.failures and "default, share 0.02" in found.scores
    assert list(found.headline.scores.by_group) == ["MeetingRoom-DifferentDays, from MeetingRoom"]


def test_gestures_are_scored_from_bvp_at_the_plans_locations(context, tmp_path):
    factors = {"location": [[1.365, 0.455], [0.91, 0.91]], "orientation": [225, 270]}
    plan = Plan(users=(1,), activities=("push", "wave"), repetitions=1, factors=factors, duration=1)
    rig = load_rig("widar3").model_copy(update={"stances": None})
    simulate_session(rig, plan, tmp_path / "study", jobs=1)
    captures = find_captures([tmp_path / "study"])
    stances = {(s.position, s.heading_degrees) for s in (trial_stance(c.trial) for c in captures)}
    assert stances == {(tuple(p), h) for p in factors["location"] for h in factors["orientation"]}
    experiment = quick("widar3", task="activity", sweep={"split": ("location", "orientation")})
    found = evaluate(captures, experiment, context)
    assert len(found.results) == 2 and not found.problems


def test_folds_run_on_a_cluster(score, logs, context, tmp_path):
    distributed = pytest.importorskip("distributed", reason="needs the cluster extra")
    settings = {"task": "activity", "model": "nearest", "split": "user"}
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, **options
    ) as cluster:
        away = replace(context, out=tmp_path, scheduler=cluster.scheduler_address)
        found = evaluate(find_captures([logs]), Experiment(**settings), away)
    assert found.headline.scores == score(logs, **settings).headline.scores


def test_folds_in_worker_processes_score_as_they_do_here(score, logs, context, tmp_path):
    settings = {"task": "activity", "split": "user"}
    here = score(logs, **settings)
    shutil.copytree(context.out / "features/motion", tmp_path / "features/motion")
    away = evaluate(
        find_captures([logs]), Experiment(**settings), replace(context, out=tmp_path, jobs=2)
    )
    assert away.headline.scores == here.headline.scores


def test_the_audit_of_simulated_radio_data_has_the_studys_ordering(score, radio):
    audit = score(radio, task="activity", split="audit", model="nearest")
    found = {name.partition("protocol ")[2]: value for name, value in accuracies(audit).items()}
    assert min(found["random windows"], found["Leak-1"]) > found["capture held out"] + 0.15
    assert sum(sentence.endswith("That is leakage.") for sentence in audit.findings) == 2


def test_real_activities_for_a_new_user_and_a_new_session(score, recordings):
    found = score(recordings / "activities", task="activity", sweep={"split": ("user", "session")})
    assert accuracies(found)["split user"] >= 0.78 and accuracies(found)["split session"] >= 0.65


def test_real_user_identification_is_a_session_fingerprint(score, recordings):
    splits = {"split": ("capture", "session")}
    found = accuracies(score(recordings / "activities", task="user", model="nearest", sweep=splits))
    assert found["split capture"] > 0.7 and found["split session"] < 0.35


def test_a_damaged_record_costs_one_capture(score, radio, tmp_path):
    study = shutil.copytree(radio, tmp_path / "study")
    (record := study / "d1/user1/trials/user1-empty-1-d1.json").unlink()
    record.write_text("{")
    found = score(study, task="activity", model="nearest")
    assert len(found.headline.captures) == 11
    assert "not valid JSON" in found.problems["d1/user1-empty-1-d1"]
