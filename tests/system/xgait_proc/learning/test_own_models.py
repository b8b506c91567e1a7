"""A user's own scikit-learn classifier or torch module, named as `module:name`."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

from rigs import XgaitError
from tests.support.learning_studies import slow_log
from xgait_proc.learning.data.captures import captures_at, find_captures
from xgait_proc.learning.evaluation import fold_jobs
from xgait_proc.learning.evaluation.evaluate import evaluate
from xgait_proc.learning.evaluation.experiment import Experiment, Run
from xgait_proc.learning.model_files import load_saved
from xgait_proc.learning.models.own.maker import NamedMaker
from xgait_proc.learning.predict import predict
from xgait_proc.learning.train import adapt, train

ESTIMATORS = """
import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.svm import SVC

from my_settings import NEIGHBOURS

def squash(x): return np.tanh(x)
def Svm(): return make_pipeline(StandardScaler(), FunctionTransformer(squash), SVC(kernel="linear"))
def with_lambda(): return make_pipeline(FunctionTransformer(lambda x: x), SVC())
def neighbours(): return make_pipeline(StandardScaler(), KNeighborsClassifier(NEIGHBOURS))
trees = ExtraTreesClassifier(20)

class Plain:
    def fit(self, x, y): self.means = np.array([x[y == k].mean(0) for k in np.unique(y)])
    def predict(self, x): return np.abs(x[:, None] - self.means).sum(2).argmin(1)

class Raises(Plain):
    def fit(self, x, y): return 1 / 0

class Strays(Plain):
    def predict(self, x): return np.full(len(x), 7)

def needs(depth): ...
def nothing(): pass
"""
NETWORKS = """
import torch
from torch import nn

class Net(nn.Module):
    recipe = {"learning_rate": 0.01, "epochs": 15}

    def __init__(self, shape, classes):
        super().__init__()
        self.frozen = nn.Parameter(torch.ones(1), requires_grad=False)
        self.last = nn.Linear(shape[0], classes)

    def forward(self, x):
        return self.last(x * self.frozen)

def lazy(): return nn.Sequential(nn.Conv2d(3, 4, 3), nn.Flatten(), nn.LazyLinear(5))
def soft(in_features, num_classes):
    return nn.Sequential(nn.Linear(in_features, num_classes), nn.Softmax(1))
