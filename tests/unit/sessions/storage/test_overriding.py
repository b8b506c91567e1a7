import json
import shutil

import pytest

from rigs import XgaitError
from sessions.records import Finding, LateRecord, Verdict
from sessions.session import open_session
from sessions.storage.history import read_history
from sessions.storage.overriding import accept_take, find_take
from sessions.storage.verify import verify
from sessions.storage.writer import SessionWriter
from tests.support.paths import FIXTURES
from tests.support.staged_takes import PLAN, RIG, TRIAL, WIFI, attach, contents, flip, staged

NO_WALK = Finding(check="no_walk", message="No walk is seen.", remedy="Walk.")


def fail(session, content=b"bad", **changes):
    stage, record = staged(session, content)
    record = record.model_copy(update={"verdict": Verdict(findings=[NO_WALK]), **changes})
    return stage.take, session.reject(stage, record, "failed", str(NO_WALK))


def test_two_takes_swap_places_any_number_of_times_and_the_second_copy_follows(tmp_path):
    folder, copy = tmp_path / "run", tmp_path / "copy"
    with SessionWriter.start(folder, RIG, PLAN, second_copy=copy) as session:
        old = session.accept(*staged(session, b"old")).take
        attach(session, b"v-o")
        bad, rejected = fail(session)
        attach(session, b"v-b", bad)
        (rejected / "my plot.png").write_bytes(b"mine")
        session.back_up()
        # The copy is left behind in some rounds, as when its disk is away.
        for number, take in enumerate([bad, old, bad, old, bad]):
            assert accept_take(session, TRIAL, take, f"round {number}").replaced.take != take
            assert not verify(folder).problems
            if number in (1, 3):
                continue
            session.back_up()
            for place in (folder, copy):
                assert contents(place, "user1/*/*") == [b"bad", b"bad", b"v-b"]
                assert contents(place / "rejected") == [b"old", b"old", b"v-o"]
                assert [each.counts for each in read_history(place)] == [False, True]
                assert not verify(place).problems
    assert [file.read_bytes() for file in folder.rglob("my plot.png")] == [b"mine"]
    record = open_session(folder)[TRIAL].record
    assert record.verdict.findings == record.override.findings == (NO_WALK,)
    assert (record.override.reason, record.override.earlier.reason) == ("round 4", "round 2")


def test_an_override_does_not_cover_what_is_found_later(session):
    take, _ = fail(session)
    assert accept_take(session, TRIAL, take, "I saw it").take.counts
    short = Finding(check="short", device="video", message="It is short.")
    late = LateRecord(trial=str(TRIAL), take=take, source="video", findings=[short])
    session.attach(session.stage(), late)
    assert session.summary(TRIAL, take).failures == [short]
    assert accept_take(session, TRIAL, take, "So be it").take.counts


def test_what_cannot_be_accepted_is_refused_and_left_alone(session):
    uncued, _ = fail(session, duration_s=0)
    damaged, folder = fail(session)
    flip(folder / WIFI[0])
    good = session.accept(*staged(session, b"old")).take
    for take, reason, complaint in [
        (uncued, "why", "before its start cue"),
        (damaged, "why", "checksum differs"),
        (damaged, " \n", "Say why"),
        (good, "why", "accepted already"),
    ]:
        with pytest.raises(XgaitError, match=complaint):
            accept_take(session, TRIAL, take, reason)
    for name, complaint in [("user1-1-1", "has 2 takes"), ("..", folder.name)]:
        with pytest.raises(XgaitError, match=complaint):
            find_take(session, name)
    assert find_take(session, f"{folder}/").take == damaged
    assert [take.outcome for take in read_history(session.folder)] == [
        *("failed", "failed", "accepted")
    ]


def test_a_take_of_the_first_release_is_accepted_in_the_stored_form(tmp_path):
    folder = shutil.copytree(FIXTURES / "0.1.0/session", tmp_path / "session")
    with SessionWriter(folder) as session:
        take = find_take(session, "user2-wave-1")
        accept_take(session, take.trial, take.take, "The wave was fine.")
    assert (verify(folder).problems, verify(folder).overridden) == ([], 1)

    file = folder / "user2/trials/user2-wave-1.json"
    stored = FIXTURES / "record-format-2.json"
    assert json.loads(file.read_text()).keys() == json.loads(stored.read_text()).keys()
    shutil.copy(stored, file)
    assert open_session(folder)["user2-wave-1"].record.override.outcome == "marked_bad"
