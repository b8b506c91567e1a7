import gc

import pytest

from xgait_cli import first_run

SOURCE = """
from rigs.compiling import compiled

@compiled()
def inner(x, factor):
    return factor * x

@compiled()
def outer(x):
    return inner(x, 2) + inner(x, 3)
"""


@pytest.fixture
def kernels(tmp_path):
    (file := tmp_path / "kernels.py").write_text(SOURCE)
    names = {"__name__": __name__}
    exec(compile(SOURCE, file, "exec"), names)
    return names


def test_compiling_is_announced_once_for_each_kernel_and_never_again(kernels, monkeypatch):
    monkeypatch.setattr(first_run, "QUIET_S", 0)
    monkeypatch.setattr(first_run, "NOTICE_INTERVAL_S", 0)
    lines = []
    with first_run.compile_notices(lines.append):
        assert kernels["outer"](1) == 5
        assert kernels["outer"](2) == 10
    assert lines == ["Compiling for this computer, which later runs skip: 1 done."]
    assert len(kernels["inner"].signatures) == 1
    assert gc.isenabled()
