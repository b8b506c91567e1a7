"""Runs the example in docs/how-to/add-a-device.md as an installed package."""

import os
import re
import tomllib

import pytest

from sessions.session import open_session
from tests.support.paths import DOCS

PAGE = (DOCS / "how-to/add-a-device.md").read_text()
BLOCKS = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL))


@pytest.fixture
def collect(tmp_path, xgait):
    (tmp_path / "pressure_mat.py").write_text(BLOCKS["python"])
    ((group, points),) = tomllib.loads(BLOCKS["toml"])["project"]["entry-points"].items()
    (info := tmp_path / "pressure_mat-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: pressure-mat\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        f"[{group}]\n" + "\n".join(map("=".join, points.items()))
    )
    (tmp_path / "plan.yaml").write_text(
        "{users: [1], activities: [sit], repetitions: 1, duration: 1}"
    )

    def run(devices, status=0):
        (tmp_path / "rig.yaml").write_text(f"format: 1\nname: mat\n{devices}")
        arguments = "collect rig.yaml --plan plan.yaml --out out --sim".split()  # noqa: SIM905
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return xgait(*arguments, status=status, cwd=tmp_path, env=environment)

    return run


def test_the_documented_device_records_through_an_agent(collect, tmp_path, xgait):
    collect(BLOCKS["yaml"])
    stream = open_session(tmp_path / "out")["user1-sit-1"].record.streams["mat"]
    assert stream.settings == {"rate": 50}
    assert stream.timing.start_s < 0
    assert (tmp_path / "out/user1/mat/user1-sit-1.csv").read_text().endswith(",70.0\n")
    xgait("verify", tmp_path / "out")


@pytest.mark.parametrize(
    ("typed", "meant", "complaint"),
    [
        ("rates:", "rate:", "devices.mat.options.rates: unknown key 'rates'. Did you mean 'rate'?"),
        ("presure_mat", "pressure_mat", "Did you mean 'pressure_mat'?"),
        (" trials:", " mat:", "a session keeps other files there"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(
    collect, tmp_path, typed, meant, complaint
):
    assert complaint in collect(BLOCKS["yaml"].replace(meant, typed), status=1).stderr
    assert not (tmp_path / "out").exists()
