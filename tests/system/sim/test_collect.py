"""Whole collections on the simulated rig, through real SSH and ZeroMQ."""

import signal
import socket
import subprocess
import sys

import numpy as np
import pytest

from acquire.coordinator.unattended import Unattended
from rigs import XgaitError, dump_model
from sessions.plan import Plan
from sessions.session import open_session
from sessions.storage.history import read_history
from sim.live.bench import FOLDER, Bench
from sim.live.launcher import SimulatedRig
from tests.support import fault_runs
from tests.support.openssh import wait_until
from tests.support.starvation import despite_starvation, failed_checks
from xgait_cli.wiring import open_coordinator


def is_closed(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def test_collect_survives_sigkill_and_ctrl_c_and_its_hosts_die_with_it(tmp_path, xgait):
    rig, plan, out = tmp_path / "rig.yaml", tmp_path / "plan.yaml", tmp_path / "a séance"
    rig.write_text(dump_model(fault_runs.small_rig(camera=False)))
    plan.write_text("{users: [1], activities: [sit], repetitions: 1, duration: 600}")
    arguments = ["collect", rig, "--plan", plan, "--out", out, "--sim"]
    command = [sys.executable, "-m", "xgait_cli", *map(str, arguments)]
    printed = []
    for ending, status in ((signal.SIGKILL, -9), (signal.SIGINT, 130)):
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                for line in process.stdout:
                    printed.append(line)
                    if "] User 1: sit" in line:
                        break
                ports = [Bench(out / FOLDER, host).port() for host in ("wifi-r1", "acoustic-r1")]
                assert not any(map(is_closed, ports))
            finally:
                process.send_signal(ending)
            assert process.wait() == status
        wait_until(lambda ports=ports: all(map(is_closed, ports)))
        plan.write_text("{users: [1], activities: [sit], repetitions: 2, duration: 600}")
    assert "plan.repetitions: 1 -> 2" in "".join(printed)

    plan.write_text("{users: [1], activities: [sit], repetitions: 2, duration: 1}")
    finished = despite_starvation(lambda: xgait(*arguments), out, intended=["interrupted"])
    assert "Recorded 2 of 2 simulated trials" in finished.stdout
    assert "Trials: 2" in xgait("verify", out).stdout
    cut = [take for take in read_history(out) if take.outcome == "interrupted"]
    assert [len(list(take.folder.glob("user1/*/*-r1.*"))) for take in cut] == [2, 2]


def test_a_walk_that_never_happens_is_retaken(tmp_path):
    plan = Plan(users=[1], paths=[4], repetitions=1)

    def record():
        operator = Unattended()
        with open_coordinator(
            "laboratory", plan, tmp_path, sim=True, listeners=[operator.listen]
        ) as coordinator:
            if not coordinator.history():
                coordinator.device_set.simulator.mistakes.append("no_walk")
            operator.run(coordinator)

    despite_starvation(record, tmp_path, intended=["no_walk"])
    first, *others = read_history(tmp_path)
    assert (first.outcome, others[-1].outcome) == ("failed", "accepted")
    assert not any("no_walk" in failed_checks(take) for take in others)
    trial = open_session(tmp_path)["user1-4-1"]
    assert len(trial.files) == 6
    truth = np.load(trial.truth_file)
    assert len(truth) == len(np.load(trial.truth_times_file))
    assert truth[[0, -1]] == pytest.approx(np.array([[3.25, 1], [3.25, 3.5]]), abs=0.4)
    assert len(trial.record.verdict.track) > 1


@pytest.mark.parametrize(
    ("fault", "seed"),
    [("coordinator killed", 0), ("node rebooted", 1), ("camera gone", 8), ("link cut", 3)],
)
def test_a_fault_loses_nothing_and_the_plan_completes(tmp_path, fault, seed):
    outcome = fault_runs.run(tmp_path, fault, seed, speed=1)
    assert outcome.sound, (outcome, fault_runs.read_diary(tmp_path / "session"))

    # The audit itself must be able to fail.
    trial = next(iter(open_session(tmp_path / "session")))
    for name in ("wifi/r1", "acoustic/r1"):
        trial.files[name].write_bytes(trial.files[name].read_bytes()[:10_000])
    fault_runs.audit(tmp_path / "session", outcome)
    assert (len(outcome.lost), len(set(outcome.damaged))) == (2, 2)


def test_a_fault_must_name_a_device_of_the_rig(tmp_path):
    with pytest.raises(XgaitError, match="Did you mean 'wifi/r1'"):
        SimulatedRig(fault_runs.small_rig(camera=False), tmp_path).inject("link_cut", "wifi/r")


def test_a_bundled_rig_is_not_recorded_for_real(tmp_path, xgait):
    (plan := tmp_path / "plan.yaml").write_text("{users: [1], paths: [1], repetitions: 1}")
    refusal = xgait("collect", "laboratory", "--plan", plan, "--out", tmp_path / "s", status=1)
    assert "--sim" in refusal.stderr
    assert not (tmp_path / "s").exists()
