import numpy as np
import pytest

from rigs import XgaitError, load_rig
from sessions.formats.cards import read_csi
from sessions.formats.truth import read_truth
from sessions.names import TrialId
from sessions.plan import Plan, PlannedTrial
from sessions.session import open_session
from sessions.storage.verify import verify
from sim.offline import simulate_session
from sim.rendering import RenderedTake
from sim.world import World
from xgait_proc.analysis import Analysis

LABORATORY = load_rig("laboratory")


def checksums(folder):
    return {f.path: f.sha256 for trial in open_session(folder) for f in trial.record.files}


@pytest.fixture(scope="module")
def session(xgait, tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulate")
    (folder / "plan.yaml").write_text("users: [1]\npaths: [4]\nrepetitions: 3\n")
    arguments = "--plan", "plan.yaml", "--out", "out", "--seed", 5, "--jobs", 2
    assert "out: 3 (" in xgait("simulate", "laboratory", *arguments, cwd=folder).stdout
    return folder / "out"


def test_the_session_verifies_and_the_published_method_tracks_it(session):
    assert (verify(session).trials, verify(session).problems) == (3, [])
    for trial in open_session(session):
        assert len(trial.files) == 6
        assert trial.record.simulated
        assert np.diff(read_truth(trial).times) == pytest.approx(1001 / 30_000)
        assert Analysis(trial, method="paper").score().timed_error < 0.4


def test_devices_start_at_different_moments_which_the_records_give(session):
    trial = open_session(session)["user1-4-2"]
    take = RenderedTake(World(LABORATORY, 5), PlannedTrial(trial.id, {}, None))
    starts = {name: stream.timing.start_s for name, stream in trial.record.streams.items()}
    assert max(starts.values()) < 0 < 0.05 < np.ptp(list(starts.values()))
    for name, start in starts.items():
        assert 0 < abs(start - take.true_timing(name).start_s) < 1e-3
    first = take.world.clock("wifi/r2").read(take.at + take.true_timing("wifi/r2").start_s)
    assert read_csi(trial.files["wifi/r2"]).timestamp_low[0] == pytest.approx(
        first * 1e6 % 2**32, abs=1
    )


def test_files_depend_on_seed_and_trial_alone_and_clocks_can_be_left_out(session, tmp_path):
    plan = Plan(users=(1,), paths=(4,), repetitions=2)
    simulate_session(LABORATORY, plan, tmp_path, seed=5, jobs=1, clocks=False)
    assert checksums(tmp_path).items() < checksums(session).items()
    outcome = simulate_session(
        LABORATORY, plan.model_copy(update={"repetitions": 3}), tmp_path, clocks=False
    )
    assert (outcome.rendered, outcome.already_there) == (1, 2)
    assert checksums(tmp_path).items() < checksums(session).items()
    for trial in open_session(tmp_path):
        assert not any(stream.timing for stream in trial.record.streams.values())
        assert read_truth(trial).times is None
    with pytest.raises(XgaitError, match="simulated with seed 5"):
        simulate_session(LABORATORY, plan.model_copy(update={"users": (2,)}), tmp_path, seed=6)
    assert not (tmp_path / "plan.v3.yaml").exists()


def test_refusals_leave_nothing_half_made(tmp_path):
    with pytest.raises(XgaitError, match="no path 77"):
        simulate_session(LABORATORY, Plan(users=(1,), paths=(77,), repetitions=1), tmp_path / "a")
    assert not (tmp_path / "a").exists()

    in_centimetres = LABORATORY.model_dump() | {"paths": {1: {"points": [(100, 100), (550, 350)]}}}
    with pytest.raises(XgaitError, match="515 m long"):
        RenderedTake(
            World(LABORATORY.model_validate(in_centimetres)), PlannedTrial(TrialId(1, 1, 1), {}, 1)
        )

    data = LABORATORY.model_dump(exclude={"acoustic", "room"})
    data["wifi"]["receivers"] = {"r1": {"position": (9000, 9000)}}
    plan = Plan(users=(1,), activities=("empty",), repetitions=1, duration=0.3)
    with pytest.raises(XgaitError, match="positions are in metres"):
        simulate_session(LABORATORY.model_validate(data), plan, tmp_path / "b")
    assert not list((tmp_path / "b").rglob("*.dat"))
