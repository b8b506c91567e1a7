"""The tutorial on adding a room, word for word, and then the two camera guides on its files."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from rigs import load_rig
from sessions.formats.truth import read_truth
from sessions.session import open_session
from sessions.storage.staging import records_of
from tests.support.pages import DOCS, blocks, run_page
from xgait_proc.tracking.scoring import path_error

GUIDE = "tutorials/new-room.md"


pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    if not shutil.which("bash"):
        pytest.skip("the guide's commands need bash")
    folder = tmp_path_factory.mktemp("room")
    script = 'set -ex\nxgait() { "$PYTHON" -m xgait_cli "$@"; }\n' + "".join(blocks(GUIDE, "sh"))
    run = subprocess.run(
        ["bash", "-c", script],
        cwd=folder,
        env=os.environ | {"PYTHON": sys.executable, "XDG_STATE_HOME": str(folder / ".state")},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    return folder


def test_the_guide_leads_to_tracks_scored_against_video(room, xgait):
    promised = re.findall(
        r"`([\w./]+\.(?:png|html|yaml)|session/[\w/]+)`", (DOCS / GUIDE).read_text()
    )
    assert [name for name in promised if not (room / name).exists()] == []
    assert "# The tags in the room." in (room / "office.yaml").read_text()
    xgait("verify", room / "session")

    route = load_rig(room / "office.yaml").path(1)
    session = open_session(room / "session")
    assert len(session) == 1
    for trial in session:
        late = {record.source: record for record in records_of(session.folder, trial.id)[1:]}
        assert late["truth"].stream.settings["calibration_version"] == 1
        truth = read_truth(trial)
        assert path_error(truth.positions, route.route(trial.id.repetition)) < 0.25
        t, x, y = np.loadtxt(room / f"results/tracks/{trial.id}.csv", delimiter=",", skiprows=1).T
        tracked = np.column_stack([np.interp(truth.times, t, x), np.interp(truth.times, t, y)])
        assert np.hypot(*(tracked - truth.positions).T).mean() < 0.5

        # Video and radio share no code past the clock, so both must see the walk's middle at once.
        def midway(times, positions):
            gone = np.hypot(*(positions - positions[0]).T)
            return times[np.argmax(gone > gone[-1] / 2)]

        assert midway(truth.times, truth.positions) == pytest.approx(
            midway(truth.times, tracked), abs=0.3
        )


def test_the_camera_guides_commands_run_on_the_same_room(room, monkeypatch):
    monkeypatch.chdir(room)
    monkeypatch.setenv("XDG_STATE_HOME", str(room / ".state"))  # the same user goes on
    [clip] = room.glob("session/user1/video/*")
    names = {"IMAGES": "photos/board", "RIG": "office.yaml", "SESSION": "session", "CLIP": clip}
    additions = {"room": "photos/survey --view photos/view.jpg --out view.yaml"}
    *_, surveyed = run_page("how-to/calibrate-the-camera.md", names, additions)
    resumed, loose, feet = run_page("how-to/make-ground-truth.md", names)
    assert "view.yaml" in surveyed and "1 had it already" in resumed
    frames, hidden = map(int, re.match(r"(\d+) frames, (\d+) hidden", loose).groups())
    assert hidden < frames / 10 and "add --rig" in feet
