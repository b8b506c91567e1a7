"""Enrolled people under a two-covariance model, as in probabilistic linear discriminant analysis.

A walk is its person's mean plus variation with the covariance `within`, and people's means have the
covariance `between`. Both are the population's, and `within` moves towards the study's own.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from xgait_proc.learning.inputs.gait_cycle.descriptor import BLOCKS, TRACK_FREE_BLOCKS
from xgait_proc.learning.models.gait.population import Population

# These were chosen on the benches of benchmarks/gait.py. Their scores depend little on any one.
POPULATION_WALKS = 300
"""The population's correlations within a person count for this many of the study's walks."""
BLOCK_WALKS = 10
"""A value's variance is drawn to its block's as if by this many walks."""
MIN_SCALE = 0.5
INDEPENDENT_SHARE = 0.5
"""Real signals also have noise that is not shared between values as in simulated ones."""
UNFORESEEN_SHARE = 0.1
"""Real people also differ where simulated ones do not, by this share of `within`."""
WEAK_WALK_SHARE = 0.1
"""In a walk with this share of the usual evidence, the track's values have twice the variance."""
LIMIT_SD = 3.0
TAIL_DEGREES_OF_FREEDOM = 8

ABSENT_SCORE = -1e3
_BLOCK = np.repeat(np.arange(len(BLOCKS)), list(BLOCKS.values()))
_NEEDS_TRACK = np.array([name not in TRACK_FREE_BLOCKS for name in BLOCKS], float)[_BLOCK]


@dataclass(frozen=True, eq=False)
class Gallery:
    """Arrays with a first axis of 2 are for a known person's walk, then for a stranger's."""

    mean: np.ndarray
    limits: np.ndarray
    """Values are clipped to this distance from the mean."""
    usual_evidence: np.ndarray
    whitening: np.ndarray
    """(2, value, coordinate): gives a walk of the usual evidence unit covariance."""
    log_determinants: np.ndarray
    """(2,): of the covariances that are whitened."""
    noise: np.ndarray
    """(2, coordinate): the variance that a weak walk adds, for each unit of its weakness."""
    centres: np.ndarray
    """(person, coordinate), and NaN for someone without walks."""

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        evidence: np.ndarray,
        members: np.ndarray,
        population: Population,
    ) -> Self:
        """Enrol people from their walks' descriptors (row, value).

        :param members: (row, person): how many walks each row counts for, with its own person.
        """
        present = members.sum(0) > 0
        members = members[:, present]
        usual_evidence = np.median(evidence)
        trust = 1 / (1 + np.outer(_weakness(evidence, usual_evidence), _NEEDS_TRACK))
        weights = trust * members.sum(1, keepdims=True)
        mean = np.average(values, 0, weights)
        scaled = (values - mean) / population.spread
        # A few imagined walks with the population's spread keep the limits wide in a tiny study.
        variance = (np.sum(weights * scaled**2, 0) + BLOCK_WALKS) / (weights.sum(0) + BLOCK_WALKS)
        scaled = scaled.clip(-LIMIT_SD * np.sqrt(variance), LIMIT_SD * np.sqrt(variance))

        counts = members.T @ trust
        means = members.T @ (trust * scaled) / counts
        residuals = (scaled - means[members.argmax(1)]) * np.sqrt(weights)
        within, between = _covariances(residuals, counts, population)

        # In these coordinates `within` is the identity and `between` is diagonal.
        ratios, directions = linalg.eigh(between, within)
        walks = counts.mean(1, keepdims=True)
        shrinkage = walks * ratios / (walks * ratios + 1)
        variances = np.array([1 + np.mean(shrinkage / walks, 0), 1 + ratios])
        weak_noise = directions.T * (within.diagonal() * _NEEDS_TRACK) @ directions
        noise, rotations = zip(
            *(linalg.eigh(weak_noise, np.diag(v)) for v in variances), strict=True
        )
        centres = np.full((len(present), len(mean)), np.nan)
        centres[present] = shrinkage * (means @ directions) @ rotations[0]
        whitening = directions / population.spread[:, None] @ np.array(rotations)
        return cls(
            mean=mean,
            limits=(LIMIT_SD + 1) * np.sqrt(variance) * population.spread,
            usual_evidence=np.array([usual_evidence]),
            whitening=whitening.astype(np.float32),
            log_determinants=np.log(variances).sum(1),
            noise=np.maximum(noise, 0),
            centres=centres,
        )

    def log_ratios(self, values: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        """Return (row, person): the log of how much likelier each is than a stranger."""
        centred = np.clip(values - self.mean, -self.limits, self.limits)
        weakness = _weakness(evidence, self.usual_evidence)
        known = self._log_likelihoods(0, centred, weakness, self.centres)
        stranger = self._log_likelihoods(1, centred, weakness, np.zeros((1, len(self.mean))))
        return np.nan_to_num(known - stranger, nan=ABSENT_SCORE)

    def _log_likelihoods(
        self, case: int, centred: np.ndarray, weakness: np.ndarray, centres: np.ndarray
    ) -> np.ndarray:
        """Return (row, centre) under Student's t, so that a noisy walk decides less."""
        variances = 1 + np.outer(weakness, self.noise[case])
        squares = [
            cdist(point[None], centres, "sqeuclidean", w=1 / variance)[0]
            for point, variance in zip(centred @ self.whitening[case], variances, strict=True)
        ]
        # Coordinates that a weak walk cannot show say nothing about how noisy the others are.
        shown = np.sum(1 / (1 + np.outer(weakness, self.noise[0])), 1, keepdims=True)
        exponent = TAIL_DEGREES_OF_FREEDOM + shown
        volumes = self.log_determinants[case] + np.log(variances).sum(1, keepdims=True)
        return -(exponent * np.log(TAIL_DEGREES_OF_FREEDOM + np.array(squares)) + volumes) / 2


def _weakness(evidence: np.ndarray, usual: np.ndarray | float) -> np.ndarray:
    return WEAK_WALK_SHARE**2 * np.clip((usual / (evidence + 1e-6)) ** 2 - 1, 0, 1e5)


def _covariances(
    residuals: np.ndarray, counts: np.ndarray, population: Population
) -> tuple[np.ndarray, np.ndarray]:
    """Return `within` and `between` for a study.

    :param residuals: (row, value) about each person's mean, times the root of their weights.
    :param counts: (person, value): the summed weights.
    """
    prior = population.within + INDEPENDENT_SHARE * np.diag(population.within.diagonal())
    freedom = np.maximum(counts.sum(0) - len(counts), 1)
    walks = max(counts.sum(0).mean() - len(counts), 0)
    own = residuals.T @ residuals / np.sqrt(np.outer(freedom, freedom))

    # The study's signals set each value's size, and the population how values move together.
    ratios = own.diagonal() / prior.diagonal()
    block_ratios = (np.bincount(_BLOCK, ratios) / np.bincount(_BLOCK))[_BLOCK]
    block_ratios = (walks * block_ratios + 1) / (walks + 1)
    scales = np.sqrt((walks * ratios + BLOCK_WALKS * block_ratios) / (walks + BLOCK_WALKS))
    scales = np.maximum(scales, MIN_SCALE)
    scaled_prior = prior * np.outer(scales, scales)
    within = (walks * own + POPULATION_WALKS * scaled_prior) / (walks + POPULATION_WALKS)

    # People are no more different for being measured badly, so `between` is not rescaled.
    return within, population.between + UNFORESEEN_SHARE * prior
