"""What the default settings must never do: inflate a score, lose a file, or give a path away."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from rigs import XgaitError
from sessions.formats.cards import read_csi
from sessions.formats.intel5300 import encode_csi
from tests.support.learning_studies import write_logs
from xgait_proc.derived.folder import people_pooled_in
from xgait_proc.learning.data.pool import LeakError
from xgait_proc.learning.evaluation.experiment import Experiment, Run, load_experiment
from xgait_proc.learning.evaluation.output import evaluate_into_folder
from xgait_proc.learning.evaluation.report import report_files
from xgait_proc.learning.evaluation.results import result_files
from xgait_proc.learning.model_files import load_saved
from xgait_proc.learning.train import adapt, train


def trimmed(file, kept):
    log = read_csi(file).select(kept)
    return encode_csi(log.csi()[..., :1], log.timestamp_low, rssi=log.rssi, agc=log.agc)


def test_trimmed_copies_do_not_teach_arbitrary_labels(score, logs, tmp_path):
    rows = ["file,coin,half"]
    coins = np.random.default_rng(0).permutation(54) % 2
    for file, coin in zip(sorted(logs.glob("*.dat")), coins, strict=True):
        shutil.copy(file, tmp_path)
        (tmp_path / f"copy {file.name}").write_bytes(trimmed(file, slice(1, None)))
        rows += [f"{file.name},{coin},a", f"copy {file.name},{coin},b"]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    found = score(tmp_path, task="coin")
    assert found.headline.scores.accuracy < 0.7
    assert "The 108 captures are 54 takes" in found.warnings[-1]
    with pytest.raises(LeakError, match="hold the same records, so they are one take"):
        score(tmp_path, task="coin", split="half")


def test_a_session_beside_its_filtered_copy_is_refused(score, walks, tmp_path):
    for name in ("session", "export"):
        shutil.copytree(
            walks / "home", tmp_path / name, ignore=shutil.ignore_patterns("user*-[345]-*")
        )
    for file in (tmp_path / "export").rglob("*.wav"):
        content = np.fromfile(file, np.uint8)
        content[100::2] ^= 1
        file.unlink()
        content.tofile(file)
    with pytest.raises(LeakError, match="start at the same moment"):
        score(tmp_path, task="user", links="acoustic/r1")


def test_the_standing_channel_names_people_only_across_visits(score, logs):
    """In these logs people differ in nothing but the standing channel of each visit."""
    within = score(logs, task="user", where={"session": "01"})
    assert not within.headline.protocol.data.reads_profile
    assert within.headline.scores.accuracy < 0.6 and within.headline.no_motion_accuracy > 0.95
    assert json.loads(result_files(within, [])["results.json"])["no_motion_control"] > 0.95
    assert "no-motion control</" in report_files(within)["report.html"]

    across = score(logs, task="user").headline
    assert across.protocol.data.reads_profile and across.no_motion_accuracy < 0.7
    assert score(logs, task="activity", model="nearest").headline.no_motion_accuracy is None


@pytest.mark.parametrize("study", ["logs", "radio"])
def test_raw_inputs_lose_the_standing_channel_unless_it_is_asked_for(score, request, study):
    folder = request.getfixturevalue(study)
    settings = {"task": "user", "split": "capture", "model": "logistic", "epochs": 1, "bins": 8}
    assert score(folder, **settings).headline.protocol.data.spec.transform == "static-removed"
    asked = score(folder, transform="amplitude", **settings)
    assert asked.headline.protocol.data.spec.transform == "amplitude"


def test_the_default_model_names_people_in_fr3_from_motion_alone(score, radio):
    by_task = {
        task: score(radio, task=task, split="capture").headline.protocol.data.stored[0].shapes
        for task in ("user", "activity")
    }
    assert by_task["user"]["fr3"][-1] < by_task["activity"]["fr3"][-1] / 2


def test_real_walkers_are_not_named_before_they_move(score, recordings, tmp_path):
    rows = ["file,user,path"]
    for file in sorted((recordings / "wivelo").rglob("*.dat")):
        (tmp_path / file.name).write_bytes(trimmed(file, slice(600)))
        rows.append(",".join([file.name, *file.name.split("-")[:2]]))
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    with pytest.raises(XgaitError, match="the links show no motion"):
        score(tmp_path, task="user")

    # Labelled as standing they are scored, without the channel that would name them.
    standing = [f"{rows[0]},activity", *(f"{row},stand" for row in rows[1:])]
    (tmp_path / "labels.csv").write_text("\n".join(standing))
    result = score(tmp_path, task="user").headline
    assert not result.protocol.data.reads_profile
    assert result.no_motion_accuracy > 2 * result.scores.chance


def test_the_experiment_that_was_given_is_never_overwritten(logs, context, tmp_path):
    mine = tmp_path / "experiment.yaml"
    mine.write_text("# mine\ntask: activity\n")
    with pytest.raises(XgaitError, match=r"will not replace them: experiment\.yaml"):
        evaluate_into_folder([logs], load_experiment(str(mine)), replace(context, out=tmp_path))
    assert mine.read_text() == "# mine\ntask: activity\n"


def test_a_model_holds_no_path_inherits_its_people_and_notices_damage(context, tmp_path):
    first = write_logs(tmp_path / "first", users=(1,))
    second = write_logs(tmp_path / "second", users=(2,), repetitions=(1,))
    old, new = tmp_path / "old", tmp_path / "new"
    train([first], Run(task="activity"), replace(context, out=old))
    adapt(old, [second], Run(), replace(context, out=new))
    for file in [*old.rglob("*"), *new.rglob("*")]:
        assert file.is_dir() or str(tmp_path).encode() not in file.read_bytes(), file
    assert {p.key for p in people_pooled_in(old)} < {p.key for p in people_pooled_in(new)}

    exemplar = old / "exemplars/0-0.safetensors"
    exemplar.write_bytes(exemplar.read_bytes()[:-8] + bytes(8))
    with pytest.raises(XgaitError, match="exemplars is damaged"):
        adapt(old, [second], Run(), replace(context, out=tmp_path / "other"))
    weights = new / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1] + b"\x01")
    with pytest.raises(XgaitError, match="damaged"):
        load_saved(new)


def test_torch_is_imported_only_for_networks_and_nothing_heavy_for_a_refusal(tmp_path):
    write_logs(tmp_path / "logs", users=(1,), repetitions=(1, 2))
    program = """
import sys
from rigs import XgaitError
from xgait_cli import build_app

def run(line):
    build_app()(line.split(), standalone_mode=False)

for line in ("evaluate logs --task user --model m6", "train logs", "evaluate none --task user"):
    try:
        run(line + " --out refused")
    except XgaitError:
        continue
    sys.exit(line)
assert not {"torch", "sklearn", "numba", "matplotlib"} & set(sys.modules)
run("evaluate logs --task activity --model nearest --out scores --jobs 1")
run("train logs --task activity --out model --jobs 1")
run("predict model logs/1_1_sway_1.dat --jobs 1")
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_withdrawal_leaves_nothing_in_real_models_and_scores(walks, context, tmp_path, xgait):
    study = shutil.copytree(walks / "laboratory", tmp_path / "study")
    for file in list(study.glob("user*/wifi/*")):
        file.rename(file.with_name(file.name.removeprefix("user")))
    for records in [*study.glob("user*/records"), *study.glob("user*/acoustic")]:
        shutil.rmtree(records)
    outs = {name: replace(context, out=tmp_path / name) for name in ("model", "adapted", "scores")}
    settings = {"task": "user", "input": "motion", "links": "wifi/r1"}
    train([study], Run(**settings), outs["model"])
    adapt(tmp_path / "model", [study], Run(where={"user": "2"}), outs["adapted"])
    evaluate_into_folder([study], Experiment(**settings), outs["scores"], figures=True)
    xgait("withdraw", study, "--user", 1, "--confirm", "user1")
    left = [file for name in outs for file in (tmp_path / name).rglob("*") if file.is_file()]
    assert not [file for file in left if ".xgait" not in file.parts]
