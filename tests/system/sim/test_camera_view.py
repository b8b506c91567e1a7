import pytest

from rigs import Rig, dump_model, load_model
from sessions.formats.calibration import Calibration
from tests.support.calibrated_room import measured, retagged


def test_the_view_can_come_straight_from_the_camera(den, xgait, tmp_path):
    rig = Rig(**dict(measured(den.rig, range(6))) | {"wifi": None})
    rig = retagged(rig, placed={n: rig.tags.placed[n] for n in range(6)})
    (tmp_path / "den.yaml").write_text(dump_model(rig))
    (tmp_path / "camera.yaml").write_text(dump_model(den.lens))
    xgait("calibrate", "room", "den.yaml", "--sim", cwd=tmp_path)
    calibration = load_model(tmp_path / "den.calibration.yaml", Calibration)
    assert calibration.position == pytest.approx(rig.camera.position, abs=0.04)
