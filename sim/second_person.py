"""Someone who should not be in the room: a second walker, or a passer-by before the walk."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rigs import Rig, XgaitError, suggest
from rigs.geometry.polyline import distances_along, interpolate
from sessions.names import TrialId
from sim.seeds import generator
from sim.walker.body import place_joints, segment_radii
from sim.walker.person import draw_person
from sim.walker.poses import IdleMotion
from sim.walker.stride import Walk
from sim.walker.wander import wander

LABEL = "second_person"
"""The label of a plan that adds one to every trial."""
KINDS = ("walker", "passer_by")

# These are chosen.
STRANGERS = 10**9
"""Their user numbers begin above every participant's."""
WALK_S = 30.0
"""A second walker keeps going for this long, unless the take is set to last longer."""
PASSING_M = (3.0, 5.0)
WAIT_S = (0.5, 2.5)
"""The participant sets off within this range of times after a passer-by has stopped."""


def second_person_kind(labels: Mapping[str, str]) -> str | None:
    """Return the kind of second person that a trial's labels ask for, if any."""
    kind = labels.get(LABEL, "none").lower().replace("-", "_")
    if kind not in (*KINDS, "none"):
        raise XgaitError(f"'{labels[LABEL]}' is no kind of second person. {suggest(kind, KINDS)}")
    return None if kind == "none" else kind


class SecondPerson:
    """Their motion in one take. The two people neither avoid nor shadow each other."""

    def __init__(
        self, kind: str, rig: Rig, seed: int, trial: TrialId, take: str, duration_s: float | None
    ) -> None:
        rng = generator(seed, LABEL, take)
        self.trial = replace(trial, user=STRANGERS + int(rng.integers(1000)))
        self.labels: dict[str, str] = {}
        self.take = f"{take}/{LABEL}"
        self.person = draw_person(seed, self.trial.user, trial.day, self.take)
        self.radii = segment_radii(self.person)
        self._idle_motion = IdleMotion(self.person, rng, seated=False)
        self.delay_s = 0.0
        """How long the participant waits for them."""
        if kind == "walker":
            route, _ = wander(rig, max(duration_s or 0, WALK_S) * self.person.speed, rng)
            self._walk = Walk(self.person, route, rng.uniform(0, 1), rng)
        else:
            length = rng.uniform(*PASSING_M)
            route, _ = wander(rig, length, rng)
            self._walk = Walk(self.person, _first_part(route, length), 0.0, rng)
            self.delay_s = self._walk.end_s + rng.uniform(*WAIT_S)

    def joints(self, times: np.ndarray) -> np.ndarray:
        """Return (time, joint, xyz) in metres, as `Scene.joints` does."""
        posture = self._walk.posture(times)
        self._idle_motion.disturb(posture, times)
        return place_joints(self.person, posture)


def _first_part(route: np.ndarray, length: float) -> np.ndarray:
    along = distances_along(route)
    return interpolate(np.linspace(0, min(length, along[-1]), 50), along, route)
