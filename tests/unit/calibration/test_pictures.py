import re

import pytest

from calibration.pictures import read_pictures
from rigs import XgaitError


@pytest.mark.parametrize("name", ["empty.jpg", "text.png", "text.mp4", "missing.jpg"])
def test_unreadable_pictures_are_named(tmp_path, name):
    if not name.startswith("missing"):
        (tmp_path / name).write_text("words" * name.startswith("text"))
    with pytest.raises(XgaitError, match=re.escape(name)):
        list(read_pictures([tmp_path / name]))
