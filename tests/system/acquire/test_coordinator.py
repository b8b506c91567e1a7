import errno
from itertools import pairwise
from pathlib import Path

import pytest

from acquire.coordinator import commands as do
from acquire.coordinator import supervisor
from acquire.coordinator.events import Examined, Logged, State, TakeAnnounced
from acquire.coordinator.unattended import Unattended
from rigs import XgaitError
from rigs.sections.quality import QualitySetup
from sessions.logs.run_log import current_log, session_log
from sessions.names import TrialId
from sessions.people.notes import read_notes
from sessions.people.participants import Participant, Visit
from sessions.records import Finding, Verdict, read_late_record
from sessions.storage.history import read_history
from sessions.storage.verify import verify
from tests.support import toy_rig
from tests.support.openssh import wait_until
from tests.support.toy_rig import FAILED, Lab

DAMAGED = (Finding(check="size", message="It is cut short."),)


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    assert not verify(lab.session).problems
    assert not any(device.is_on for device in lab.devices.values())


def start(lab):
    coordinator = lab.coordinator
    wait_until(
        lambda: coordinator.state.phase in ("ready", "failed") and not coordinator.state.blocked
    )
    coordinator.send(do.Start())
    cue = lab.reach("recording").cue
    wait_until(lambda: coordinator.clock.now() > cue + 0.5)


def finish(lab, command=None):
    lab.coordinator.send(command or do.Advance())
    judged = lab.judged.get(timeout=60)
    wait_until(lambda: lab.coordinator.state.phase != "checking")
    return judged


def walk(lab):
    start(lab)
    return finish(lab)


def collect(lab, confirm=lambda request: True, patience_s=60, **plan):
    operator = Unattended(confirm=confirm, patience_s=patience_s)
    with lab.running(operator.listen, **{"duration": 0.5} | plan) as coordinator:
        return operator.run(coordinator)


def test_a_plan_is_recorded_filed_and_cleared_from_the_nodes(lab, tmp_path):
    with lab.running(labels={"coat": "red"}, second_copy=tmp_path / "copy"):
        assert lab.reach("ready").marker == (1, 1)
        first, second = walk(lab), walk(lab)
        assert lab.reach("done").done == 2
    assert lab.held() == []
    assert first.trial.files["toy/b"] == lab.session / "user1/toy/user1-1-1-b.bin"
    assert second.trial.files["toy/a"].read_text() == second.take
    record = second.trial.record
    assert record.labels == {"coat": "red"}
    cue = [e for e in lab.events if isinstance(e, TakeAnnounced)][-1].cue
    for name, device in lab.devices.items():
        began, timing = (
            device.clock.convert(device.began, lab.coordinator.clock),
            record.streams[name].timing,
        )
        assert timing.start_s < 0
        assert abs(timing.start_s - (began - cue)) <= timing.uncertainty_s + 1e-5
        assert device.cues == ["start", "stop"] * 2
    assert (verify(tmp_path / "copy").trials, verify(tmp_path / "copy").problems) == (2, [])


def test_a_failed_walk_does_not_count_and_the_next_starts_where_it_ended(lab):
    lab.verdicts = [FAILED]
    with lab.running():
        failed = walk(lab)
        state = lab.reach("failed")
        assert (state.done, state.message, state.marker) == (0, "No walk was seen.", (5.5, 3.5))
        assert failed.trial.files["toy/a"].read_text() == failed.take
        walk(lab), walk(lab)
        lab.reach("done")
    assert lab.outcomes() == [
        ("user1-1-1", "failed"),
        ("user1-1-2", "accepted"),
        ("user1-1-1", "accepted"),
    ]


def test_a_retake_replaces_the_old_take_only_if_it_passes(lab):
    with lab.running() as coordinator:
        good = walk(lab)
        coordinator.send(do.Retake())
        wait_until(lambda: coordinator.state.walk_back)
        lab.verdicts = [FAILED]
        walk(lab)
        assert good.trial.files["toy/a"].read_text() == good.take
    with lab.running() as coordinator:
        assert [standing for _, standing in coordinator.entries()] == ["queued", "pending"]
        again = walk(lab)
    assert good.trial.files["toy/a"].read_text() == again.take
    assert [outcome for _, outcome in lab.outcomes()] == ["replaced", "failed", "accepted"]


