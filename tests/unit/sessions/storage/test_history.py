from sessions.storage.history import read_history
from tests.support.staged_takes import VIDEO, WIFI, attach, staged


def test_a_cut_recording_fails_its_take_and_a_moved_one_is_only_reported(session):
    session.accept(*staged(session, b"new"))
    attach(session, b"vid")
    (session.folder / VIDEO).unlink()
    [take] = read_history(session.folder)
    assert take.counts and "missing" in take.verdict.findings[0].message

    (session.folder / WIFI[0]).write_bytes(b"cut")
    [take] = read_history(session.folder)
    assert not take.counts and "3 bytes, recorded as" in take.verdict.reason
