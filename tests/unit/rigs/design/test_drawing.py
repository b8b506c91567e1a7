from pathlib import Path

from rigs import Rig, load_rig
from rigs.design.accuracy import errors_on_paths
from rigs.design.drawing import draw_rig


def test_show_draws_each_modality_and_the_fusion(xgait, tmp_path):
    xgait("rig", "show", "home", "--out", tmp_path / "home.svg")
    for name, error in errors_on_paths(load_rig("home")).items():
        assert f"{error:.2f} m/s on the paths" in (tmp_path / "home.svg").read_text(), name
    for rig in (load_rig("fr3-lab"), Rig(format=1, name=r"$\bare$")):
        assert draw_rig(rig, Path("plan.PNG")).startswith(b"\x89PNG")


def test_show_replaces_its_own_drawing_and_never_the_users(xgait, tmp_path):
    (picture := tmp_path / "fr3-lab.png").write_bytes(b"a photo of the room")
    assert "will not be replaced" in xgait("rig", "show", "fr3-lab", cwd=tmp_path, status=1).stderr
    assert picture.read_bytes() == b"a photo of the room"
    picture.unlink()
    xgait("rig", "show", "fr3-lab", cwd=tmp_path)
    first = picture.read_bytes()
    (tmp_path / "bare.yaml").write_text("format: 1\nname: bare\n")
    xgait("rig", "show", "bare.yaml", "--out", picture, cwd=tmp_path)
    assert picture.read_bytes() != first