def test_bookkeeping_commands(lab):
    with lab.running(users=[1, 2], paths=[1, 2]) as coordinator:
        coordinator.send(do.MarkBad("too soon"))
        lab.hear("Nothing has been recorded yet")
        start(lab)
        coordinator.send(do.AddNote("stumbled"))
        coordinator.send(do.Skip())
        lab.hear("A take is running")
        take = finish(lab).take
        for command in [
            do.MarkBad("phone rang"),
            do.Jump(TrialId(1, 9, 1)),
            do.Jump(TrialId(1, 2, 1)),
            do.Skip(),
            do.DescribeParticipant(2, Participant(height_m=1.83)),
            do.ChangeParticipant(2, Visit(day="d2", labels={"shoes": "boots"})),
        ]:
            coordinator.send(command)
        lab.hear("user1-9-1 is not in the plan")
        lab.hear("Recording user 2, day d2")
        record = walk(lab).trial.record
        assert [standing for _, standing in coordinator.entries()][:5] == [
            *("failed", "pending", "skipped", "pending", "done")
        ]
    assert (record.trial, record.labels) == ("user2-1-1-d2", {"shoes": "boots"})
    assert "1.83" not in record.model_dump_json(exclude={"streams", "started", "duration_s"})
    assert [(note.take, note.text) for note in read_notes(lab.session)] == [(take, "stumbled")]
    with lab.running(users=[1, 2], paths=[1, 2]) as coordinator:
        assert str(lab.reach("ready").trial.id) == "user2-1-2-d2"
        assert coordinator.participants[2].height_m == 1.83
        assert coordinator.history()[0].reason == "phone rang"


def test_the_previous_take_can_be_marked_bad_during_the_next(lab):
    with lab.running() as coordinator:
        walk(lab)
        start(lab)
        coordinator.send(do.MarkBad("someone came in", TrialId(1, 1, 1)))
        finish(lab)
        assert lab.outcomes() == [("user1-1-1", "marked_bad"), ("user1-1-2", "accepted")]
        assert lab.reach("ready").trial.id == TrialId(1, 1, 1)


def test_a_checkup_names_the_faulty_device_and_keeps_nothing(lab):
    lab.devices["toy/b"].findings = DAMAGED
    with lab.running() as coordinator:
        lab.reach("ready")
        coordinator.send(do.Checkup())
        (examined,) = wait_until(lambda: [e for e in lab.events[:] if isinstance(e, Examined)])
    assert [diagnosis.works for diagnosis in examined.diagnoses] == [True, False]
    assert (lab.held(), lab.outcomes()) == ([], [])


def test_practice_is_judged_and_leaves_nothing(lab):
    with lab.running() as coordinator:
        coordinator.send(do.Practice(True))
        judged = walk(lab)
        assert (judged.outcome, judged.trial.files["toy/a"].exists()) == ("practice", True)
        walk(lab)
        wait_until(lambda: not lab.held())
        assert (coordinator.state.done, coordinator.history()) == (0, [])
    assert not list(lab.session.rglob("*.bin"))


def test_quitting_in_a_take_keeps_it_as_interrupted(lab):
    with lab.running():
        start(lab)
    judged = lab.judged.get_nowait()
    assert (judged.outcome, judged.trial.files["toy/a"].read_text()) == ("interrupted", judged.take)
    assert lab.held() == []


def test_a_pause_holds_until_it_is_lifted(lab):
    with lab.running() as coordinator:
        start(lab)
        coordinator.send(do.Pause())
        assert finish(lab).outcome == "accepted"
        coordinator.send(do.Start())
        lab.hear("Cannot start. Paused")
        coordinator.send(do.Advance())
        lab.reach("ready")


def test_nobody_is_cued_unless_every_required_device_arms(lab):
    lab.devices["toy/b"].broken = {"begin"}
    with lab.running() as coordinator:
        lab.reach("ready")
        coordinator.send(do.Start())
        assert lab.reach("failed").message == "toy/b: It cannot begin. Plug it in."
        assert "start" not in lab.devices["toy/a"].cues
        lab.judged.get_nowait()
        lab.devices["toy/b"].broken = set()
        assert walk(lab).trial.id == TrialId(1, 1, 1)


