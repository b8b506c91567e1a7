"""The unit tier, whose tests start no process, open no socket and never wait for the clock."""

import multiprocessing.process
import socket
import subprocess
import sys
import time
from contextlib import chdir, nullcontext

import pytest
from typer.testing import CliRunner

from rigs import XgaitError
from tests.support.paths import ROOT
from xgait_cli import build_app, first_run

FORBIDDEN = [
    (subprocess.Popen, "__init__", "start a process"),
    (multiprocessing.process.BaseProcess, "start", "start a process"),
    (socket.socket, "connect", "open a socket"),
    (socket.socket, "listen", "open a socket"),
    (time, "sleep", "wait for the clock"),
]


def _importing_or_locking():
    """Libraries look for fonts and shared objects on import, and workers wait for a fixture."""
    frame = sys._getframe()
    while frame:
        file = frame.f_code.co_filename
        if file.startswith(str(ROOT / "tests" / "unit" / "")) and file != __file__:
            return False
        if "importlib._bootstrap" in file or "filelock" in file:
            return True
        frame = frame.f_back
    return False


def _guarded(original, action):
    def guard(*arguments, **options):
        if not _importing_or_locking():
            pytest.fail(f"A unit test may not {action}. Move it to tests/system.")
        return original(*arguments, **options)

    return guard


@pytest.fixture(autouse=True)
def stay_in_this_process():
    with pytest.MonkeyPatch.context() as patch:
        for owner, name, action in FORBIDDEN:
            patch.setattr(owner, name, _guarded(getattr(owner, name), action))
        # With an empty cache, `process` would start a helper to compile on another core.
        patch.setattr(first_run, "tracker_compiled_aside", nullcontext)
        yield


@pytest.fixture(scope="session")
def xgait():
    """Run the command in this process, and require the exit status."""

    def run(*arguments, status=0, cwd=".", input=None):
        words = list(map(str, arguments))
        with chdir(cwd):
            result = CliRunner().invoke(build_app(), words, input=input, prog_name="xgait")
        errors = result.stderr
        if isinstance(result.exception, XgaitError | OSError):
            errors += f"xgait: {result.exception}\n"
        elif result.exception and not isinstance(result.exception, SystemExit):
            raise result.exception
        assert result.exit_code == status, result.stdout + errors
        return subprocess.CompletedProcess(words, result.exit_code, result.stdout, errors)

    return run
