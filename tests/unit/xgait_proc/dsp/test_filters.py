import numpy as np
import pytest

from xgait_proc.dsp.components import principal_components
from xgait_proc.dsp.filters import remove_steps, running_mean


@pytest.mark.parametrize("columns", [1, 3, 9])
@pytest.mark.parametrize(("rows", "half"), [(40, 3), (40, 0), (7, 3), (5, 9), (1, 2)])
def test_the_running_mean_averages_the_rows_that_exist(columns, rows, half):
    values = np.random.default_rng(0).normal(size=(rows, columns))
    expected = [values[max(row - half, 0) : row + half + 1].mean(0) for row in range(rows)]
    np.testing.assert_allclose(running_mean(values, half), expected, atol=1e-12)


def test_steps_and_clicks_go_and_smooth_motion_stays():
    smooth = np.sin(np.arange(400)[:, None] * [0.1, 0.13, 0.07, 0.2]).astype(np.float32)
    values = smooth.copy()
    values[100:] += 20
    values[250] -= 30
    remove_steps(values)
    np.testing.assert_allclose(values, smooth, atol=0.6)


def test_the_strongest_component_comes_first():
    rng = np.random.default_rng(0)
    sources = rng.normal(size=(2000, 3, 2)).view(complex)[..., 0] * [1, 5, 0.1]
    mixing = np.linalg.qr(rng.normal(size=(6, 3, 2)).view(complex)[..., 0])[0]
    found = principal_components((sources @ mixing.T).astype(np.complex64), 2)
    np.testing.assert_allclose(np.abs(found), np.abs(sources[:, [1, 0]].T), atol=0.3)
