"""The default model: a linear discriminant and a forest that vote on physical descriptors.

A study has tens of captures of a class, too few for a network to discover what does not depend on
path or room. The descriptors have that built in, and these members need little data.
"""

import numpy as np
import torch
from torch import nn

from xgait_proc.learning.data.samples import Batch, Samples, Shapes
from xgait_proc.learning.inputs.spec import PROFILE
from xgait_proc.learning.models.base import CHUNK, Classifier, History, Training

TREES = 150
ROWS_PER_TREE, MAX_LEAVES = 2900, 1500
"""Keep a forest's size and training time the same however large the study."""
MAX_VALUES = 60_000_000
"""Past this many numbers, an even sample of the windows is fitted."""
LIMIT_SD = 5.0
NEW_WEIGHT = 3
"""How many earlier samples one from a new place counts for."""


class Discriminant(nn.Module):
    """Gaussian classes with one covariance, shrunk towards its diagonal."""

    whitening: torch.Tensor
    centres: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("whitening", torch.empty(0))
        self.register_buffer("centres", torch.empty(0))

    def fit(self, values: torch.Tensor, targets: torch.Tensor, classes: int, captures: int) -> None:
        counts = torch.bincount(targets, minlength=classes)[:, None]
        sums = torch.zeros(classes, values.shape[1]).index_add(0, targets, values)
        means = sums / counts.clamp(min=1)
        residuals = values - means[targets]
        covariance = (residuals.T @ residuals).double() / len(values)
        # Views and windows of one capture are nearly one observation, so captures set the trust.
        shrinkage = max(values.shape[1] / (values.shape[1] + 4 * captures), 0.02)
        diagonal = torch.diag(covariance.diagonal() + 0.02)
        lower = torch.linalg.cholesky((1 - shrinkage) * covariance + shrinkage * diagonal)
        directions = torch.linalg.solve_triangular(lower, means.double().T, upper=False)
        # Only the span of the class means tells classes apart.
        basis = torch.linalg.svd(directions - directions.mean(1, keepdim=True), False)[0]
        basis = basis[:, : classes - 1]
        self.whitening = torch.linalg.solve_triangular(lower.T, basis, upper=True).float()
        self.centres = torch.where(counts > 0, means @ self.whitening, 1e3)

    def forward(self, values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Log-likelihoods with the heavy tails of Student's t, and the discriminant coordinates."""
        placed = (values @ self.whitening).mean(1)
        return -5 * torch.log1p(torch.cdist(placed, self.centres).square() / 10), placed


class Forest(nn.Module):
    """Extra trees, grown by scikit-learn and kept as plain tensors so that no pickle is needed."""

    roots: torch.Tensor
    tests: torch.Tensor
    thresholds: torch.Tensor
    branches: torch.Tensor
    shares: torch.Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("roots", "tests", "thresholds", "branches", "shares"):
            self.register_buffer(name, torch.empty(0))

    def fit(self, values: torch.Tensor, targets: torch.Tensor, classes: int, seed: int) -> None:
        from sklearn.ensemble import ExtraTreesClassifier

        sampled = len(values) > ROWS_PER_TREE
        forest = ExtraTreesClassifier(
            TREES,
            bootstrap=sampled,
            max_samples=ROWS_PER_TREE if sampled else None,
            min_samples_leaf=1 + min(len(values), ROWS_PER_TREE) // MAX_LEAVES,
            class_weight="balanced",
            random_state=seed,
        ).fit(values.numpy(), targets.numpy())
        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees)])
        branches = []
        for tree, root in zip(trees, roots, strict=False):
            children = np.column_stack([tree.children_left, tree.children_right])
            branches.append(
                root + np.where(children < 0, np.arange(len(children))[:, None], children)
            )
        shares = np.zeros((roots[-1], classes), np.float16)
        shares[:, forest.classes_] = np.concatenate([tree.value[:, 0] for tree in trees])
        self.roots, self.shares = torch.tensor(roots[:-1]), torch.tensor(shares)
        self.branches = torch.tensor(np.concatenate(branches))
        self.tests = torch.tensor(np.concatenate([tree.feature for tree in trees])).clamp(min=0)
        self.thresholds = torch.tensor(np.concatenate([tree.threshold for tree in trees]))

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        """Log shares of the vote, over all of a sample's views."""
        rows = values.flatten(0, 1)
        nodes = self.roots.expand(len(rows), -1)
        for _ in range(len(self.tests)):  # a leaf leads to itself
            right = rows.gather(1, self.tests[nodes]) > self.thresholds[nodes]
            nodes, before = self.branches[nodes, right.long()], nodes
            if torch.equal(nodes, before):
                break
        votes = self.shares[nodes].float().unflatten(0, (len(values), -1))
        return torch.log(votes.mean((1, 2)) + 0.01)


