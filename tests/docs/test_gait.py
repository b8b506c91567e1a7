"""The guide to recognising walkers, on a study of three people and two short paths."""

import json
from pathlib import Path

from rigs import load_rig
from sessions.plan import Plan
from sim.offline import simulate_session
from tests.support.pages import run_page


def test_scoring_training_and_naming_walkers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rig = load_rig("laboratory").model_copy(update={"acoustic": None})
    simulate_session(rig, Plan(users=(1, 2, 3), paths=(4, 9), repetitions=1), Path("study"), jobs=1)
    additions = dict.fromkeys(("evaluate", "train", "predict"), "--jobs 1")
    names = {"3": "1", "visit": "study"}
    closed, _, pooled, opened = run_page("how-to/recognise-walkers.md", names, additions)
    assert "on gait-cycle" in closed and "strangers were given a name" in opened
    scores = json.loads(Path("open-set/results.json").read_text())["open_set"]
    assert (scores["stranger_captures"], scores["known_captures"]) == (2, 4)
    assert "user3-9-1" in pooled
