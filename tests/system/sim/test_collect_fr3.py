"""The radio under the real coordinator and agent."""

from acquire.coordinator.unattended import Unattended
from rigs import load_rig
from sessions.formats.sigmf import read_fr3
from sessions.plan import Plan
from sessions.session import open_session
from sessions.storage.history import read_history
from sessions.storage.verify import verify
from tests.support.fault_runs import small_rig
from tests.support.radio_bench import PI_RADIO_BANDS
from tests.support.starvation import despite_starvation, failed_checks
from xgait_cli.wiring import collect, open_coordinator


def test_an_activity_plan_retakes_an_empty_room_that_was_not(tmp_path):
    plan = Plan(users=[1], activities=["empty", "walk_middle"], repetitions=1, duration=2)

    def record_plan():
        operator = Unattended()
        with open_coordinator(
            "fr3-lab", plan, tmp_path, sim=True, listeners=[operator.listen]
        ) as coordinator:
            if not coordinator.history():
                coordinator.device_set.simulator.mistakes.append("intruder")
                coordinator.device_set.simulator.inject("overflow", "fr3")
            operator.run(coordinator)

    despite_starvation(record_plan, tmp_path, intended=["not_empty"])
    first, *others = read_history(tmp_path)
    assert not any("not_empty" in failed_checks(take) for take in others)
    [record] = first.folder.glob("user1/trials/*.json")
    assert first.outcome == "failed"
    assert '"not_empty"' in record.read_text()
    assert '"overflow":1' in record.read_text()
    assert (verify(tmp_path).trials, verify(tmp_path).problems) == (2, [])
    assert read_fr3(open_session(tmp_path)["user1-walk_middle-1"].files["fr3"]).duration_s > 2


def test_all_four_modalities_share_a_trial_with_host_commanded_bands_and_raw_iq(tmp_path):
    radio = load_rig("fr3-lab").fr3.model_dump() | {"switching": "pi-radio", "raw_iq": True}
    radio["bands"] = PI_RADIO_BANDS
    rig = small_rig(camera=True)
    rig = rig.model_validate(rig.model_dump() | {"fr3": radio})
    plan = Plan(users=[1], activities=["stand"], repetitions=1, duration=1.5)
    despite_starvation(lambda: collect(rig, plan, tmp_path, sim=True), tmp_path)
    found = verify(tmp_path)
    assert (found.trials, found.problems, found.pending) == (1, [], [])
    session = open_session(tmp_path)
    assert set(session["user1-stand-1"].files) == {"wifi/r1", "acoustic/r1", "fr3", "video"}
    assert (tmp_path / "user1/fr3/user1-stand-1.iq.sigmf-data").stat().st_size > 0
    assert not session.ignored
