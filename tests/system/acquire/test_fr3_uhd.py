import os
import subprocess
from pathlib import Path

import pytest

from tests.support.paths import ROOT


def test_the_driver_with_uhds_own_types_and_signatures():
    if not (python := os.environ.get("XGAIT_UHD_PYTHON")):
        pytest.skip("set XGAIT_UHD_PYTHON to a Python with uhd, such as the one that .ci/run makes")
    tests = Path(__file__).with_name("test_fr3_driver.py")
    options = ["-q", "--noconftest", "-c", os.devnull, "-p", "no:cacheprovider"]
    result = subprocess.run(
        [python, "-m", "pytest", *options, "--rootdir", ".", tests],
        cwd=ROOT,
        env=os.environ | {"XGAIT_REAL_UHD": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr
