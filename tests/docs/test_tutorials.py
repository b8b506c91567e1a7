"""The tutorials, step by step as they are written, on fewer walks."""

import json
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rigs import dump_model
from tests.support.learning_studies import write_logs
from tests.support.pages import blocks, run_page
from tests.support.paths import DOCS
from tests.support.signals import LAB, write_trial
from xgait_cli import build_app
from xgait_proc import Analysis


@pytest.fixture(autouse=True)
def in_a_bare_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])


def follow(page, plan, additions):
    """Save each file and run each command, and return what the commands printed.

    :param additions: by a word of the command, further arguments that make it quick.
    """
    text = (DOCS / page).read_text(encoding="utf-8")
    printed = []
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.S):
        if language != "sh":
            name = block.splitlines()[0].removeprefix("# ")
            Path(name).write_text(plan if name == "plan.yaml" else block)
            if f"`python {name}`" in text:
                runpy.run_path(name)
            continue
        for line in block.splitlines():
            words = shlex.split(line)[1:]
            words += [more for word in words for more in additions.get(word, "").split()]
            result = CliRunner().invoke(build_app(), [*words, "--jobs=1"], catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"
            printed.append(result.stdout)
    return printed


def test_your_model_under_the_audit(monkeypatch):
    pytest.importorskip("torch", reason="needs the train extra")
    monkeypatch.setenv("COLUMNS", "80")
    plan = "users: [1, 2]\npaths: [2, 4]\nrepetitions: 2"
    additions = {"my_models:network": "--epochs 1"}
    _, compared, audit, outside, _, predicted = follow("tutorials/your-model.md", plan, additions)
    assert "Split: path" in compared and "paired 95% interval" in compared
    rows = [line for line in audit.splitlines() if re.search(r"% \(\d+-\d+\)", line)]
    assert len(rows) == 8 and all(row.count("% (") == 2 and len(row) <= 80 for row in rows)
    assert "LEAKY random windows" in Path("audit/tables/audit.tex").read_text()
    assert {"roc.pdf", "det.pdf", "runs.pdf"} <= {f.name for f in Path("audit/figures").iterdir()}
    assert "forest.csv, made elsewhere" in outside and "user2" in predicted
    assert json.loads(Path("model/model.json").read_text())["model"] == "my_models:neighbour"


def test_your_tracker_against_ours():
    _, compared = follow("tutorials/your-tracker.md", "users: [1]\npaths: [4]\nrepetitions: 2", {})
    median = re.search(r"mine +path +2 +([\d.]+)", compared)[1]
    assert float(median) < 0.6 and re.search(r"paper +timed +2", compared)
    assert Path("results/figures/trackers.pdf").exists()
    assert b"/Type3" not in Path("wifi-only.pdf").read_bytes()
    mine = runpy.run_path("my_tracker.py")["track"]
    assert Analysis("walks/user1-4-1", tracker=mine).score().path_error < 0.6


def test_a_free_walk():
    write_trial(Path("xgait-demo/session"), "user1-4-1")
    Path("xgait-demo/session/rig.yaml").write_text(dump_model(LAB))
    [plan] = blocks("tutorials/free-walk.md", "yaml")
    Path("plan.yaml").write_text(plan.replace(": 20", ": 6").replace(": 2", ": 1"))
    run_page("tutorials/free-walk.md", additions={"simulate": "--jobs 1"})
    for results in ("results", "found"):
        assert ",found," in Path(results, "trials.csv").read_text()


def test_the_example_of_recognition_from_python():
    write_logs(Path("logs"), users=(1,), repetitions=(1, 2))
    [example] = blocks("how-to/score-from-python.md", "python")
    Path("example.py").write_text(example)
    names = runpy.run_path("example.py")
    assert names["found"].accuracy > 0.8 and Path("model/model.json").exists()