class Ensemble(Classifier):
    """The static profile of a channel tells much about one session and misleads in another.

    So the member that reads it starts with no vote, and gains one only from validation captures
    that are as foreign as the test.
    """

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, shapes: Shapes, classes: int) -> None:
        super().__init__([0.5, 1.0] + [0.0] * (PROFILE in shapes))
        self._parts = sorted(shapes, key=lambda part: part == PROFILE)
        self._portable = sum(shape[1] for part, shape in shapes.items() if part != PROFILE)
        self._classes = classes
        self.register_buffer("mean", torch.empty(0))
        self.register_buffer("spread", torch.empty(0))
        self.discriminant, self.forest = Discriminant(), Forest()
        self.local = Discriminant() if PROFILE in shapes else None

    def forward(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        values = self._standardised(self._joined(batch))
        portable = values[..., : self._portable]
        linear, placed = self.discriminant(portable)
        # Something new may differ only in ways that tell no known classes apart.
        oddness = LIMIT_SD * portable.square().mean((1, 2)).sqrt()
        embedding = torch.column_stack([placed, oddness])
        members = [linear, self.forest(portable)]
        members += [self.local(values)[0]] if self.local else []
        return torch.stack(members, 1), embedding

    def learn(self, train: Samples, validation: Samples, training: Training) -> History:
        self._fit(train, training.seed)
        self.calibrate(validation, reweigh=training.like_test)
        return History()

    def absorb(self, train: Samples, validation: Samples, training: Training) -> None:
        if len(validation.known()):
            self._fit(train + validation.known(), training.seed)

    def adapt(self, new: Samples, earlier: Samples, training: Training, *, head: bool) -> None:
        self._fit(earlier + new[np.tile(np.arange(len(new)), NEW_WEIGHT)], training.seed)

    def _joined(self, batch: Batch) -> torch.Tensor:
        return torch.cat([batch[part] for part in self._parts], 2)

    def _standardised(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self.mean).div_(self.spread).nan_to_num_(0.0).clamp_(-LIMIT_SD, LIMIT_SD)

    def _fit(self, samples: Samples, seed: int) -> None:
        size = sum(views * width for views, width in samples.shapes.values())
        if len(samples) * size > MAX_VALUES:
            samples = samples[np.random.default_rng(seed).permutation(len(samples))]
            samples = samples[: MAX_VALUES // size]
        values = torch.cat([self._joined(chunk.load()) for chunk in samples.chunks(16 * CHUNK)])
        targets = torch.from_numpy(samples.targets).repeat_interleave(values.shape[1])
        values = values.flatten(0, 1)
        self.mean = values.nanmean(0).nan_to_num(0.0)
        spread = (values - self.mean).square_().nanmean(0).sqrt()
        self.spread = torch.where(spread > 1e-6, spread, torch.inf)
        values = self._standardised(values)
        portable, captures = values[:, : self._portable], len(np.unique(samples.index[:, 0]))
        self.discriminant.fit(portable, targets, self._classes, captures)
        self.forest.fit(portable, targets, self._classes, seed)
        if self.local:
            self.local.fit(values, targets, self._classes, captures)
