"""Every key and screen, over a real coordinator with devices that cost nothing."""

import sys
from contextlib import asynccontextmanager

import pytest

from acquire.coordinator.events import Logged, State
from operator_tui.app import Console
from operator_tui.connection import Launch
from operator_tui.screens.start import StartScreen
from rigs import XgaitError, dump_model, load_rig
from sessions.people.notes import read_notes
from sessions.people.participants import read_participants
from sessions.plan import Plan
from sessions.records import Finding, Verdict
from sessions.storage.writer import SessionWriter
from tests.support.console_user import User
from tests.support.toy_rig import Lab

WRONG = Verdict(
    findings=[Finding(check="wrong_path", message="It followed path 2.", remedy="Walk path 1.")],
    track=[(1, 3.5), (5.5, 1)],
)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@asynccontextmanager
async def sitting_at(lab, size=(80, 24), command=(), ready=True, **plan):
    console = Console(lambda _, hear: lab.running(*hear, **plan), Launch(lab.session), command)
    async with console.run_test(size=size) as pilot:
        user = User(pilot)
        if ready:
            await user.reaches("ready")
        yield user


async def test_the_space_bar_records_and_the_screen_says_who_walks_where(lab):
    async with sitting_at(lab) as user:
        await user.sees("User 1 walks path 1 forwards from (1, 1). Space starts.", "0/2", "toy/b")
        await user.sees("Next user1-1-1")
        (start_row, start_column), (end_row, end_column) = user.marks("S"), user.marks("E")
        assert start_column < end_column and start_row > end_row
        await user.record()
        await user.sees("✓ user1-1-1 passed", "1/2", "backwards from (5.5, 3.5)")
        assert user.marks("S") == (end_row, end_column)
        await user.record()
        await user.sees("The plan is complete", "2/2")
        assert user.console.collect.banner.word == "DONE"
        await user.press("q")
        await user.until(lambda: user.console.return_code == 0)
    assert not any(device.is_on for device in lab.devices.values())


async def test_after_a_failed_walk_the_way_back_is_next_or_the_walker_is_sent_back(lab):
    lab.verdicts += [WRONG, Verdict(), WRONG]
    async with sitting_at(lab) as user:
        await user.record()
        await user.sees("user1-1-1 failed: It followed path 2. Walk path 1.", "records user1-1-2")
        assert user.console.collect.banner.word == "FAILED"
        assert "●" in user.screen
        await user.record()
        await user.record()
        await user.sees("Walk back to S (1, 1). Space records user1-1-1.")
        await user.record()
        assert [name[-1] for name, outcome in lab.outcomes() if outcome == "accepted"] == ["2", "1"]


async def test_skip_jump_retake_mark_bad_and_notes(lab):
    async with sitting_at(lab, paths=[1, 3]) as user:
        await user.press("s")
        await user.sees("Next user1-1-2", "1 skipped")
        await user.press("j")
        await user.sees("» skipped")
        await user.press("down", "enter")
        await user.sees("Next user1-3-1")
        await user.record()
        await user.answer("n", "[b]limps[/] [/x]")
        await user.sees("Noted for user1-3-1: [b]limps[/] [/x]")
        await user.press("r")
        await user.sees("Next user1-3-1", "Walk back to")
        assert user.console.collect.banner.word == "WALK BACK"
        await user.record()
        await user.answer("b", "the door opened")
        await user.sees("marked bad", "0/4")
        assert lab.outcomes() == [("user1-3-1", "replaced"), ("user1-3-1", "marked_bad")]
    assert [note.text for note in read_notes(lab.session)] == ["[b]limps[/] [/x]"]


async def test_practice_counts_nothing_and_pause_holds_the_space_bar(lab):
    async with sitting_at(lab) as user:
        await user.press("t")
        await user.sees("PRACTICE")
        await user.record()
        await user.sees("passed (practice: not kept)", "0/2")
        assert lab.outcomes() == [] and "start" in lab.devices["toy/a"].cues
        await user.press("p")
        await user.sees("Paused. Space goes on.")
        await user.press("space")
        await user.reaches("ready")


