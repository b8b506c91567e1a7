"""Whole sessions by key presses on the simulated rig: real drivers, links, judge and detector."""

import pytest

from operator_tui.connection import Launch
from rigs import dump_model, load_rig
from sessions.plan import Plan
from sessions.storage.history import read_history
from sessions.storage.verify import verify
from tests.support.console_user import User
from tests.support.starvation import assert_starved, failed_checks
from xgait_cli.console import build_console

pytest.importorskip("pty", reason="needs a POSIX terminal")
from tests.support.terminal import Terminal


@pytest.fixture
def rig(tmp_path):
    """Two receivers of each kind."""
    data = load_rig("laboratory").model_dump()
    del data["wifi"]["receivers"]["r2"], data["acoustic"]["receivers"]["r3"]
    (file := tmp_path / "small.yaml").write_text(
        dump_model(load_rig("laboratory").model_validate(data))
    )
    return str(file)


async def finish_hands_free(user):
    await user.press("h")
    while True:
        await user.until(lambda: not user.state.blocked)
        await user.press("space")
        await user.until(lambda: user.state.phase != "failed")
        await user.reaches("failed", "done")
        if user.state.phase == "done":
            return
        assert_starved(user.coordinator.history()[-1])


async def test_a_node_dies_a_walk_goes_wrong_and_the_trial_is_recorded_hands_free(tmp_path, rig):
    out, plan = tmp_path / "session", Plan(users=[1], paths=[4], repetitions=1)
    async with build_console(Launch(out, rig, plan, sim=True)).run_test(size=(80, 24)) as pilot:
        user = User(pilot)
        await user.reaches("ready")
        await user.sees("SIMULATED", "/s ", "dB ")
        simulator, screen = user.coordinator.device_set.simulator, user.console.collect

        await user.press("space")
        await user.sees("Walk seen.")
        await user.until(lambda: len(user.console.connection.doppler.pictures) == 4)
        await user.until(lambda: len(screen.next_plan.walk.track) > 3)
        simulator.inject("agent_killed", "acoustic/r1")
        await user.press("space")
        await user.sees("user1-4-1 failed: acoustic/r1", "✗ acoustic/r1")
        simulator.heal("agent_killed", "acoustic/r1")

        while True:
            await user.until(lambda: not user.state.blocked)
            simulator.mistakes.append("wrong_direction")
            await user.record(seconds=6)
            take = user.coordinator.history()[-1]
            assert take.outcome == "failed"
            assert_starved(take, intended=["wrong_direction"])
            if "wrong_direction" in failed_checks(take):
                break
        (wrong,) = [
            finding for finding in take.verdict.findings if finding.check == "wrong_direction"
        ]
        assert wrong.message in screen.journal.verdict.plain
        assert screen.banner.word == "FAILED" and screen.last_plan.walk.track

        await finish_hands_free(user)
        await user.sees("The plan is complete")
    assert [take.outcome for take in read_history(out)].count("accepted") == 1
    assert not verify(out).problems


def record_hands_free(terminal, out, goal):
    terminal.sees("Space starts")
    terminal.press("h")
    while terminal.sees(f"{goal}|Space records")[1] == "Space records":
        assert_starved(read_history(out)[-1])
        terminal.press(" ")


def test_a_killed_console_resumes_from_its_folder_alone(tmp_path, rig):
    out, plan = tmp_path / "session", tmp_path / "plan.yaml"
    plan.write_text("users: [1]\nactivities: [stand]\nrepetitions: 2\nduration: 2.5\n")
    with Terminal("console", rig, "--plan", plan, "--out", out, "--sim") as terminal:
        record_hands_free(terminal, out, "1/2")
        terminal.press("")
        terminal.sees("It stops by itself")
    (kept,) = [take for take in read_history(out) if take.counts]

    with Terminal("console", "--out", out) as terminal:
        record_hands_free(terminal, out, "The plan is complete")
        terminal.press("q")
        terminal.sees("2 of 2 trials are recorded")
        assert terminal.process.wait() == 0
    history = read_history(out)
    assert kept in history and "interrupted" in [take.outcome for take in history]
    assert not verify(out).problems
