import os
import pickle

import pytest
from threadpoolctl import threadpool_info

from xgait_proc.batch.parallel import map_items


def square_or_die(number):
    if number == 7:
        os._exit(1)
    return number**2, {pool["num_threads"] for pool in threadpool_info()}


def test_an_item_that_kills_its_worker_costs_only_itself():
    found = dict(map_items(square_or_die, range(20), on_crash=lambda number: "crashed", jobs=2))
    assert found == {n: "crashed" if n == 7 else (n**2, {1}) for n in range(20)}


@pytest.mark.parametrize("jobs", [1, 2])
def test_work_that_no_worker_could_take_fails_at_once_at_any_size(jobs):
    with pytest.raises((pickle.PicklingError, AttributeError)):
        list(map_items(repr, [lambda: None] * 4, on_crash=repr, jobs=jobs))
