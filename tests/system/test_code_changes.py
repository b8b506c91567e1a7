"""No cache returns what older code computed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import xgait_proc
from xgait_proc.code_digest import PACKAGES

KEY = "from xgait_proc.batch.cache import make_key; print(make_key('the same inputs'))"

INNER = """
from rigs.compiling import compiled
OFFSET = {offset}
@compiled(inline="always")
def scale(x):
    return {factor} * x
"""
OUTER = """
from inner import OFFSET, scale
from rigs.compiling import compiled
@compiled()
def outer(x):
    return scale(x) + OFFSET
print(outer(1), sum(outer.stats.cache_hits.values()))
"""


def run(folder, *arguments):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).split()


@pytest.mark.parametrize("module", ["sessions/formats/intel5300.py", "rigs/geometry/links.py"])
def test_an_edit_below_processing_changes_the_cache_key(tmp_path, module):
    root = Path(xgait_proc.__file__).parents[1]
    for package in PACKAGES:
        shutil.copytree(root / package, tmp_path / package, ignore=shutil.ignore_patterns("*.nb?"))
    before = run(tmp_path, "-c", KEY)
    (file := tmp_path / module).write_text(file.read_text() + "MENDED = True\n")
    assert run(tmp_path, "-c", KEY) != before


def test_a_kernel_is_cached_until_a_function_or_constant_that_it_imports_changes(tmp_path):
    (tmp_path / "outer.py").write_text(OUTER)
    inner = tmp_path / "inner.py"
    inner.write_text(INNER.format(factor=2, offset=10))
    assert run(tmp_path, "outer.py") == ["12", "0"]
    assert run(tmp_path, "outer.py") == ["12", "1"]
    inner.write_text(INNER.format(factor=3, offset=10))
    assert run(tmp_path, "outer.py") == ["13", "0"]
    inner.write_text(INNER.format(factor=3, offset=20))
    assert run(tmp_path, "outer.py") == ["23", "0"]
