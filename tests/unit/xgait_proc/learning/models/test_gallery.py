"""The gait model, on descriptors that are drawn from its own population."""

import numpy as np
import pytest
from safetensors.numpy import save_file

from xgait_proc.learning.data.samples import Samples, windows_of
from xgait_proc.learning.evaluation.strangers import open_set_scores
from xgait_proc.learning.models.base import TrainingOptions
from xgait_proc.learning.models.gait.classifier import GaitClassifier
from xgait_proc.learning.models.gait.gallery import Gallery
from xgait_proc.learning.models.gait.population import Population, bundled_population
from xgait_proc.learning.open_set import Clusters, stranger_limit

POPULATION = bundled_population()
WIDTH = len(POPULATION.spread)


def walks(people, count, seed=0):
    """Return descriptors (person, walk, value)."""
    rng = np.random.default_rng(seed)
    options = {"method": "eigh", "check_valid": "ignore"}
    means = rng.multivariate_normal(np.zeros(WIDTH), POPULATION.between, (people, 1), **options)
    noise = rng.multivariate_normal(np.zeros(WIDTH), POPULATION.within, (people, count), **options)
    return (means + noise) * POPULATION.spread


def enrolled(values, absent=0):
    people, count, _ = values.shape
    members = np.repeat(np.eye(people, people + absent), count, axis=0)
    return Gallery.fit(values.reshape(-1, WIDTH), np.ones(len(members)), members, POPULATION)


def test_a_population_recovers_the_two_covariances():
    rng = np.random.default_rng(0)
    values = rng.normal(0, [2, 0], (3000, 1, 2)) + rng.normal(0, [1, 3], (3000, 4, 2))
    fitted = Population.fit(values)
    assert np.sqrt(fitted.within.diagonal()) * fitted.spread == pytest.approx([1, 3], abs=0.1)
    assert fitted.between.diagonal() * fitted.spread**2 == pytest.approx([4, 0], abs=0.3)


def test_a_population_is_fitted_although_one_value_follows_from_another():
    rng = np.random.default_rng(0)
    values = rng.normal(0, 2, (500, 1, 1)) + rng.normal(0, 1, (500, 4, 1))
    fitted = Population.fit(np.concatenate([values, -values], axis=2))
    assert fitted.between.diagonal() * fitted.spread**2 == pytest.approx([4, 4], abs=0.5)


def test_one_walk_each_is_enough_to_enrol_and_an_absent_person_is_never_named():
    values = walks(4, 11)
    ratios = enrolled(values[:, :1], absent=1).log_ratios(
        values[:, 1:].reshape(-1, WIDTH), np.ones(40)
    )
    assert np.mean(ratios.argmax(1) == np.repeat(range(4), 10)) > 0.6
    assert ratios[:, 4].max() < ratios[:, :4].min()


def test_a_walk_that_the_links_hardly_saw_decides_little():
    values = walks(4, 9)
    gallery = enrolled(values[:, :8])
    clear, weak = (gallery.log_ratios(values[:, 8], np.full(4, each)) for each in (1, 0.001))
    assert np.ptp(weak, axis=1).mean() < np.ptp(clear, axis=1).mean() / 2


def test_the_limit_from_held_out_people_keeps_strangers_out(tmp_path):
    values = walks(16, 12)
    files = [str(tmp_path / f"{number}.safetensors") for number in range(16 * 12)]
    for file, row in zip(files, values.reshape(-1, 1, 1, WIDTH), strict=True):
        save_file({"gait-cycle": row, "evidence": np.ones((1, 1, 1))}, file)
    people, walk = np.divmod(np.arange(len(files)), 12)
    index = windows_of(np.arange(len(files)), np.ones(len(files), int))
    samples = Samples(files, {"gait-cycle": (1, WIDTH), "evidence": (1, 1)}, index, people)
    learnt, test = samples[(people < 6) & (walk < 8)], samples[walk >= 8]
    model = GaitClassifier(6)
    model.fit(learnt, learnt[:0], TrainingOptions())

    limit = stranger_limit(model, learnt, 6, lambda: GaitClassifier(6))
    margins = limit - Clusters.fit(model, learnt, 6).distances(model, test).min(1)
    scores = open_set_scores(test.targets, test.targets < 6, model.probabilities(test), margins)
    assert scores.strangers_named <= 0.2 and scores.known_named_rightly >= 0.7


def test_open_set_scores_count_what_predict_would_answer():
    probabilities = np.array(
        [[0.9, 0.1, 0], [0.1, 0.9, 0], [0.9, 0.1, 0], [0.4, 0.3, 0.3], [1, 0, 0]]
    )
    margins = np.array([2, 1, -1, 0.5, 0])
    truth = np.array([0, 0, 0, 2, 2])
    scores = open_set_scores(truth, truth == 0, probabilities, margins)
    assert scores.strangers_named == 0.5
    assert scores.known_named_rightly == scores.known_named_wrongly == pytest.approx(1 / 3)
    assert scores.auc == pytest.approx(2 / 3)
