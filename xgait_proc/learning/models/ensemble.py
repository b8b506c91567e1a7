"""The default model: a linear discriminant and a forest that vote on physical descriptors.

A study has tens of captures of a class, too few for a network to discover what does not depend on
path or room. The descriptors have that built in, and these members need little data.
"""

from dataclasses import fields
from typing import TypeVar

import numpy as np

from xgait_proc.learning.data.samples import Batch, Samples, Shapes
from xgait_proc.learning.inputs.spec import PROFILE
from xgait_proc.learning.models.base import Classifier, History, Outputs, State, TrainingOptions
from xgait_proc.learning.models.discriminant import Discriminant
from xgait_proc.learning.models.forest import Forest
from xgait_proc.learning.models.scaling import Scaling

# These five were chosen by hand on the real activity logs and on simulated walks.
DISCRIMINANT_WEIGHT = 0.5
FOREST_WEIGHT = 1.0
VOTE_FLOOR = 0.01
"""Added to the forest's vote shares, so that it alone cannot rule a class out."""
LIMIT_SD = 5.0
NEW_SAMPLE_WEIGHT = 3
"""How many earlier samples one from a new person or room counts for."""

MAX_VALUES = 60_000_000
"""Past this many numbers, a random sample of the windows is fitted."""
FIT_CHUNK = 1024

_Part = TypeVar("_Part", Scaling, Discriminant, Forest)


class Ensemble(Classifier):
    """Two members read how the channel moves. A third also reads the standing channel, if given.

    The standing channel tells much about one session and misleads in another. So the third member
    starts with no vote, and gains one only from validation that differs as the test does.
    """

    _scaling: Scaling
    _discriminant: Discriminant
    _forest: Forest
    _standing_discriminant: Discriminant

    def __init__(self, shapes: Shapes, classes: int) -> None:
        self._reads_standing_channel = PROFILE in shapes
        self._parts = [part for part in shapes if part != PROFILE]
        self._motion_width = sum(shapes[part][1] for part in self._parts)
        self._classes = classes
        member_weights = [DISCRIMINANT_WEIGHT, FOREST_WEIGHT]
        if self._reads_standing_channel:
            self._parts.append(PROFILE)
            member_weights.append(0.0)
        self._width = sum(shapes[part][1] for part in self._parts)
        super().__init__(member_weights)

    def forward(self, batch: Batch) -> Outputs:
        values = self._standardise(self._join_parts(batch))
        motion = values[..., : self._motion_width]
        coordinates = self._discriminant.project(motion)
        scores = [
            self._discriminant.log_likelihoods(coordinates),
            np.log(self._forest.votes(motion) + VOTE_FLOOR),
        ]
        if self._reads_standing_channel:
            standing = self._standing_discriminant
            scores.append(standing.log_likelihoods(standing.project(values)))
        # Something new may differ only in ways that tell no known classes apart.
        distance_from_mean = LIMIT_SD * np.sqrt(np.square(motion).mean((1, 2)))
        return Outputs(np.stack(scores, 1), np.column_stack([coordinates, distance_from_mean]))

    def fit(self, train: Samples, validation: Samples, options: TrainingOptions) -> History:
        self._fit_members(train, options.seed)
        self.calibrate(validation, reweigh_members=options.validation_like_test)
        return History()

    def refit(self, train: Samples, validation: Samples, options: TrainingOptions) -> None:
        if len(validation.known()):
            self._fit_members(train + validation.known(), options.seed)

    def adapt(
        self, new: Samples, earlier: Samples, options: TrainingOptions, *, head_only: bool
    ) -> None:
        repeated = new[np.tile(np.arange(len(new)), NEW_SAMPLE_WEIGHT)]
        self._fit_members(earlier + repeated, options.seed)

    def state(self) -> dict[str, np.ndarray]:
        state = super().state() | _arrays_of(self._scaling, "")
        state |= _arrays_of(self._discriminant, "discriminant.")
        state |= _arrays_of(self._forest, "forest.")
        if self._reads_standing_channel:
            state |= _arrays_of(self._standing_discriminant, "local.")
        return state

    def restore(self, state: State) -> None:
        super().restore(state)
        self._scaling = _from_arrays(Scaling, state, "")
        self._discriminant = _from_arrays(Discriminant, state, "discriminant.")
        self._forest = _from_arrays(Forest, state, "forest.")
        if self._reads_standing_channel:
            self._standing_discriminant = _from_arrays(Discriminant, state, "local.")
        if self._scaling.mean.shape != (self._width,):
            raise ValueError("the state is of another input")

    def is_plausible(self) -> bool:
        discriminants = [self._discriminant]
        if self._reads_standing_channel:
            discriminants.append(self._standing_discriminant)
        return (
            super().is_plausible()
            and self._scaling.is_plausible()
            and self._forest.is_plausible()
            and all(each.is_plausible(self._scaling.varying) for each in discriminants)
        )

    def _join_parts(self, batch: Batch) -> np.ndarray:
        return np.concatenate([batch[part] for part in self._parts], 2)

    def _standardise(self, values: np.ndarray) -> np.ndarray:
        scaled = self._scaling.apply(values)
        return scaled.clip(-LIMIT_SD, LIMIT_SD, out=scaled)

    def _fit_members(self, samples: Samples, seed: int) -> None:
        sample_size = sum(views * width for views, width in samples.shapes.values())
        if len(samples) * sample_size > MAX_VALUES:
            order = np.random.default_rng(seed).permutation(len(samples))
            samples = samples[order[: MAX_VALUES // sample_size]]
        values = np.concatenate([self._join_parts(c.load()) for c in samples.chunks(FIT_CHUNK)])
        # Each view of a sample is a row of its own.
        targets = np.repeat(samples.targets, values.shape[1])
        values = values.reshape(len(targets), -1)
        self._scaling = Scaling.fit(values)
        values = self._standardise(values)
        motion = values[:, : self._motion_width]
        counts = {"classes": self._classes, "captures": len(samples.captures)}
        self._discriminant = Discriminant.fit(motion, targets, **counts)
        self._forest = Forest.fit(motion, targets, classes=self._classes, seed=seed)
        if self._reads_standing_channel:
            self._standing_discriminant = Discriminant.fit(values, targets, **counts)


def _arrays_of(part: Scaling | Discriminant | Forest, prefix: str) -> dict[str, np.ndarray]:
    return {prefix + field.name: getattr(part, field.name) for field in fields(part)}


def _from_arrays(kind: type[_Part], state: State, prefix: str) -> _Part:
    return kind(*(state[prefix + field.name] for field in fields(kind)))
