"""The fuzz targets on their seeds and on a few mutations of those."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.fuzzing import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_the_target_holds(name, tmp_path):
    with TARGETS[name](tmp_path) as (check, seeds):
        for data in seeds:
            check(data)

        @given(st.sampled_from(seeds), st.floats(0, 1), st.integers(0, 9), st.binary(max_size=9))
        def mutated(seed, share, removed, inserted):
            at = int(share * len(seed))
            check(seed[:at] + inserted + seed[at + removed :])

        mutated()
