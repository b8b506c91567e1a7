import pytest

from rigs import XgaitError
from rigs.design.editing import moved_text
from rigs.geometry.spots import Spot
from tests.support.rig_files import VALID_RIG


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_editing_changes_the_numbers_and_nothing_else(tmp_path, encoding):
    text = VALID_RIG.replace(
        "r1: {position: [3, 0.3, 0.8]}", "R1:\n      Position:\n      - 3  # é\n      - 0.3"
    )
    (file := tmp_path / "den.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    moves = [
        Spot(("wifi", "receivers", "r1", "position"), (3.1, 0.25, 0.9)),
        Spot(("paths", 1, "points", 1), (4.2, 3.5)),
    ]
    text = text.replace("- 3  #", "- 3.1  #").replace("- 0.3", "- 0.25\n      - 0.9")
    expected = text.replace("[4, 3.5]", "[4.2, 3.5]").replace("\n", "\r\n")
    assert moved_text(file, moves) == expected.encode(encoding)


def test_a_position_shared_by_an_anchor_does_not_drag_the_other_along(tmp_path):
    text = VALID_RIG.replace("[3, 0.3, 0.8]", "&shelf [3, 0.3, 0.8]").replace(
        "[3, 4.7, 0.8]", "*shelf"
    )
    (file := tmp_path / "den.yaml").write_text(text)
    with pytest.raises(XgaitError, match="anchors"):
        moved_text(file, [Spot(("wifi", "receivers", "r1", "position"), (2, 0.3, 0.8))])
