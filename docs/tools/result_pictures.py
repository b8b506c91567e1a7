"""Regenerate the manual's pictures of tracks, errors and scores, from simulated recordings.

python docs/tools/result_pictures.py
"""

import io
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from pictures import draw, save
from PIL import Image

from rigs import load_rig
from sessions.plan import Plan
from sim.offline import simulate_session
from xgait_proc import Analysis, compare_scores, evaluate, open_session
from xgait_proc.figure_style import paper_style
from xgait_proc.learning.evaluation.charts import overview

DOTS_PER_INCH = 160


def save_figure(figure: Figure, name: str) -> None:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=DOTS_PER_INCH)
    save(Image.open(picture), name)


def draw_free_walk(folder: Path) -> None:
    plan = Plan(users=(1,), free_walk=20, repetitions=1)
    simulate_session(load_rig("laboratory"), plan, folder, jobs=1)
    draw("free-walk.png", "show", folder / "user1-0-1")


def draw_errors(study: Path) -> None:
    trials = list(open_session(study))
    scores = {
        name: [Analysis(trial, method=method).score() for trial in trials]
        for name, method in {"xgait": "default", "paper": "paper"}.items()
    }
    save_figure(compare_scores(scores).plot(), "error-cdf.png")


def draw_audit(study: Path) -> None:
    found = evaluate(study, "user", split="audit", jobs=1)
    with paper_style():
        save_figure(overview(found.results).figure, "audit.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        study = Path(name, "study")
        plan = Plan(users=(1, 2, 3, 4), paths=(1, 2, 4), repetitions=2)
        simulate_session(load_rig("laboratory"), plan, study, jobs=1)
        draw_free_walk(Path(name, "walks"))
        draw_errors(study)
        draw_audit(study)


if __name__ == "__main__":
    main()
