"""The bundled rigs of today's cards, from recording to tracks."""

import pytest

from rigs import load_rig
from sessions.plan import Plan
from sessions.session import open_session
from sessions.storage.verify import verify
from xgait_cli.wiring import collect
from xgait_proc import Analysis


@pytest.mark.parametrize(("card", "suffix"), [("esp32", ".csv"), ("ax210", ".csi")])
def test_a_walk_is_recorded_verified_and_tracked(tmp_path, card, suffix):
    rig = load_rig(f"{card}-lab")
    state = collect(rig, Plan(users=[1], paths=[4], repetitions=1), tmp_path, sim=True)
    assert state.done == 1 and not verify(tmp_path).problems
    [trial] = open_session(tmp_path)
    assert {trial.files[link.name].suffix for link in rig.links()} == {suffix}
    assert Analysis(trial).track().positions[-1] == pytest.approx((3.25, 3.5), abs=1.2)
    if card == "esp32":
        assert "counter_shift_s" in trial.record.streams["wifi/r2"].evidence
