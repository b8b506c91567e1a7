import logging
import stat

from sessions.logs import run_log
from sessions.logs.run_log import account_log, account_logs, current_log, log_files, session_log
from sessions.people.withdrawal import erase, find_traces
from sessions.session import open_session
from sessions.storage.verify import verify
from sessions.storage.writer import SessionWriter
from tests.support.staged_takes import PLAN, RIG, staged

log = logging.getLogger("acquire.test")


def test_the_accounts_logs_are_private_and_bounded(monkeypatch):
    monkeypatch.setattr(run_log, "ACCOUNT_PART_BYTES", 1000)
    account_logs().mkdir(parents=True)
    for name in [f"20200101-0000{n:02}-1-process.log" for n in range(15)] + ["mine.log"]:
        (account_logs() / name).touch()
    with account_log("process"):
        for number in range(200):
            log.info("line %d", number)
    *older, first_part, last_part = log_files(account_logs())
    assert len(older) == run_log.KEPT_RUNS - 1 and (account_logs() / "mine.log").exists()
    assert first_part.stat().st_size <= 1000 and last_part.read_text().endswith("line 199\n")
    for path in (account_logs(), first_part, last_part):
        assert not path.stat().st_mode & stat.S_IRWXO


def test_a_recurring_traceback_is_logged_once(tmp_path):
    with session_log(tmp_path, "collect"):
        for key in "aaab":
            log.warning("It has failed.", exc_info=KeyError(key))
    assert log_files(tmp_path)[0].read_text().count("It has failed.") == 2


def test_a_log_that_cannot_be_written_stops_nothing(tmp_path):
    (tmp_path / "logs").touch()
    with session_log(tmp_path / "logs", "collect"):
        assert current_log() is None


def test_a_withdrawal_takes_whole_entries_and_the_second_copy_has_none(tmp_path):
    folder = tmp_path / "run"
    with (
        SessionWriter.start(folder, RIG, PLAN, second_copy=tmp_path / "copy") as session,
        session_log(folder / "logs", "collect"),
    ):
        take = session.accept(*staged(session, b"new")).take
        log.info("wifi/r1: arm %s", take)
        log.error("A secret has failed.", exc_info=OSError("user1-1-1-r1.dat is missing"))
        log.info("user12-1-1 stays")
        session.back_up()
    assert not (tmp_path / "copy/logs").exists()
    assert (verify(folder).logs, verify(folder).problems) == (1, [])
    erase(find_traces(open_session(folder), 1), 1)
    text = log_files(folder / "logs")[0].read_text()
    assert "user12-1-1 stays" in text
    assert not any(word in text for word in (take, "user1-", "secret"))
