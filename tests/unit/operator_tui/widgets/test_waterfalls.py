import numpy as np
import pytest

from operator_tui.widgets.waterfalls import HEAT, _pane


@pytest.mark.parametrize("height", [3, 8])
def test_an_approaching_echo_is_drawn_at_the_top_and_the_newest_on_the_right(height):
    picture = np.zeros((80, 41))
    picture[-20:, :8] = 1  # a shortening path
    rows = _pane(picture, 12, height)
    lit = [
        [part.style.color.name == HEAT[-1] for part in row for _ in part.text if part.style.color]
        for row in rows
    ]
    assert lit[0][-1] and not any(lit[-1])
    assert rows[0][0].text.startswith("   ")
