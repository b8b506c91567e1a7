import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.paths import ROOT

pytest_plugins = ["tests.support.calibrated_room", "tests.support.learning_studies"]

REAL_TIME = ("docs", "system/acquire", "system/operator_tui", "system/sim")
"""Folders whose tests run against the clock. Two at once would starve each other."""

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl+C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def state_of_shared_fixtures(tmp_path_factory):
    """Keep what xgait remembers during tests out of the user's own state folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def state_of_one_test(tmp_path_factory):
    """Keep a withdrawal in one test from finding the results of another."""
    state = tmp_path_factory.getbasetemp() / "states" / uuid.uuid4().hex
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(state))
        yield


@pytest.fixture(scope="session")
def recordings():
    """Real recordings, which their licences keep out of the repository."""
    if not (folder := os.environ.get("XGAIT_RECORDINGS")):
        pytest.skip("set XGAIT_RECORDINGS to the folder of real recordings")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def xgait():
    """Run the command as a user does, and require the exit status."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "xgait_cli", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert "Traceback" not in result.stderr or "--debug" in command, result.stderr
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give all real-time tests to one worker, and keep the tests of any other file together."""
    for item in items:
        file = item.path.relative_to(ROOT / "tests")
        real_time = any(file.is_relative_to(folder) for folder in REAL_TIME)
        item.add_marker(pytest.mark.xdist_group("real-time" if real_time else file.stem))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI provides everything that tests need, so a skip there is a hole in the suite."""
    report = yield
    if report.skipped and os.environ.get("XGAIT_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped although XGAIT_NO_SKIPS is set: {report.longrepr}"
    return report