async def test_a_new_participant_is_offered_a_day_and_conditions(lab):
    async with sitting_at(lab, users=[1, 2], repetitions=1, day="d1") as user:
        await user.record()
        await user.sees("Bring in user 2.")
        await user.press("space")
        await user.sees("Day tag        d1", "User           2")
        await user.press("down", "down", "d", "3", "down", *"coat", *["down"] * 4, *"180", "enter")
        await user.sees("✗ height m:")
        await user.press("backspace", "backspace", *".8", "enter")
        await user.sees("Next 2-1-1-d3", "clothing=coat")
        await user.record()
        assert lab.coordinator.history()[-1].labels == {"clothing": "coat"}
    assert read_participants(lab.session).users[2].height_m == 1.8


async def test_hands_free_runs_an_activity_plan_and_alerts_on_a_failure(lab):
    lab.verdicts += [Verdict(), Verdict(findings=WRONG.findings)]
    async with sitting_at(lab, paths=[], activities=["sit_left", "empty"], duration=1) as user:
        await user.sees("User 1: sit_left, repetition 1.")
        await user.press("h")
        await user.reaches("failed")
        await user.sees("HANDS-FREE", "1/4")
        await user.until(lambda: "alert" in lab.devices["toy/a"].cues)
        await user.press("space")
        await user.sees("The plan is complete")


async def test_preflight_names_problem_and_remedy_and_a_device_can_be_reinitialised(lab):
    lab.devices["toy/b"].broken.add("open")
    async with sitting_at(lab, ready=False) as user:
        await user.sees("Preflight", "✓ toy/a", "✗ toy/b", "It cannot open. Plug it in.")
        await user.press("space")
        await user.sees("Cannot start.")
        lab.devices["toy/b"].broken.clear()
        await user.reaches("ready")
        await user.press("i")
        await user.sees("Re-initialise")
        await user.press("enter")
        await user.until(lambda: lab.devices["toy/a"].opened == 2)
        assert lab.devices["toy/b"].opened == 1
        await user.until(lambda: all(d.health == "ready" for d in lab.coordinator.devices.values()))
        lab.verdicts.append(Verdict(findings=[Finding(check="x", device="toy/a", message="Weak.")]))
        await user.press("c")
        await user.sees("Check-up: 1 of 2 devices", "toy/a: Weak.")


async def test_quitting_mid_trial_asks_first_and_keeps_the_take(lab):
    async with sitting_at(lab) as user:
        await user.press("space")
        await user.reaches("recording")
        await user.press("ctrl+c")
        await user.sees("Quit in the middle of a trial?")
        await user.press("n")
        assert user.state.phase == "recording"
        await user.press("q")
        await user.sees("Quit in the middle")
        await user.press("y")
        await user.until(lambda: user.console.return_code == 0)
    assert lab.outcomes() == [("user1-1-1", "interrupted")]
    assert len(list(lab.session.glob("rejected/**/*.bin"))) == 2


async def test_review_filters_queues_retakes_and_starts_processing(lab):
    lab.verdicts += [Verdict(), WRONG]
    command = [sys.executable, "-c", "import sys; sys.exit('asked to ' + sys.argv[1])"]
    async with sitting_at(lab, command=command) as user:
        await user.record()
        await user.record()
        await user.press("v")
        await user.sees("Review: 2 takes", "✗ failed", "It followed path 2.")
        await user.press("f")
        await user.sees("Review: 1 failed")
        assert "✓ passed" not in user.screen
        await user.press("f", "down", "r")
        await user.sees("↻ queued      user1-1-1")
        await user.answer("n", "too fast")
        await user.sees("Note: too fast")
        await user.press("p")
        await user.sees("Processing failed. asked to process")
        await user.press("escape")
        await user.sees("0/2")


@pytest.mark.parametrize("size", [(80, 24), (200, 60), (30, 8)])
async def test_every_state_and_page_draws_with_many_devices(lab, size):
    for number in range(24):
        lab.add(f"many/r{number}", required=False)
    lab.devices["many/r23"].broken.add("open")
    async with sitting_at(lab, size) as user:
        screen, state, words = user.console.collect, user.state, set()
        screen.show_event(Logged("error", "\x1b[2Jwiped [/] 日本語"))
        if size[0] >= 80:
            await user.sees("✗ many/r23", "[2Jwiped [/] 日本語")
            assert "\x1b" not in user.screen
        for key in "?d":
            await user.press(key)
            await user.sees("Help" if key == "?" else "Devices and")
            await user.press("escape")
        phases = State.__annotations__["phase"].__args__
        for phase in phases:
            screen.show_event(State(phase, trial=state.trial, cue=0, until=1e9))
            words.add(screen.banner.word)
            assert "█" in user.screen
        assert len(words) == len(phases)


