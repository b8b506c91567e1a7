"""Whole sessions by key presses on the simulated rig: real drivers, links, judge and detector."""

import pytest

from operator_tui.connection import Launch
from rigs import dump_model, load_rig
from sessions.plan import Plan
from sessions.storage.history import read_history
from sessions.storage.verify import verify
from tests.support.console_user import User
from xgait_cli.console import build_console

pytest.importorskip("pty", reason="needs a POSIX terminal")
from tests.support.terminal import Terminal

TRIES = 8
"""A loaded machine can spoil a take, which an operator would simply record again."""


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
    for _ in range(TRIES):
        await user.reaches("failed", "done")
        if user.state.phase == "done":
            break
        await user.until(lambda: not user.state.blocked)
        await user.press("space")
        await user.until(lambda: user.state.phase != "failed")
    await user.sees("The plan is complete")


async def test_a_node_dies_a_walk_goes_wrong_and_a_trial_is_retaken(tmp_path, rig):
    out, plan = tmp_path / "session", Plan(users=[1], paths=[4], repetitions=2)
    async with build_console(Launch(out, rig, plan, sim=True)).run_test(size=(80, 24)) as pilot:
        user = User(pilot)
        await user.reaches("ready")
        await user.sees("SIMULATED", "/s ", "dB ")
        simulator, screen = user.coordinator.device_set.simulator, user.console.collect

        await user.press("space")
        await user.sees("Walk seen.")
        await user.until(lambda: len(user.console.connection.doppler.pictures) == 4)
        simulator.inject("agent_killed", "acoustic/r1")
        await user.press("space")
        await user.sees("user1-4-1 failed: acoustic/r1", "✗ acoustic/r1")
        simulator.heal("agent_killed", "acoustic/r1")

        for _ in range(TRIES):
            await user.until(lambda: not user.state.blocked)
            simulator.mistakes.append("wrong_direction")
            await user.record(seconds=6)
            if "wrong_direction" in str(user.coordinator.history()[-1].verdict):
                break
        findings = user.coordinator.history()[-1].verdict.findings
        (wrong,) = [finding for finding in findings if finding.check == "wrong_direction"]
        assert wrong.message in screen.journal.verdict.plain
        assert screen.banner.word == "FAILED" and screen.last_plan.walk.track

        await finish_hands_free(user)
        await user.press("h", "r")
        await user.reaches("ready")
        await finish_hands_free(user)
    outcomes = [take.outcome for take in read_history(out)]
    assert (outcomes.count("accepted"), outcomes.count("replaced")) == (2, 1)
    assert not verify(out).problems


def walk_hands_free(terminal, goal):
    terminal.sees("Space starts")
    terminal.press("h")
    for _ in range(TRIES):
        if terminal.sees(f"{goal}|Space records")[1] != "Space records":
            return
        terminal.press(" ")
    pytest.fail(f"never saw {goal}")


def test_a_killed_console_resumes_from_its_folder_alone(tmp_path, rig):
    out, plan = tmp_path / "session", tmp_path / "plan.yaml"
    plan.write_text("users: [1]\npaths: [4]\nrepetitions: 2\n")
    with Terminal("console", rig, "--plan", plan, "--out", out, "--sim") as terminal:
        walk_hands_free(terminal, "1/2")
        terminal.press("")
        terminal.sees("It stops by itself")
    (kept,) = [take for take in read_history(out) if take.counts]

    with Terminal("console", "--out", out) as terminal:
        walk_hands_free(terminal, "The plan is complete")
        terminal.press("q")
        terminal.sees("2 of 2 trials are recorded")
        assert terminal.process.wait() == 0
    history = read_history(out)
    assert kept in history and "interrupted" in [take.outcome for take in history]
    assert not verify(out).problems
