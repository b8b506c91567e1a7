import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from rigs import XgaitError
from tests.support.paths import FIXTURES
from xgait_proc.learning.model_files import load_saved


@pytest.mark.parametrize("name", ["default", "femto"])
@pytest.mark.parametrize("half", ["first", "second", "of each array"])
def test_a_half_zeroed_model_without_a_checksum_is_refused(tmp_path, name, half):
    model = shutil.copytree(FIXTURES / "0.1.0/models" / name, tmp_path / name)
    file = model / "weights.safetensors"
    load_saved(model)
    if half == "of each array":
        arrays = {key: array.copy() for key, array in load_file(file).items()}
        for array in arrays.values():
            array.reshape(-1)[array.size // 2 :] = 0
        save_file(arrays, file)
    else:
        content = np.fromfile(file, np.uint8)
        values = content[8 + int(content[:8].view("<u8")[0]) :]
        first, second = np.array_split(values, 2)
        (first if half == "first" else second)[:] = 0
        content.tofile(file)
    with pytest.raises(XgaitError, match="damaged"):
        load_saved(model)