async def test_the_start_screen_makes_a_plan_or_resumes_and_survives_a_refusal(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    rig, launches = load_rig("home"), []
    SessionWriter.start(tmp_path / "old", rig, Plan(users=[1], paths=[1], repetitions=4)).close()
    (tmp_path / "notes.yaml").write_text("not: [a rig")

    def opener(launch, _):
        launches.append(launch)
        raise XgaitError(f"{launch.out} is locked.")

    async with Console(opener, StartScreen(), ()).run_test(size=(80, 24)) as pilot:
        user = User(pilot)
        await user.sees("laboratory (bundled)", "recordings/laboratory-sim-", "old  0/4, home")
        await user.press(*["up"] * 9, *"3-1", "enter")
        await user.sees("'3-1' must run upwards")
        await user.press("ctrl+u", *"1-3,7", "enter")
        await user.sees("is locked.")
        assert (launches[0].rig, launches[0].sim) == ("laboratory", True)
        assert launches[0].plan == Plan(users=[1, 2, 3, 7], paths=range(1, 10), repetitions=2)
        await user.press("ctrl+r", "enter")
        await user.sees("old is locked.")
        assert (str(launches[1].out), launches[1].rig, launches[1].sim) == ("old", None, None)

    (tmp_path / "office.yaml").write_text(dump_model(rig))
    async with Console(opener, StartScreen(), ()).run_test(size=(80, 24)) as pilot:
        await User(pilot).sees("office.yaml", "recordings/office-sim-2", "does not name its hosts")

    (tmp_path / "office.yaml").write_text(dump_model(rig.model_copy(update={"wifi": None})))
    async with Console(opener, StartScreen(), ()).run_test(size=(80, 24)) as pilot:
        await User(pilot).sees("office.yaml", "recordings/office-2", "Real: ")


def test_bad_arguments_and_a_missing_terminal_are_plain_messages(xgait):
    assert "Did you mean 'laboratory'" in xgait("console", "laboratry", status=1).stderr
    assert "needs a terminal" in xgait("console", status=1).stderr


async def test_the_operator_accepts_a_failed_take(lab):
    lab.verdicts += [WRONG]
    async with sitting_at(lab) as user:
        await user.record()
        await user.sees("press a")
        await user.answer("a", "ok")
        await user.sees("accepted by you, despite: It followed path 2.", "1/2", "Space starts")
        await user.press("v")
        await user.sees("! accepted", "Accepted by the operator: ok")


async def test_after_an_abandoned_take_the_banner_says_where_to_stand(lab):
    async with sitting_at(lab) as user:
        await user.press("space")
        await user.reaches("recording")
        await user.press("x")
        await user.sees("Stand at S (1, 1). Space records user1-1-1")


async def test_factors_are_prompted_drawn_and_stored(lab):
    factors = {"gesture": ["push"], "location": {"a": [2, 2], "b": [5, 2]}, "orientation": [90]}
    async with sitting_at(lab, paths=[], repetitions=1, factors=factors, duration=0.2) as user:
        await user.sees("User 1: push (location a, orientation 90). Space starts.", "↑")
        (row, column), arrow, other = user.marks("S"), user.marks("↑"), user.marks("○")
        assert arrow[0] < row and arrow[1] == column < other[1]
        await user.press("space")
        await user.sees("push (location b, orientation 90)")
        assert user.marks("S") == other
        [take] = user.coordinator.history()
        assert take.labels == {"location": "a", "orientation": "90", "gesture": "push"}


async def test_a_crash_in_a_screen_is_logged_with_its_traceback(lab, caplog, monkeypatch):
    with pytest.raises(ZeroDivisionError):
        async with sitting_at(lab) as user:
            monkeypatch.setattr(user.console.collect, "show_event", lambda event: 1 / 0)
            await user.press("space")
            await user.until(lambda: user.console.return_code == 1)
    crashes = [record for record in caplog.records if record.name == "operator_tui.app"]
    assert crashes[0].exc_info[0] is ZeroDivisionError