def fixed(): return nn.Sequential(nn.Flatten(), nn.Linear(7, 3))
def image(): return nn.Conv2d(3, 4, 3)
"""


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("Mine.py").write_text(ESTIMATORS)
    Path("my_settings.py").write_text("NEIGHBOURS = 1")
    Path("nets.py").write_text(NETWORKS)


@pytest.fixture
def score(logs, context):
    def run(model, jobs=1, **settings):
        experiment = Experiment(**{"task": "activity", "model": model} | settings)
        return evaluate(find_captures([logs]), experiment, replace(context, makers={}, jobs=jobs))

    return run


@pytest.fixture
def trained(logs, context, tmp_path):
    def run(model, **settings):
        run = Run(task="activity", model=model, **settings)
        train([logs], run, replace(context, out=tmp_path / "model", makers={}))
        return tmp_path / "model"

    return run


def answer(model, activity, maker=None):
    Path("new.dat").write_bytes(slow_log(8, activity, 8, 0))
    saved = load_saved(model, maker=maker)
    return predict(saved, captures_at([Path("new.dat")]), closed_set=True, jobs=1)[0].answer


@pytest.mark.parametrize("model", ["Mine:Svm", "Mine.py:trees", "Mine:Plain", "Mine:with_lambda"])
def test_any_classifier_is_scored_on_our_folds(score, model):
    own, ours = (score(name).headline for name in (model, "default"))
    assert own.scores.accuracy > 0.85 and own.captures.tolist() == ours.captures.tolist()


def test_modules_of_any_usual_form_learn(score):
    net = score("nets:Net", input="motion").headline
    width = net.protocol.jobs[0].test.shapes["motion"][1]
    assert net.scores.accuracy > 0.85 and net.outcomes[0].parameters == 3 * width + 3
    assert score("nets:soft", input="motion", epochs=10).headline.scores.accuracy > 0.85
    lazy = score("nets:lazy", epochs=1).headline
    assert lazy.protocol.data.spec.name == "csi"


def test_a_module_that_is_returned_twice_does_not_carry_over_what_it_learnt():
    Path("shared.py").write_text("from torch import nn\nNET = nn.Linear(2, 2)\nmake = lambda: NET")
    maker = NamedMaker("shared:make")
    first, second = (maker.make(shape=(2,), classes=2) for _ in range(2))
    assert first.weight.data_ptr() != second.weight.data_ptr()


def test_a_run_resumes_until_any_of_the_users_files_changes(score, monkeypatch):
    fits = []
    monkeypatch.setattr(fold_jobs.TrainingSpec, "fit", counting(fold_jobs.TrainingSpec.fit, fits))
    score("Mine:neighbours")
    score("Mine:neighbours")
    assert len(fits) == 2
    Path("my_settings.py").write_text("NEIGHBOURS = 5")
    maker = score("Mine:neighbours").headline.protocol.jobs[0].training.model
    assert len(fits) == 4 and maker.make(shape=(1,), classes=2)[-1].n_neighbors == 5


def counting(function, calls):
    def counted(*arguments):
        calls.append(arguments)
        return function(*arguments)

    return counted


def test_workers_import_it_for_themselves(score):
    found = score("Mine:trees", jobs=2, split="capture").headline
    assert len(found.outcomes) == 5 and found.scores.accuracy > 0.85
    assert not Path("__pycache__").exists()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("Mien:Svm", r"no Mien\.py in .* Did you mean 'Mine'"),
        ("Mine:svn", "Mine has no 'svn'. Did you mean 'Svm'"),
        ("Mine:", "is not MODULE:NAME"),
        ("os:abort", "Python's or xgait's own modules"),
        ("broken:x", r"Importing broken failed.\n  broken.py, line 1: import missing\n  ModuleNot"),
        ("script:x", "__main__"),
        ("Mine:needs", "needs the argument 'depth'"),
        ("Mine:nothing", "gives None, which is neither"),
        ("Mine:LinearRegression", "not a classifier"),
        ("Mine:Raises", r"Mine.py, line \d+: .*1 / 0\n  ZeroDivisionError"),
        ("Mine:Strays", "predicts values that it was not fitted on"),
        ("nets:fixed", r"(?s)cannot be multiplied.*batch, channel, time, bin.*\(3, 3, 79, 30\)"),
        ("nets:image", r"returns shape \(3, 4, 77, 28\)"),
    ],
)
def test_mistakes_are_explained(score, model, message):
    Path("broken.py").write_text("import missing")
    Path("script.py").write_text("raise SystemExit(2)")
    with pytest.raises(XgaitError, match=message):
        score(model, runs={"theirs": {}, "ours": {"model": "default"}})


@pytest.mark.parametrize(("model", "file"), [("Mine:Svm", "Mine.py"), ("nets:Net", "nets.py")])
def test_a_saved_model_adapts_and_notices_a_change_of_its_code(
    trained, logs, context, tmp_path, model, file
):
    folder = trained(model, input="motion", classes=("sway", "wave"))
    assert answer(folder, "wave") == "wave"
    assert all(str(tmp_path).encode() not in each.read_bytes() for each in folder.glob("*.*s*"))
    wider = tmp_path / "wider"
    adapt(folder, [logs], Run(), replace(context, out=wider, makers={}))
    assert [answer(wider, name) for name in ("sway", "shake")] == ["sway", "shake"]

    code = Path(file).read_text()
    Path(file).write_text(code + "# a remark")
    assert answer(folder, "sway") == "sway"
    Path(file).write_text(code.replace("np.tanh(x)", "-x").replace("(x * self", "(-x * self"))
    with pytest.raises(XgaitError, match="no longer computes the same"):
        load_saved(folder)


def test_code_that_comes_with_a_model_runs_only_when_named(trained):
    folder = trained("Mine:trees")
    Path("Mine.py").rename(folder / "Mine.py")
    card = folder / "model.json"
    card.write_text(card.read_text().replace("Mine:trees", "model.Mine:trees"))
    with pytest.raises(XgaitError, match="does not run unasked"):
        load_saved(folder)
    assert answer(folder, "wave", NamedMaker("model.Mine:trees")) == "wave"


def test_an_estimator_that_cannot_be_saved_says_why(trained):
    with pytest.raises(XgaitError, match="A lambda cannot be saved"):
        trained("Mine:with_lambda")
