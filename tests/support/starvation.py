"""Tells takes that failed because the test machine was busy from takes that show a fault.

Simulated devices keep real time. On a starved processor their data comes late or is dropped, and
the take fails as a real one would. A test may record such a take again, but no other.
"""

from rigs import XgaitError
from sessions.storage.history import read_history

STARVATION_CHECKS = {
    "overflow": "the microphone's callback ran too late",
    "underflow": "the speaker's callback ran too late",
    "gap": "no Wi-Fi packet was made for 0.3 s",
    "packet_rate": "too few Wi-Fi packets were made",
    "lost_frames": "the radio's samples were not read in time",
    "coverage": "a device started late, or had not caught up at the stop",
    "clock": "every clock probe was slow",
}


def failed_checks(take):
    return {finding.check for finding in take.verdict.findings if finding.fatal}


def assert_starved(take, intended=()):
    """Require that a take failed only for starvation, or for checks that the test provoked."""
    unexplained = failed_checks(take) - STARVATION_CHECKS.keys() - set(intended)
    if "underflow" in failed_checks(take):
        unexplained.discard("tone_lost")  # The microphones heard the speaker's pause.
    assert not unexplained, f"{take.trial} failed, and not for starvation:\n{take.verdict.reason}"


def assert_retakes_explained(folder, intended=()):
    """Require a stated cause for every take in a session that does not count."""
    for take in read_history(folder):
        assert_starved(take, intended)


def despite_starvation(record, folder, intended=()):
    """Call `record`, and again for as long as starvation alone uses up its retakes."""
    while True:
        try:
            result = record()
        except (XgaitError, AssertionError) as stop:
            if "retakes did not help" not in str(stop):
                raise
            assert_retakes_explained(folder, intended)
            assert_starved(read_history(folder)[-1])
        else:
            assert_retakes_explained(folder, intended)
            return result
