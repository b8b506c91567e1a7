"""The convex fit behind BVP and GBVP: the spread of velocities that best explains the spectra.

Each cell of a grid of velocities falls into one bin of each link's spectrum. The fit finds the
cells' masses, between 0 and a ceiling, that minimise the sum over links of the earth mover's
distance between the measured spectrum and the predicted one, which is the L1 norm of their
cumulative difference (Zheng et al., MobiSys 2019). The published code adds 1e-7 for each cell in
use, which has no gradient and is too small to change a fit, so it is left out.

That is a linear program. It is solved here by the alternating direction method of multipliers
(ADMM; Boyd et al., 2011), whose one linear system depends on the geometry alone.
"""

import numpy as np
from scipy.linalg import lapack

from rigs.compiling import compiled

TOLERANCE = 0.015
"""The fit stops once its objective and its dual agree to this share."""
MAX_ITERATIONS = 2000

# These were tuned on the Widar3 sample, three WiVelo walks and six synthetic ones.
_RESIDUAL_PENALTY = 20.0
_BOUND_PENALTY_PER_BIN = 0.045
_RELAXATION = 1.7
_ITERATIONS_PER_CHECK = 6
_SPARE_MASS = 0.008
"""The dual is charged for each constraint that it breaks, as if the optimum held this much more in
that cell than the fit does. That makes it an estimate of the optimum, and no strict bound."""
_NEGLIGIBLE_GAP_PER_BIN = 1e-6
"""A fit that is exact but for rounding has no relative gap to close."""


class VelocityFit:
    """The fit for one geometry, which serves any number of time slices.

    :param bins: (link, cell): the bin of each link's spectrum that each cell falls into.
    :param size: the number of bins in each spectrum.
    """

    def __init__(self, bins: np.ndarray, size: int) -> None:
        self.bins = np.ascontiguousarray(bins, np.uint32)
        self._bound_penalty = _BOUND_PENALTY_PER_BIN * len(bins) * size
        normal = np.zeros((bins.shape[1], bins.shape[1]), np.float32)
        _fill_normal_matrix((size - bins).astype(np.float32), self._bound_penalty, normal)
        # A symmetric matrix is its own transpose, which is in the order that LAPACK works in.
        factor, _ = lapack.spotrf(normal.T, overwrite_a=True, clean=False)
        self._inverse = lapack.spotri(factor, overwrite_c=True)[0].T
        _mirror_lower_triangle(self._inverse)

    def solve(self, spectra: np.ndarray, ceiling: float = 1.0) -> np.ndarray:
        """Return each cell's mass.

        :param spectra: (link, bin), each summing to 1.
        :param ceiling: the most that one cell may hold.
        """
        measured = spectra.cumsum(1).astype(np.float32)
        by_bin = np.zeros((2, *measured.shape), np.float32)
        by_cell = np.zeros((5, len(self._inverse)), np.float32)
        _iterate(self._inverse, self.bins, measured, self._bound_penalty, ceiling, by_bin, by_cell)
        return by_cell[0]


def misfit(masses: np.ndarray, bins: np.ndarray, spectra: np.ndarray) -> float:
    """Return the fit's objective: the earth mover's distance in bins, summed over links."""
    predicted = np.array([np.bincount(link, masses, spectra.shape[1]) for link in bins])
    return float(np.abs((predicted - spectra).cumsum(1)).sum())


@compiled(fastmath=True, nogil=True)
def _fill_normal_matrix(reach: np.ndarray, diagonal: float, matrix: np.ndarray) -> None:
    """Add how many cumulative bins each pair of cells shares, and `diagonal` on that line.

    :param reach: (link, cell): how many of a link's cumulative bins a cell adds to.
    """
    links, cells = reach.shape
    for one in range(cells):
        for link in range(links):
            own = reach[link, one]
            for other in range(cells):
                matrix[one, other] += min(own, reach[link, other])
        matrix[one, one] += diagonal


@compiled(nogil=True)
def _mirror_lower_triangle(matrix: np.ndarray) -> None:
    for row in range(len(matrix)):
        for column in range(row):
            matrix[column, row] = matrix[row, column]