def test_one_device_is_reinitialised_without_touching_the_others(lab):
    with lab.running() as coordinator:
        lab.reach("ready")
        coordinator.send(do.Reinitialise("toy/c"))
        coordinator.send(do.Reinitialise("toy/a"))
        lab.hear("No device 'toy/c'")
        wait_until(lambda: lab.devices["toy/a"].opened == 2)
        assert lab.devices["toy/b"].opened == 1


def test_an_optional_device_may_be_missing_and_its_damaged_file_is_set_aside(lab):
    lab.add("absent", required=False).broken = {"open"}
    lab.add("faulty", required=False).findings = DAMAGED
    assert collect(lab, repetitions=1).done == 1
    judged = lab.judged.get_nowait()
    assert {finding.device for finding in judged.verdict.findings} == {"absent", "faulty"}
    assert sorted(judged.trial.files) == ["toy/a", "toy/b"]
    assert [file.read_text() for file in lab.session.glob("rejected/*/*/faulty/*")] == [judged.take]


def test_a_copy_that_differs_fails_the_take_and_stays_on_its_node(lab):
    lab.devices["toy/a"].broken = {"fetch"}
    with lab.running():
        judged = walk(lab)
        assert "does not match the node's checksum" in judged.verdict.reason
        lab.hear("Files stay on their node")
        assert lab.devices["toy/a"].held() == [judged.take]
        lab.devices["toy/a"].broken = set()
        wait_until(lambda: not lab.held())
    assert [file.read_text() for file in lab.session.glob("rejected/*/*/toy/*")] == [
        judged.take
    ] * 2


def test_a_judge_that_breaks_only_warns(lab):
    lab.verdicts = [lambda trial: 1 / 0]
    with lab.running():
        judged = walk(lab)
    [warning] = judged.verdict.findings
    assert judged.outcome == "accepted" and "ZeroDivisionError" in warning.message
    assert judged.trial.files["toy/a"].exists()


class Killed(BaseException):
    pass


def test_a_walk_that_was_stopped_before_a_crash_is_recovered(lab):
    def die(trial):
        raise Killed

    lab.verdicts = [die]
    with pytest.raises(Killed), lab.running() as coordinator:
        start(lab)
        coordinator.send(do.Stop())
        lab.reach("closed")
    (take,) = set(lab.held())
    with lab.running():
        recovered = lab.judged.get(timeout=60)
        assert lab.reach("ready").done == 1
    assert (recovered.take, recovered.outcome) == (take, "accepted")
    assert recovered.trial.record.streams["toy/b"].timing.start_s < 0


def test_a_walk_waits_on_the_nodes_while_our_own_disk_is_full(lab, monkeypatch):
    def full(file):
        raise OSError(errno.ENOSPC, "No space left on device")

    with lab.running() as coordinator:
        start(lab)
        with monkeypatch.context() as patch:
            patch.setattr(supervisor, "replacing", full)
            coordinator.send(do.Stop())
            assert "No space left" in lab.reach("failed").blocked
            assert len(lab.held()) == 2
        assert lab.judged.get(timeout=60).outcome == "accepted"


def test_a_node_without_room_blocks_recording(lab):
    lab.devices["toy/a"].free_bytes = 1_000_000
    with pytest.raises(XgaitError, match=r"(?s)0 of 2.*toy/a: Only 1 MB are free"):
        collect(lab, patience_s=0.1)


