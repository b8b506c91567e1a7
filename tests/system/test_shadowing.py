"""A user's own files that are named as our packages are."""

import asyncio
import subprocess
import sys
import tomllib
from contextlib import chdir

import pytest

from operator_tui.processing import process
from rigs import dump_model
from tests.support.paths import ROOT
from tests.support.signals import LAB, write_trial
from xgait_cli.console import XGAIT_COMMAND

PACKAGES = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["mypy"]["packages"]
MINE = "raise SystemExit('the file of the user ran')"


def import_api(folder):
    command = [sys.executable, "-c", "import xgait_proc"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("package", sorted(set(PACKAGES) - {"xgait_proc"}))
def test_the_api_names_the_file_and_fails_only_if_it_needs_that_package(tmp_path, package):
    (tmp_path / f"{package}.py").write_text(MINE)
    result = import_api(tmp_path)
    assert f"{tmp_path / package}.py hides xgait's own '{package}'" in result.stderr
    assert (result.returncode != 0) == (package in ("rigs", "sessions"))


def test_a_folder_of_data_is_not_in_the_way_but_a_package_is(tmp_path):
    (tmp_path / "sessions").mkdir()
    assert import_api(tmp_path).stderr == ""
    (tmp_path / "sessions" / "__init__.py").touch()
    assert f"{tmp_path / 'sessions'} hides" in import_api(tmp_path).stderr


def test_the_command_and_the_consoles_processing_are_not_affected(tmp_path, xgait):
    write_trial(tmp_path / "session", "user1-4-1")
    (tmp_path / "session" / "rig.yaml").write_text(dump_model(LAB))
    for package in set(PACKAGES) - {"xgait_cli"}:
        (tmp_path / f"{package}.py").write_text(MINE)
    xgait("inspect", next(tmp_path.glob("session/**/*.dat")), cwd=tmp_path)
    (tmp_path / "xgait_cli.py").write_text(MINE)
    with chdir(tmp_path):
        logged = asyncio.run(process(XGAIT_COMMAND, tmp_path / "session"))
    assert logged.text.startswith("Processed."), logged.text