@compiled(fastmath=True, nogil=True)
def _predict(masses: np.ndarray, bins: np.ndarray, out: np.ndarray) -> None:
    """Write each link's cumulative spectrum."""
    for link in range(len(bins)):
        row = out[link]
        for index in range(len(row)):
            row[index] = 0
    for cell in range(len(masses)):
        for link in range(len(bins)):
            out[link, bins[link, cell]] += masses[cell]
    for link in range(len(bins)):
        row = out[link]
        total = np.float32(0)
        for index in range(len(row)):
            total += row[index]
            row[index] = total


@compiled(fastmath=True, nogil=True)
def _add_transposed(rows: np.ndarray, bins: np.ndarray, out: np.ndarray) -> None:
    """Add the transpose of `_predict`, applied to `rows`, which are used up."""
    for link in range(len(bins)):
        row = rows[link]
        total = np.float32(0)
        for index in range(len(row)):
            last = np.uint32(len(row) - 1 - index)
            total += row[last]
            row[last] = total
        for cell in range(len(out)):
            out[cell] += row[bins[link, cell]]


@compiled(fastmath=True, nogil=True, error_model="numpy")
def _iterate(
    inverse: np.ndarray,
    bins: np.ndarray,
    measured: np.ndarray,
    bound_penalty: float,
    ceiling: float,
    by_bin: np.ndarray,
    by_cell: np.ndarray,
) -> None:
    """Run ADMM with two copies: the residual, which bears the L1 norm, and the bounded masses.

    Each copy is kept summed with its scaled multiplier, since a clip separates the two again.

    :param by_bin: zeros to work in, as is `by_cell`, whose first row gets the best masses.
    """
    cells = bins.shape[1]
    zero = np.float32(0)
    top = np.float32(ceiling)
    limit = np.float32(1 / _RESIDUAL_PENALTY)
    relaxation = np.float32(_RELAXATION)
    weight = np.float32(bound_penalty)
    work = by_bin[0]
    flat = work.reshape(-1)
    targets = measured.reshape(-1)
    residuals = by_bin[1].reshape(-1)
    best = by_cell[0]
    bounded = by_cell[1]
    right = by_cell[2]
    free = by_cell[3]
    masses = by_cell[4]
    upper = np.float32(np.inf)
    for iteration in range(1, MAX_ITERATIONS + 1):
        for n in range(len(flat)):
            multiplier = min(max(residuals[n], -limit), limit)
            flat[n] = targets[n] + residuals[n] - multiplier - multiplier
        for cell in range(cells):
            inside = min(max(bounded[cell], zero), top)
            right[cell] = weight * (inside + inside - bounded[cell])
        _add_transposed(work, bins, right)
        np.dot(inverse, right, free)
        _predict(free, bins, work)
        for n in range(len(flat)):
            shrunk = residuals[n] - min(max(residuals[n], -limit), limit)
            residuals[n] += relaxation * (flat[n] - targets[n] - shrunk)
        for cell in range(cells):
            bounded[cell] += relaxation * (free[cell] - min(max(bounded[cell], zero), top))
        if iteration % _ITERATIONS_PER_CHECK:
            continue

        # Clipping changes the total, and an error in the total counts in every later bin.
        wanted = zero
        total = np.float32(1e-30)
        for cell in range(cells):
            masses[cell] = min(max(bounded[cell], zero), top)
            wanted += free[cell]
            total += masses[cell]
        scale = max(wanted, zero) / total
        for cell in range(cells):
            masses[cell] = min(masses[cell] * scale, top)
        _predict(masses, bins, work)
        objective = zero
        dual = zero
        for n in range(len(flat)):
            objective += abs(flat[n] - targets[n])
            flat[n] = min(max(residuals[n], -limit), limit) / limit
            dual -= flat[n] * targets[n]
        if objective < upper:
            upper = objective
            for cell in range(cells):
                best[cell] = masses[cell]
        for cell in range(cells):
            right[cell] = 0
        _add_transposed(work, bins, right)
        for cell in range(cells):
            dual += min(right[cell], zero) * min(masses[cell] + _SPARE_MASS, top)
        if abs(upper - dual) <= TOLERANCE * upper + _NEGLIGIBLE_GAP_PER_BIN * len(flat):
            break
