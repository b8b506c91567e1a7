"""Bundle adjustment, which solves every picture's and tag's pose from corners and priors."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from calibration.survey.poses import Pose, PoseGraph, Sighting

# These standard deviations are chosen.
CORNER_PX = 0.25
"""The error of a detected corner along each axis."""
PRINT_SCALE = 0.003
"""How far a print that passes the ruler check may be from its size, as a share of it."""
BLEED_PX = 0.3
"""How far a camera's sharpening and tone curve may shift a black edge."""

_STEP = 1e-6
"""The step of the finite differences."""
POSITION = 3
"""The `vector` of a `Prior` that is the tag's position. 0 is its right, 1 its up, 2 its normal."""


@dataclass(frozen=True)
class Prior:
    """The known value of one coordinate of a tag's position, or of one of its axes."""

    tag: int
    vector: int
    coordinate: int
    value: float
    deviation: float


@dataclass(frozen=True, eq=False)
class Adjustment:
    """The result of a bundle adjustment."""

    found: PoseGraph
    misfits: np.ndarray
    """Each sighting's root mean square error in pixels."""
    scale: float
    """The tags' fitted size over their stated size."""
    jacobian: np.ndarray
    """The Jacobian of the weighted residuals. Each view and then each tag has six columns: a turn
    about the room's axes, and a shift."""

    def covariance(self, view: int, *, anchored: bool) -> np.ndarray:
        """Return the covariance of a picture's pose, (6, 6).

        :param anchored: whether the priors fix where on the floor plan everything lies. If they
            do not, sliding or turning it all together is no error.
        """
        information = self.jacobian.T @ self.jacobian
        if not anchored:
            positions = np.array([pose.position for pose in self.found.tags.values()])
            # Hold still the three motions of all tags together: along x, along y and about z.
            motions = np.zeros((3, len(positions), 6))
            motions[0, :, 3] = 1
            motions[1, :, 4] = 1
            motions[2, :, 2] = 1
            motions[2, :, 3:] = np.cross((0, 0, 1), positions - positions.mean(0))
            held = np.pad(motions.reshape(3, -1), ((0, 0), (6 * len(self.found.views), 2)))
            information += 1e8 * held.T @ held
        noise = max(np.sqrt(np.mean(self.misfits**2) / 2) / CORNER_PX, 1)
        first = 6 * list(self.found.views).index(view)
        inverse = np.linalg.inv(information + 1e-3 * np.eye(len(information)))
        return inverse[first : first + 6, first : first + 6] * noise**2


def adjust(start: PoseGraph, sightings: list[Sighting], priors: list[Prior]) -> Adjustment:
    """Minimise the reprojection error and the disagreement with the priors, robustly."""
    problem = _Problem(start, sightings, priors)
    steps = np.zeros(6 * len(problem.positions) + 2)
    for loss in ("soft_l1", "cauchy"):  # the convex loss converges; the second ignores outliers
        steps = least_squares(
            problem.residuals, steps, problem.jacobian, loss=loss, f_scale=4, ftol=1e-5,
            x_scale="jac", max_nfev=60,
        ).x  # fmt: skip
    poses = list(map(Pose, *problem.poses(steps)))
    views = dict(zip(start.views, poses, strict=False))
    tags = dict(zip(start.tags, poses[len(views) :], strict=True))
    errors = problem.residuals(steps)[: 8 * len(sightings)].reshape(-1, 4, 2) * CORNER_PX
    misfits = np.sqrt((errors**2).sum(2).mean(1))
    return Adjustment(PoseGraph(views, tags), misfits, 1 + steps[-2], problem.jacobian(steps))


class _Problem:
    """The least-squares problem.

    Its unknowns are steps from the first guess: six for each pose, then the print's scale and the
    edges' bleed.
    """

    def __init__(self, start: PoseGraph, sightings: list[Sighting], priors: list[Prior]) -> None:
        poses = [*start.views.values(), *start.tags.values()]
        self.rotations = np.array([pose.rotation for pose in poses])
        self.positions = np.array([pose.position for pose in poses])
        self.view_count = len(start.views)
        view_index = {view: i for i, view in enumerate(start.views)}
        tag_index = {tag: i for i, tag in enumerate(start.tags, self.view_count)}
        self.view = np.array([view_index[s.view] for s in sightings])
        self.tag = np.array([tag_index[s.tag] for s in sightings])
        self.shapes = np.array([s.shape for s in sightings])
        self.seen = np.array([s.corners for s in sightings])
        self.focal = np.array([s.focal for s in sightings])[:, None, None]
        self.outward = _outward(self.seen)
        indices = [(tag_index[prior.tag], prior.coordinate, prior.vector) for prior in priors]
        self.prior_at = np.array(indices, int).reshape(-1, 3).T
        self.prior_values = np.array([prior.value for prior in priors])
        self.prior_deviations = np.array([prior.deviation for prior in priors])

    def poses(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        turns, shifts = np.split(steps[:-2].reshape(-1, 6), 2, axis=1)
        return Rotation.from_rotvec(turns).as_matrix() @ self.rotations, self.positions + shifts

    def residuals(self, steps: np.ndarray) -> np.ndarray:
        """Return the errors of corners, priors, scale and bleed, in standard deviations."""
        rotations, positions = self.poses(steps)
        growth, bleed = steps[-2:]
        corners = (1 + growth) * self.shapes @ rotations[self.tag].transpose(0, 2, 1)
        offsets = positions[self.tag] - positions[self.view]
        local = (corners + offsets[:, None]) @ rotations[self.view]
        errors = (local[..., :2] / local[..., 2:] - self.seen) * self.focal + bleed * self.outward
        vectors = np.concatenate([rotations, positions[..., None]], axis=2)
        disagreements = (vectors[*self.prior_at] - self.prior_values) / self.prior_deviations
        return np.r_[
            errors.ravel() / CORNER_PX, disagreements, steps[-2:] / (PRINT_SCALE, BLEED_PX)
        ]

    def jacobian(self, steps: np.ndarray) -> np.ndarray:
        """Return the Jacobian by finite differences.

        A residual depends on one view and one tag, so all views or all tags can step at once.
        """
        base = self.residuals(steps)
        jacobian = np.zeros((len(base), len(steps)))

        def slope(columns: slice | int) -> np.ndarray:
            stepped = steps.copy()
            stepped[columns] += _STEP
            return (self.residuals(stepped) - base) / _STEP

        split = 6 * self.view_count
        groups = (
            (np.repeat(self.view, 8), 0, split),
            (np.r_[np.repeat(self.tag, 8), self.prior_at[0]], split, -2),
        )
        for owners, first, last in groups:
            rows = np.arange(len(owners))
            for part in range(6):
                jacobian[rows, 6 * owners + part] = slope(slice(first + part, last, 6))[rows]
        jacobian[:, -2] = slope(-2)
        jacobian[:, -1] = slope(-1)
        return jacobian


def _outward(corners: np.ndarray) -> np.ndarray:
    """Return how the corners (quadrilateral, corner, xy) move when all sides move out by one."""
    sides = np.roll(corners, -1, axis=1) - corners
    after = sides[..., ::-1] * (-1, 1) / np.linalg.norm(sides, axis=2, keepdims=True)
    before = np.roll(after, 1, axis=1)
    return (before + after) / (1 + (before * after).sum(2, keepdims=True))
