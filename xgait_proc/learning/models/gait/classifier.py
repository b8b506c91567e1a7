"""The gallery of enrolled walkers, behind the interface of every model."""

from dataclasses import fields

import numpy as np

from xgait_proc.learning.data.samples import Batch, Samples
from xgait_proc.learning.inputs.spec import EVIDENCE, GAIT_CYCLE
from xgait_proc.learning.models.base import Classifier, History, Outputs, State, TrainingOptions
from xgait_proc.learning.models.ensemble import NEW_SAMPLE_WEIGHT
from xgait_proc.learning.models.gait.gallery import Gallery
from xgait_proc.learning.models.gait.population import bundled_population

USUAL_WEIGHT = 0.7
"""The ratios are a little too sure of themselves on paths that training lacks."""


class GaitClassifier(Classifier):
    """Its scores are log-likelihood ratios of each person against a stranger."""

    scores_against_strangers = True
    _gallery: Gallery

    def __init__(self, classes: int) -> None:
        super().__init__([USUAL_WEIGHT])
        self._classes = classes

    def forward(self, batch: Batch) -> Outputs:
        ratios = self._gallery.log_ratios(batch[GAIT_CYCLE][:, 0], batch[EVIDENCE][:, 0, 0])
        return Outputs(ratios[:, None], ratios)

    def fit(self, train: Samples, validation: Samples, options: TrainingOptions) -> History:
        self._enrol(train, np.ones(len(train)))
        self.calibrate(validation)
        return History()

    def refit(self, train: Samples, validation: Samples, options: TrainingOptions) -> None:
        samples = train + validation.known()
        self._enrol(samples, np.ones(len(samples)))

    def adapt(
        self, new: Samples, earlier: Samples, options: TrainingOptions, *, head_only: bool
    ) -> None:
        # New walks of a known person show what has changed. Those of a new person are just walks.
        weights = np.where(np.isin(new.targets, earlier.targets), NEW_SAMPLE_WEIGHT, 1)
        self._enrol(earlier + new, np.r_[np.ones(len(earlier)), weights])

    def state(self) -> dict[str, np.ndarray]:
        arrays = {field.name: getattr(self._gallery, field.name) for field in fields(Gallery)}
        return super().state() | arrays

    def restore(self, state: State) -> None:
        super().restore(state)
        self._gallery = Gallery(*(state[field.name] for field in fields(Gallery)))

    def _enrol(self, samples: Samples, weights: np.ndarray) -> None:
        batch = samples.load()
        # The windows of one capture are nearly one walk.
        _, capture, windows = np.unique(
            samples.index[:, 0], return_inverse=True, return_counts=True
        )
        members = np.eye(self._classes)[samples.targets] * (weights / windows[capture])[:, None]
        values = batch[GAIT_CYCLE][:, 0].astype(float)
        self._gallery = Gallery.fit(values, batch[EVIDENCE][:, 0, 0], members, bundled_population())
