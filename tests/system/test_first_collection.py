import logging

import pytest

from rigs import load_rig
from xgait_cli import first_run
from xgait_proc import quality
from xgait_proc.batch import parallel

WRITE_WHAT_CAME = (
    "import sys, time; came = sys.stdin.buffer.read(); time.sleep(0.2); "
    "open({!r}, 'wb').write(came)"
)


@pytest.fixture
def warmed_here(monkeypatch):
    """Pretend to have two cores and an empty cache, and list the rigs that are warmed up here."""
    rigs = []
    compiler_log = logging.getLogger(first_run.COMPILER_LOG)
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    monkeypatch.setattr(quality, "warm_up_live", lambda rig: compiler_log.info("Compiling"))
    monkeypatch.setattr(quality, "warm_up", lambda rig, free_walks: rigs.append(rig))
    return rigs


def test_only_a_verdict_waits_for_the_judge_to_be_compiled(warmed_here, monkeypatch, tmp_path):
    done = tmp_path / "done"
    monkeypatch.setattr(first_run, "_COMPILE_JUDGE", WRITE_WHAT_CAME.format(str(done)))
    told = []
    with first_run.judge_warmed_up("a rig", False, told.append) as wait:
        assert told[0] is True
        wait()
        assert b"a rig" in done.read_bytes()
        assert told == [True, False]
    assert not warmed_here


def test_quitting_ends_the_compiler(warmed_here, monkeypatch):
    monkeypatch.setattr(first_run, "_COMPILE_JUDGE", "import time; time.sleep(3600)")
    told = []
    with first_run.judge_warmed_up("a rig", False, told.append):
        assert told == [True]
    assert told == [True, False]


def test_a_later_run_loads_the_judge_before_the_first_take(warmed_here, monkeypatch):
    monkeypatch.setattr(quality, "warm_up_live", lambda rig: None)
    rig = load_rig("laboratory")
    told = []
    with first_run.judge_warmed_up(rig, False, told.append):
        assert (warmed_here, told) == ([rig], [])
