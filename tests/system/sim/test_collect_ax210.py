"""The bundled AX210 rig, from recording to a track."""

import pytest

from rigs import load_rig
from sessions.plan import Plan
from sessions.session import open_session
from sessions.storage.verify import verify
from tests.support.starvation import despite_starvation
from xgait_cli.wiring import collect
from xgait_proc import Analysis


def test_a_walk_is_recorded_verified_and_tracked(tmp_path):
    rig = load_rig("ax210-lab")
    plan = Plan(users=[1], paths=[4], repetitions=1)
    state = despite_starvation(lambda: collect(rig, plan, tmp_path, sim=True), tmp_path)
    assert state.done == 1 and not verify(tmp_path).problems
    [trial] = open_session(tmp_path)
    assert {trial.files[link.name].suffix for link in rig.links()} == {".csi"}
    assert Analysis(trial).track().positions[-1] == pytest.approx((3.25, 3.5), abs=0.8)
