import numpy as np
import pytest

from tests.support.signals import csi_log
from xgait_proc.learning.data.captures import find_captures
from xgait_proc.learning.data.features import RunContext, extract
from xgait_proc.learning.evaluation.experiment import Run
from xgait_proc.learning.inputs.spec import choose_input

TABLE = """\
file,user,activity,room
moves.dat,ann,,a
still-1.dat,ann,,a
still-2.dat,ann,Walking slowly,a
still-3.dat,ann,{third},a
still-4.dat,nobody,,a
"""


@pytest.mark.parametrize(
    ("task", "third", "left_out"),
    [
        ("user", "empty", ["still-1", "still-2"]),
        ("user", "sit", ["still-2"]),
        ("room", "empty", ["still-2"]),
    ],
)
def test_a_labelled_walk_in_which_nothing_moves_is_left_out(tmp_path, task, third, left_out):
    (folder := tmp_path / "set").mkdir()
    (folder / "labels.csv").write_text(TABLE.format(third=third))
    times = np.arange(600) / 400
    (folder / "moves.dat").write_bytes(csi_log(times, 9 - 1.5 * times))
    for seed in range(1, 5):
        (folder / f"still-{seed}.dat").write_bytes(csi_log(times, 9 + 0 * times, seed=seed))
    captures = find_captures([folder])
    stored = extract(captures, choose_input(Run(task=task), captures), RunContext(tmp_path, jobs=1))
    problems = {c.name: each.problems for c, each in zip(captures, stored, strict=True)}
    assert [name for name in problems if problems[name]] == left_out
    assert "no motion" in problems["still-2"]["capture"]
