import logging

from rigs import Rig, XgaitError, load_rig
from sessions.logs.run_log import account_log, session_log
from xgait_cli.bug_report import write_report

log = logging.getLogger("acquire.test")


def log_failure(message):
    try:
        raise XgaitError(message)
    except XgaitError:
        log.exception("It has failed.")


def test_a_report_has_the_tracebacks_and_nothing_of_a_person(tmp_path):
    options = {"api_token": "hortensia", "url": "http://me:hortensia@lamp/on", "level": 3}
    changes = {"description": "Hortensia's", "devices": {"lamp": {"kind": "x", "options": options}}}
    rig = Rig.model_validate(load_rig("home").model_dump() | changes)
    with account_log("evaluate"):
        log_failure("labels.csv has one capture of\nhortensia.")
    with session_log(tmp_path / "logs", "collect"):
        log.info("wifi/r1: user77-4-1-hortensia: accepted. User 77 is next.")
        log_failure("Cannot write to /data/my hortensia/user77")
        log.info("pc: run %s", ["/home/hortensia/guard", "/usr/sbin/iw", "dev"])
        log_failure("/dev/ttyUSB0 is busy.")
    write_report(tmp_path / "report.txt", rig, {"doctor.txt": "Ready."}, tmp_path / "logs")

    text = (tmp_path / "report.txt").read_text()
    assert "hortensia" not in text.lower() and "ser77" not in text and "ser 77" not in text
    assert text.count('File "xgait_cli/test_bug_report.py"') == 3
    for kept in ("numpy==", "level: ", "Ready.", "wifi/r1: user#-4-1:", "/dev/ttyUSB0 is busy"):
        assert kept in text
    assert "['<path>', '/usr/sbin/iw', 'dev']" in text
