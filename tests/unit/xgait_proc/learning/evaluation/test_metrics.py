from dataclasses import replace

import numpy as np
import pytest

from xgait_proc.learning.data.samples import pool_windows
from xgait_proc.learning.evaluation.metrics import (
    Predictions,
    equal_error_rate,
    interval,
    score,
)


def predictions(truth, named, clusters=None, seeds=None):
    rows = np.arange(len(truth))
    clusters = rows if clusters is None else np.array(clusters)
    seeds = 0 * rows if seeds is None else np.array(seeds)
    return Predictions(np.array(truth), np.eye(3)[named], clusters, clusters, seeds, rows)


def test_scores_of_a_worked_example():
    scores = score(predictions([0, 0, 0, 0, 1, 1, 2, 2], [0, 0, 0, 1, 1, 1, 2, 0]), "abc")
    assert scores.confusion == [[3, 1, 0], [0, 2, 0], [1, 0, 1]]
    assert (scores.accuracy, scores.chance) == (0.75, 0.5)
    assert scores.macro_f1 == pytest.approx((0.75 + 0.8 + 2 / 3) / 3)
    assert scores.far == pytest.approx({"a": 1 / 4, "b": 1 / 6, "c": 0})
    assert scores.frr == pytest.approx({"a": 1 / 4, "b": 0, "c": 1 / 2})


def test_equal_error_rate_of_two_normal_distributions():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=20_000)
    noise = rng.normal(size=(len(truth), 4))
    assert equal_error_rate(truth, noise + 2 * np.eye(4)[truth]) == pytest.approx(0.1587, abs=0.005)
    assert equal_error_rate(truth, np.eye(4)[truth]) == 0
    assert equal_error_rate(truth, np.full_like(noise, 0.25)) == 0.5


def test_the_interval_is_wilsons_at_least_and_seeds_add_no_captures():
    assert interval(predictions([0] * 10, [0] * 10)) == pytest.approx((0.7225, 1), abs=1e-4)
    twice = predictions([0] * 20, [0] * 20, [*range(10)] * 2, [0] * 10 + [1] * 10)
    assert interval(twice) == pytest.approx((0.7225, 1), abs=1e-4)


def test_the_receivers_of_one_take_count_once_in_the_interval():
    both = replace(predictions([0] * 20, [0] * 20), takes=np.arange(20) // 2)
    assert interval(both) == pytest.approx((0.7225, 1), abs=1e-4)


def test_the_interval_covers_the_truth_when_groups_differ():
    rng, groups, covered = np.random.default_rng(0), np.repeat(np.arange(5), 80), []
    for _ in range(300):
        wrong = rng.random(len(groups)) > rng.normal(0.7, 0.1, 5)[groups]
        low, high = interval(predictions(0 * groups, wrong.astype(int), groups))
        covered.append(low <= 0.7 <= high)
    assert 0.92 <= np.mean(covered) < 1


def test_a_capture_counts_once_however_many_windows_it_has():
    captures, pooled = pool_windows(np.array([7, 3, 7]), np.array([[1, 0], [0, 1], [0.5, 0.5]]))
    assert captures.tolist() == [3, 7] and pooled.tolist() == [[0, 1], [0.75, 0.25]]
