"""The commands with which an operator overrules a check, and the logs that commands leave."""

import shutil
import sys

import pytest

import xgait_cli
from rigs import dump_model
from sessions.logs.run_log import account_logs, log_files
from sessions.plan import Plan
from sessions.records import Finding, TrialRecord, Verdict
from sessions.storage.history import read_history
from sessions.storage.staging import now
from sessions.storage.writer import SessionWriter
from tests.support.signals import LAB, write_trial


def test_a_take_is_judged_again_under_a_changed_rig_and_accepted(tmp_path, xgait):
    """The stored rig asks for twice the packet rate that was sent."""
    write_trial(tmp_path / "walk", "user1-4-1")
    rig = LAB.model_copy(update={"wifi": LAB.wifi.model_copy(update={"packet_rate": 1000})})
    folder = tmp_path / "session"
    with SessionWriter.start(folder, rig, Plan(users=[1], paths=[4], repetitions=1)) as session:
        for check in ("packet_rate", "overflow"):
            stage = session.stage()
            shutil.copytree(tmp_path / "walk/user1/wifi", stage.folder / "user1/wifi")
            verdict = Verdict(findings=[Finding(check=check, device="wifi/r1", message="Bad.")])
            record = TrialRecord(trial="user1-4-1", started=now(), duration_s=4, verdict=verdict)
            session.reject(stage, record, "failed", "Bad.")
    assert xgait("judge", folder).stdout.count("still fails") == 2

    (tmp_path / "rig.yaml").write_text(
        dump_model(rig).replace("packet_rate_failure: 0.7", "packet_rate_failure: 0.3")
    )
    printed = xgait("judge", folder, "--rig", tmp_path / "rig.yaml", "--accept").stdout
    assert "failed, and now passes" in printed and "fails overflow" in printed
    first, second = read_history(folder)
    assert (first.counts, second.counts) == (True, False)

    xgait("accept", folder, second.folder.name, "--reason", "=heard <b>no</b> click")
    assert [take.outcome for take in read_history(folder)] == ["replaced", "accepted"]
    assert len(log_files(folder / "logs")) == 2
    xgait("process", folder, "--out", tmp_path / "out")
    assert "operator: =heard <b>no</b> click" in (tmp_path / "out/trials.csv").read_text()
    assert "operator: =heard &lt;b&gt;no" in (tmp_path / "out/report.html").read_text()


def test_debug_shows_the_log_and_a_withdrawal_clears_it(tmp_path, xgait):
    write_trial(tmp_path / "study", "user1-4-1")
    (tmp_path / "study/rig.yaml").write_text(dump_model(LAB))
    shown = xgait("verify", tmp_path / "study/user1", "--debug", status=1).stderr
    assert "Traceback" in shown and "Options: none" in shown
    [file] = log_files(account_logs())
    assert "user1" in file.read_text()
    xgait("withdraw", tmp_path / "study", "--user", 1, "--confirm", "user1")
    assert "user1" not in file.read_text()


def test_a_fault_in_xgait_is_a_plain_message_that_names_the_log(monkeypatch, capsys):
    monkeypatch.setattr("sessions.storage.verify.verify", lambda *_: {}["x"])
    monkeypatch.setattr(sys, "argv", ["xgait", "verify", "."])
    with pytest.raises(SystemExit) as ending:
        xgait_cli.main()
    [file] = log_files(account_logs())
    assert ending.value.code == xgait_cli.CRASH_STATUS
    assert f"(KeyError: 'x').\nThe details are in the log {file}\n" in capsys.readouterr().err
    assert '{}["x"]' in file.read_text()
