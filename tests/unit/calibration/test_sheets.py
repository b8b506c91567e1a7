import pytest

from calibration.sheets import printable
from rigs import XgaitError, dump_model
from rigs.sections.tags import TagSetup


def test_a_tag_is_never_shrunk_to_fit():
    setup = TagSetup(size=0.25, placed={0: {}})
    assert printable(setup, None, None)[1] == "A3"
    with pytest.raises(XgaitError, match="Use --paper a3"):
        printable(setup, None, "letter")


def test_the_sheets_never_replace_a_users_pdf(xgait, tmp_path):
    (pdf := tmp_path / "tags.pdf").write_bytes(b"%PDF mine")
    xgait("calibrate", "tags", "--count", "1", cwd=tmp_path, status=1)
    assert pdf.read_bytes() == b"%PDF mine"
    pdf.unlink()
    xgait("calibrate", "tags", "--count", "1", cwd=tmp_path)
    xgait("calibrate", "tags", "--count", "1", "--size", "0.1", cwd=tmp_path)


def test_a_size_beside_a_rig_is_refused_and_not_ignored(den, xgait, tmp_path):
    (tmp_path / "den.yaml").write_text(dump_model(den.rig))
    run = xgait("calibrate", "tags", "den.yaml", "--size", "0.1", cwd=tmp_path, status=1)
    assert "drop --family, --size" in run.stderr
