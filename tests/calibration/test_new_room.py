"""docs/new-room.md, word for word."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rigs import load_rig
from sessions.reading import open_session
from sessions.staging import records_of
from sessions.truth import read_truth
from xgait_proc.scoring import path_error

GUIDE = Path(__file__).parents[2] / "docs" / "new-room.md"


@pytest.mark.timeout(900)
@pytest.mark.skipif(not shutil.which("bash"), reason="the guide's commands need bash")
def test_the_guide_leads_to_tracks_scored_against_video(tmp_path, xgait):
    blocks = re.findall(r"```sh\n(.*?)```", GUIDE.read_text(), re.S)
    script = 'set -ex\nxgait() { "$PYTHON" -m xgait_cli "$@"; }\n' + "".join(blocks)
    run = subprocess.run(
        ["bash", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    promised = re.findall(r"`([\w./]+\.(?:png|html|yaml)|session/[\w/]+)`", GUIDE.read_text())
    assert [name for name in promised if not (tmp_path / name).exists()] == []
    assert "# The tags in the room." in (tmp_path / "office.yaml").read_text()
    xgait("verify", tmp_path / "session")

    route = load_rig(tmp_path / "office.yaml").path(1)
    session = open_session(tmp_path / "session")
    assert len(session) == 1
    for trial in session:
        late = {record.source: record for record in records_of(session.folder, trial.id)[1:]}
        assert late["truth"].stream.settings["calibration_version"] == 1
        truth = read_truth(trial)
        assert path_error(truth.positions, route.route(trial.id.repetition)) < 0.25
        t, x, y = np.loadtxt(
            tmp_path / f"results/tracks/{trial.id}.csv", delimiter=",", skiprows=1
        ).T
        tracked = np.column_stack([np.interp(truth.times, t, x), np.interp(truth.times, t, y)])
        assert np.hypot(*(tracked - truth.positions).T).mean() < 0.5

        # Video and radio share no code past the clock, so both must see the walk's middle at once.
        def midway(times, positions):
            gone = np.hypot(*(positions - positions[0]).T)
            return times[np.argmax(gone > gone[-1] / 2)]

        assert midway(truth.times, truth.positions) == pytest.approx(
            midway(truth.times, tracked), abs=0.3
        )
