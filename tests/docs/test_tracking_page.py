"""The tracker's page, as it gives its command, its plan and its program."""

from pathlib import Path

from rigs import dump_model
from sessions.plan import load_plan
from tests.support.pages import blocks, run_page
from tests.support.signals import LAB, write_trial


def test_tracking(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = Path("xgait-demo/session")
    write_trial(session, "user1-4-1")
    (session / "rig.yaml").write_text(dump_model(LAB))
    [printed] = run_page("tracking.md", {"DIR": str(session)})
    assert "tracked: 1" in printed
    assert ",found," in next(tmp_path.glob("*/trials.csv")).read_text()

    Path("plan.yaml").write_text(blocks("tracking.md", "yaml")[0])
    assert load_plan(Path("plan.yaml"), LAB).size == 8

    names = {}
    exec(blocks("tracking.md", "python")[0], names)
    assert round(names["walk"].gait().speed, 2) == 1