def test_nodes_keep_their_files_until_the_second_copy_is_made(lab, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    with lab.running(second_copy=disk / "copy", repetitions=1):
        wait_until((disk / "copy" / "rig.yaml").exists)
        start(lab)
        disk.rename(tmp_path / "unplugged")
        finish(lab)
        lab.hear("Mount it")
        assert (len(lab.held()), lab.coordinator.state.phase) == (2, "finishing")
        (tmp_path / "unplugged").rename(disk)
        lab.reach("done")
    assert (lab.held(), verify(disk / "copy").trials) == ([], 1)


def test_late_files_hold_up_no_trial_and_are_fetched_after_a_restart(lab):
    lab.add("video", late=True).can_download = False
    with lab.running():
        takes = [walk(lab).take, walk(lab).take]
        lab.reach("finishing")
    assert verify(lab.session).pending == ["user1-1-1 video", "user1-1-2 video"]
    lab.devices["video"].can_download = True
    collect(lab)
    assert [file.read_text() for file in sorted(lab.session.glob("user1/video/*"))] == takes
    late = read_late_record(lab.session / "user1/attachments/user1-1-1.video.json")
    assert late.stream.timing.start_s < 0
    assert (lab.held(), verify(lab.session).pending) == ([], [])


def test_a_bad_clip_is_found_before_the_participant_leaves(lab):
    camera = lab.add("video", late=True)
    camera.can_download, camera.findings = False, DAMAGED
    with lab.running(users=[1, 2], repetitions=1, duration=0.5) as coordinator:
        coordinator.send(do.HandsFree(True))
        wait_until(lambda: "before they leave" in coordinator.state.message)
        camera.can_download = True
        state = lab.reach("failed")
    assert "user1-1-1 must be recorded again. video: It is cut short." in state.message
    assert (state.done, state.trial.id.user) == (0, 1)
    assert (lab.session / "user1/toy/user1-1-1-a.bin").exists()
    assert [file.parts[-5] for file in lab.session.glob("**/video/*")] == ["rejected"]


def test_collect_retakes_a_bounded_number_of_times(lab):
    lab.verdicts = [FAILED] * 9
    with pytest.raises(XgaitError, match=r"2 retakes did not help.\s+No walk was seen"):
        collect(lab, repetitions=6)
    assert len(lab.verdicts) == 6
    assert "alert" in lab.devices["toy/a"].cues
    lab.verdicts = [FAILED, Verdict(), FAILED, Verdict(), Verdict(), FAILED]
    assert collect(lab, repetitions=6).done == 6


def test_collect_gives_up_on_clips_that_are_always_bad(lab):
    lab.add("video", late=True).findings = DAMAGED
    with pytest.raises(XgaitError, match="retakes did not help"):
        collect(lab, repetitions=1)


def test_changeovers_need_confirming_and_a_resumed_run_goes_on(lab):
    plan = {"users": [1, 2], "layouts": ["a", "b"], "repetitions": 1}
    with pytest.raises(XgaitError, match=r"1 of 4.*\s+Move the furniture to layout 'b'"):
        collect(lab, confirm=lambda request: False, **plan)
    asked = []
    collect(lab, confirm=lambda request: not asked.append(request), **plan)
    assert asked == [
        "Bring in user 2. Move the furniture to layout 'a'.",
        "Move the furniture to layout 'b'.",
    ]
    assert [take.labels["layout"] for take in lab.coordinator.history()] == list("abab")


def test_the_space_bar_does_not_confirm_a_changeover_that_was_never_shown(lab):
    with lab.running(users=[1, 2], repetitions=1) as coordinator:
        walk(lab)
        lab.devices["toy/a"].free_bytes = 0
        lab.reach("preflight")
        coordinator.send(do.Advance())
        lab.hear("Cannot start. toy/a")
        lab.devices["toy/a"].free_bytes = None
        assert lab.reach("changeover").message == "Bring in user 2."


def test_the_least_gap_and_breaks_are_kept(lab):
    rests = {"every": 2, "duration": 15}
    collect(lab, paths=[], activities=["sit"], repetitions=3, least_gap=6, breaks=rests)
    cues = [e.cue for e in lab.events if isinstance(e, TakeAnnounced) and e.cue]
    gap, rest = (later - earlier - 0.5 for earlier, later in pairwise(cues))
    assert gap >= 6
    assert rest >= 15


def test_hands_free_ends_a_walk_when_the_detector_says_so(lab):
    class Detector:
        began = ended = None

        def __init__(self, rig, trial):
            pass

        def feed(self, device, signal):
            self.began = 0.5
            self.ended = 2 if signal.start > 2 else None

    collect(lab, duration=None, repetitions=1, detector=Detector)
    assert any(isinstance(event, State) and event.walking for event in lab.events)
    assert lab.coordinator.history()[0].duration_s > 2


def test_an_accepted_failure_counts_and_ends_the_hold(lab):
    lab.verdicts = [FAILED]
    with lab.running() as coordinator:
        failed = walk(lab)
        lab.reach("failed")
        coordinator.send(do.Accept("I saw the walk"))
        state = lab.reach("ready")
        assert (state.done, str(state.trial.id), state.walk_back) == (1, "user1-1-2", False)
    assert (lab.session / "user1/toy/user1-1-1-a.bin").read_text() == failed.take


def test_a_clip_that_failed_its_check_can_be_accepted(lab, tmp_path):
    lab.add("video", late=True).findings = DAMAGED
    with lab.running(repetitions=1, second_copy=tmp_path / "copy") as coordinator:
        take = walk(lab).take
        lab.hear("It is cut short")
        lab.reach("failed")
        coordinator.send(do.Accept("It plays to its end"))
        assert lab.reach("done").done == 1
    for folder in (lab.session, tmp_path / "copy"):
        assert (folder / "user1/video/user1-1-1.bin").read_text() == take
        assert [each.counts for each in read_history(folder)] == [True]
        assert not verify(folder).problems


def test_a_transmitter_is_reopened_only_when_no_receiver_hears_it(lab, monkeypatch):
    monkeypatch.setattr("acquire.coordinator.transmitters.MIN_PATIENCE_S", 0)
    transmitter = lab.add("toy/tx")
    with lab.running():
        lab.reach("ready")
        lab.devices["toy/a"].broken.add("hear")
        wait_until(lambda: lab.coordinator.devices["toy/a"].health == "failing")
        lab.reach("preflight")
        assert transmitter.opened == 1
        lab.devices["toy/b"].broken.add("hear")
        lab.hear("Nothing hears toy/tx")
        wait_until(lambda: transmitter.opened > 1)


def test_a_start_cue_that_is_not_delivered_fails_the_take(lab):
    lab.devices["toy/a"].cue = lambda cue, at: lab.devices["toy/a"].attempt(cue)
    lab.devices["toy/a"].broken = {"start"}
    with lab.running():
        judged = walk(lab)
        lab.hear("toy/a: It did not get the start cue")
    assert [(each.check, each.device) for each in judged.verdict.findings] == [("cue", "toy/a")]
    assert judged.outcome == "failed" and judged.trial.files["toy/a"].exists()


def test_the_rig_can_make_a_drivers_check_a_warning(lab, monkeypatch):
    quality = QualitySetup(warn_only=["overflow"])
    monkeypatch.setattr(toy_rig, "RIG", toy_rig.RIG.model_copy(update={"quality": quality}))
    lab.devices["toy/a"].findings = (Finding(check="overflow", message="Samples were lost."),)
    with lab.running():
        judged = walk(lab)
    assert (judged.outcome, len(judged.verdict.findings)) == ("accepted", 1)


def test_the_log_has_commands_and_tracebacks_but_nothing_that_was_typed(lab, tmp_path):
    with session_log(tmp_path / "logs", "collect"), lab.running(labels={"coat": "hortensia"}):
        file = Path(current_log())
        take = walk(lab).take
        lab.coordinator.send(do.AddNote("hortensia limps"))
        lab.coordinator.send(do.MarkBad("hortensia sneezed"))
        lab.hear("marked bad")
        lab.devices["toy/b"].begin = lambda folder: {}["x"]
        lab.coordinator.send(do.Start())
        reason = lab.judged.get(timeout=60).verdict.reason
    assert reason.startswith("toy/b: Its driver failed unexpectedly (KeyError: 'x')")
    assert reason.endswith(str(file))
    text = file.read_text()
    for line in (f"toy/a: arm {take}", f"take {take}: accepted", "Command: MarkBad", '{}["x"]'):
        assert line in text
    assert "hortensia" not in text


def test_a_receiver_does_not_complain_while_its_transmitter_starts(lab):
    transmitter = lab.add("toy/tx")
    receiver = lab.devices["toy/a"]
    receiver.broken.add("hear")

    def open_slowly():
        wait_until(lambda: lab.devices["toy/b"].is_on and receiver.is_on)
        transmitter.clock.sleep(10)
        receiver.broken.clear()

    transmitter.ensure_open = open_slowly
    with lab.running():
        lab.reach("ready")
    assert not [event for event in lab.events if isinstance(event, Logged)]
