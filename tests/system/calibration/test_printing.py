import shutil
import subprocess

import numpy as np
import pytest

from calibration.lens.boards import parse_board
from calibration.pictures import read_photo
from calibration.sheets import RULER_MM
from calibration.survey.apriltags import detect_tags
from rigs.sections.tags import TagSetup

PX_PER_MM = 5


def rasterised(pdf, folder):
    if not shutil.which("pdftoppm"):
        pytest.skip("install poppler-utils")
    subprocess.run(
        ["pdftoppm", "-r", str(25.4 * PX_PER_MM), "-png", pdf, folder / "page"], check=True
    )
    return [read_photo(file).image for file in sorted(folder.glob("page*.png"))]


@pytest.mark.parametrize(("family", "size"), [("36H11", 0.16), ("tagCustom48h12", 0.1)])
def test_printed_pages_are_at_true_scale(xgait, tmp_path, family, size):
    pdf, board = tmp_path / "tags.pdf", "chess:9x6:0.02"
    options = ["--family", family, "--size", size, "--count", 2, "--board", board]
    assert "A4" in xgait("calibrate", "tags", *options, "--out", pdf).stdout
    *tags, chessboard = rasterised(pdf, tmp_path)
    setup = TagSetup(family=family, size=size, placed={0: {}})
    for expected, page in enumerate(tags):
        ((number, corners),) = detect_tags(page, setup.family)
        sides = (np.roll(corners, -1, axis=0) - corners) / PX_PER_MM
        assert number == expected
        assert sides == pytest.approx(
            size * 1000 * np.array([[1, 0], [0, -1], [-1, 0], [0, 1]]), abs=0.4
        )
    ruler = np.flatnonzero(tags[0][-21 * PX_PER_MM, :, 0] < 200)
    assert np.ptp(ruler) / PX_PER_MM == pytest.approx(RULER_MM, abs=0.4)
    row = parse_board(board).find(chessboard)[:9]
    assert np.linalg.norm(row[-1] - row[0]) / PX_PER_MM == pytest.approx(160, abs=0.4)
