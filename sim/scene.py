"""One take: who is in the room and how they move, against seconds since the start cue."""

from typing import Literal

import numpy as np

from rigs import Rig, StrictModel, XgaitError
from rigs.geometry.polyline import length_of
from sessions.names import TrialId, parse_trial
from sessions.plan import ACTIVITY_DURATION_S
from sim.physics.surroundings import focus, node_positions
from sim.seeds import generator
from sim.walker.body import facing, leftwards, place_joints, segment_radii
from sim.walker.person import draw_person
from sim.walker.poses import Restlessness, StationaryPose
from sim.walker.stride import Walk

Mistake = Literal["wrong_path", "wrong_direction", "no_walk", "stops_short", "intruder"]

MAX_PATH_M = 200
HABIT_M = 0.13
PACING_HALF_AXES_M = (0.6, 0.35)
"""Walking at a spot goes round this oval."""


class Cue(StrictModel):
    """Tells the world that a take begins. Times are true times."""

    trial: str
    at: float = 0.0
    since: float | None = None
    """When the person is in place. Default: a second before the cue."""
    labels: dict[str, str] = {}
    duration_s: float | None = None
    mistake: Mistake | None = None
    take: int | str = 0
    """Another value gives another walk of the same trial."""


class Scene:
    """A pure function of rig, seed and cue, defined for all times."""

    def __init__(self, rig: Rig, seed: int, cue: Cue) -> None:
        if (trial := parse_trial(cue.trial)) is None:
            raise XgaitError(f"'{cue.trial}' is not a trial's name. Write it like user1-3-2.")
        self.trial: TrialId = trial
        self.labels, self.take = cue.labels, f"{rig.name}/{trial}/{cue.take}"
        self.person = draw_person(seed, trial.user, trial.day, self.take)
        self.radii = segment_radii(self.person)
        self._rig, self._seed, self._rng = rig, seed, generator(seed, "scene", self.take)

        kind = rig.activity(trial.activity).kind if trial.activity else "walk"
        kind = "walk" if cue.mistake == "intruder" else kind
        self.occupied = kind != "empty"
        self._restlessness = Restlessness(self.person, self._rng, seated=kind == "sit")
        self._motion: Walk | StationaryPose
        if trial.activity:
            self.duration_s = cue.duration_s or ACTIVITY_DURATION_S
            self._motion = self._activity(trial.activity, kind, cue.mistake)
        else:
            self._motion = self._path(cue.mistake)
            end = self._motion.end_s if isinstance(self._motion, Walk) else ACTIVITY_DURATION_S
            self.duration_s = cue.duration_s or end + self._rng.uniform(0.2, 0.7)
        walk = self._motion if isinstance(self._motion, Walk) else None
        self.walk_start_s, self.walk_end_s = (walk.start_s, walk.end_s) if walk else (0.0, 0.0)

    def joints(self, times: np.ndarray) -> np.ndarray:
        """(time, joint, xyz) in metres, in the order of `sim.walker.body.JOINTS`."""
        times = np.asarray(times, float)
        posture = self._motion.posture(times)
        self._restlessness.disturb(posture, times)
        return place_joints(self.person, posture)

    def floor_track(self, times: np.ndarray) -> np.ndarray:
        """The point under the pelvis, (time, xy): the truth that tracks are scored against."""
        return self.joints(times)[:, 0, :2]

    def _path(self, mistake: Mistake | None) -> Walk | StationaryPose:
        rig, repetition = self._rig, self.trial.repetition
        route = rig.path(int(self.trial.task)).route(repetition + (mistake == "wrong_direction"))
        if (length := length_of(route)) > MAX_PATH_M:
            raise XgaitError(
                f"Path {self.trial.task} is {length:.0f} m long, and the simulator walks up to "
                f"{MAX_PATH_M} m. Check that the rig's positions are in metres."
            )
        if mistake == "no_walk":
            dx, dy = route[1] - route[0]
            return StationaryPose(self.person, route[0], np.arctan2(dy, dx))
        if mistake == "stops_short":
            middle = len(route) // 2
            route = np.vstack([route[:middle], (route[middle - 1] + route[middle]) / 2])
        if mistake == "wrong_path":
            ends = route[[0, -1]]
            others = [path.route(repetition) for path in rig.paths.values()]
            others = [other for other in others if not np.allclose(other[[0, -1]], ends)]
            # With no other path to confuse it with, the walker sets off at a right angle.
            turned = route[0] + (route - route[0]) @ np.array([[0, 1], [-1, 0]])
            route = others[self._rng.integers(len(others))] if others else turned
        return Walk(self.person, route, self._rng.uniform(0.3, 0.7), self._rng)

    def _activity(self, name: str, kind: str, mistake: Mistake | None) -> Walk | StationaryPose:
        rig, rng = self._rig, self._rng
        # Unmarked activities whose names end alike, such as sit_door and stand_door, share a spot.
        place = name.rpartition("_")[2] if "_" in name else None
        unmarked = focus(rig) + generator("spot", place).uniform(-0.7, 0.7, 2) * bool(place)
        spot = np.array(rig.activity(name).position or unmarked) + rng.normal(0, 0.02, 2)
        # Everyone has their own idea of where on a mark to be, and which way to face.
        habit = generator(self._seed, "habit", self.trial.user, name).normal(0, 1, 3).clip(-2, 2)
        spot += HABIT_M * habit[:2]
        dx, dy = node_positions(rig)[0, :2] - spot
        heading = np.arctan2(dy, dx) + 0.3 * habit[2] + rng.normal(0, 0.08)
        if kind != "walk" or mistake == "no_walk":
            gesture = name if kind == "gesture" else None
            phase = rng.uniform(0, np.pi)
            return StationaryPose(
                self.person, spot, heading, seated=kind == "sit", gesture=gesture, phase=phase
            )
        long, short = PACING_HALF_AXES_M
        sweep = (self.duration_s + 1) * 2.6
        angles = rng.uniform(0, 2 * np.pi) + rng.choice([-1, 1]) * np.arange(0, sweep, 0.1)[:, None]
        oval = long * np.cos(angles) * facing(heading) + short * np.sin(angles) * leftwards(heading)
        return Walk(self.person, spot + oval[:, :2], rng.uniform(0.0, 0.2), rng)
