"""Extra trees, grown by scikit-learn and kept as plain arrays so that no pickle is needed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

TREES = 150
# These two keep a forest's size and training time the same however large the study is.
MAX_ROWS_PER_TREE = 2900
MAX_LEAVES = 1500

_LEAF_THRESHOLD = -2
"""What scikit-learn stores as the threshold of a leaf."""
_HALF_PRECISION_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees, numbered in one sequence. The field names are stored in models."""

    roots: np.ndarray
    """The first node of each tree."""
    tests: np.ndarray
    """The column that each node compares with its threshold."""
    thresholds: np.ndarray
    branches: np.ndarray
    """Each node's left and right child. Both children of a leaf are the leaf itself."""
    shares: np.ndarray
    """The vote of each node, as (node, class)."""

    @classmethod
    def fit(cls, values: np.ndarray, targets: np.ndarray, *, classes: int, seed: int) -> Self:
        # Predicting needs no scikit-learn, which takes a second to import.
        from sklearn.ensemble import ExtraTreesClassifier

        subsample = len(values) > MAX_ROWS_PER_TREE
        forest = ExtraTreesClassifier(
            TREES,
            bootstrap=subsample,
            max_samples=MAX_ROWS_PER_TREE if subsample else None,
            min_samples_leaf=1 + min(len(values), MAX_ROWS_PER_TREE) // MAX_LEAVES,
            class_weight="balanced",
            random_state=seed,
        ).fit(values, targets)
        trees = [estimator.tree_ for estimator in forest.estimators_]
        sizes = np.array([tree.node_count for tree in trees])
        roots = np.cumsum(sizes) - sizes
        branches = []
        for tree, root in zip(trees, roots, strict=True):
            children = np.column_stack([tree.children_left, tree.children_right])
            itself = np.arange(tree.node_count)[:, None]
            branches.append(root + np.where(children < 0, itself, children))
        shares = np.zeros((sizes.sum(), classes), np.float16)
        shares[:, forest.classes_] = np.concatenate([tree.value[:, 0] for tree in trees])
        return cls(
            roots=roots,
            tests=np.concatenate([tree.feature for tree in trees]).clip(min=0),
            thresholds=np.concatenate([tree.threshold for tree in trees]),
            branches=np.concatenate(branches),
            shares=shares,
        )

    def votes(self, values: np.ndarray) -> np.ndarray:
        """Return each class's share of the vote on (sample, view, value), over all views."""
        rows = values.reshape(-1, values.shape[2])
        nodes = np.tile(self.roots, (len(rows), 1))
        for _ in range(len(self.tests)):
            goes_right = np.take_along_axis(rows, self.tests[nodes], 1) > self.thresholds[nodes]
            children = np.where(goes_right, self.branches[nodes, 1], self.branches[nodes, 0])
            if np.array_equal(children, nodes):
                break
            nodes = children
        return self.shares[nodes.reshape(len(values), -1)].mean(1, dtype=np.float32)

    def is_plausible(self) -> bool:
        """Return whether the arrays form trees in which every node casts one whole vote."""
        nodes = np.arange(len(self.branches))
        is_leaf = (self.branches == nodes[:, None]).all(1)
        is_child = np.isin(nodes, self.branches[~is_leaf])
        totals = self.shares.sum(1, dtype=np.float32)
        return bool(
            np.array_equal(nodes[~is_child], self.roots)
            and np.all(self.branches[~is_leaf] > nodes[~is_leaf, None])
            and np.all(self.thresholds[is_leaf] == _LEAF_THRESHOLD)
            and np.all(self.thresholds != 0)
            and np.allclose(totals, 1, atol=_HALF_PRECISION_TOLERANCE)
        )
