"""One take: who is in the room and how they move, against seconds since the start cue."""

from pathlib import Path
from typing import Literal

import numpy as np

from rigs import Rig, StrictModel, XgaitError
from rigs.geometry.polyline import length_of
from sessions.factors import LOCATION, NO_STANCE, ORIENTATION, Stance
from sessions.names import TrialId, parse_trial
from sessions.plan import ACTIVITY_DURATION_S
from sim.physics.surroundings import node_positions, visited_centre
from sim.second_person import SecondPerson, second_person_kind
from sim.seeds import generator
from sim.walker.body import facing, leftwards, place_joints, segment_radii
from sim.walker.mocap.cycle import read_cycle
from sim.walker.mocap.walk import RecordedWalk, recorded_person
from sim.walker.person import draw_person
from sim.walker.poses import IdleMotion, StationaryPose
from sim.walker.stride import Walk
from sim.walker.wander import wander

Mistake = Literal["wrong_path", "wrong_direction", "no_walk", "stops_short", "intruder"]

MAX_PATH_M = 200
FREE_WALK_S = 20.0
"""A free walk lasts this long if its cue gives no duration."""

# These are chosen.
REACTION_S = (0.3, 0.7)
"""A walker sets off within this range of times after the cue."""
STOP_DELAY_S = (0.2, 0.7)
"""A take ends within this range of times after the walk."""
HABIT_M = 0.13
"""The standard deviation, between people, of where they place themselves on a mark."""
HABIT_RADIANS = 0.3
TOLD_HABIT_RADIANS = 0.1
"""People differ less when they are told which way to face."""
REPEAT_M = 0.02
"""The same between one person's takes."""
REPEAT_RADIANS = 0.08
UNMARKED_SPREAD_M = 0.7
PACING_HALF_AXES_M = (0.6, 0.35)
"""Walking at a spot goes round an oval with these half axes."""
PACING_RADIANS_PER_S = 2.6
"""The oval is laid out for this rate of turning, so that the walk outlasts the take."""


class Cue(StrictModel):
    """Tells the world that a take begins. Times are true times."""

    trial: str
    at: float = 0.0
    since: float | None = None
    """When the person is in place. Default: a second before the cue."""
    labels: dict[str, str] = {}
    duration_s: float | None = None
    stance: Stance = NO_STANCE
    """The place and heading that the plan's factors give an activity."""
    mistake: Mistake | None = None
    take: int | str = 0
    """Another value gives another walk of the same trial."""
    motion: Path | None = None
    """A BVH or AMC file whose gait walks the path, in place of the simulated person's."""


class Scene:
    """The person's motion in one take, as a pure function of rig, seed and cue."""

    def __init__(self, rig: Rig, seed: int, cue: Cue) -> None:
        if (trial := parse_trial(cue.trial)) is None:
            raise XgaitError(f"'{cue.trial}' is not a trial's name. Write it like user1-3-2.")
        self.trial: TrialId = trial
        self.labels = cue.labels
        self._stance = cue.stance
        self.take = f"{rig.name}/{trial}/{cue.take}"
        self.person = draw_person(seed, trial.user, trial.day, self.take)
        self._cycle = read_cycle(cue.motion) if cue.motion else None
        if self._cycle:
            self.person = recorded_person(self.person, self._cycle)
        self.radii = segment_radii(self.person)
        self._rig = rig
        self._seed = seed
        self._rng = generator(seed, "scene", self.take)
        self.second_person = None
        if other := second_person_kind(cue.labels):
            self.second_person = SecondPerson(other, rig, seed, trial, self.take, cue.duration_s)

        kind = "walk"
        if trial.activity and cue.mistake != "intruder":
            kind = rig.activity(trial.activity).kind
        self.occupied = kind != "empty"
        self._idle_motion = IdleMotion(self.person, self._rng, seated=kind == "sit")
        self._motion: Walk | RecordedWalk | StationaryPose
        if trial.activity:
            self.duration_s = cue.duration_s or ACTIVITY_DURATION_S
            self._motion = self._activity(trial.activity, kind, cue.mistake)
        elif trial.is_free_walk:
            self.duration_s = cue.duration_s or FREE_WALK_S
            self._motion = self._free_walk(cue.mistake)
        else:
            self._motion = self._path(cue.mistake)
            end = ACTIVITY_DURATION_S
            if not isinstance(self._motion, StationaryPose):
                end = self._motion.end_s
            self.duration_s = cue.duration_s or end + self._rng.uniform(*STOP_DELAY_S)
        self.walk_start_s = 0.0
        self.walk_end_s = 0.0
        if not isinstance(self._motion, StationaryPose):
            self.walk_start_s = self._motion.start_s
            self.walk_end_s = self._motion.end_s

    @property
    def people(self) -> "list[Scene | SecondPerson]":
        """Everyone who is in the room."""
        present: list[Scene | SecondPerson] = [self] if self.occupied else []
        return [*present, self.second_person] if self.second_person else present

    def joints(self, times: np.ndarray) -> np.ndarray:
        """Return (time, joint, xyz) in metres, in the order of `sim.walker.body.JOINTS`."""
        times = np.asarray(times, float)
        if isinstance(self._motion, RecordedWalk):
            return self._motion.joints(times)
        posture = self._motion.posture(times)
        self._idle_motion.disturb(posture, times)
        return place_joints(self.person, posture)

    def floor_track(self, times: np.ndarray) -> np.ndarray:
        """Return the point under the pelvis, (time, xy), which tracks are scored against."""
        return self.joints(times)[:, 0, :2]

    def _path(self, mistake: Mistake | None) -> Walk | RecordedWalk | StationaryPose:
        """Return the motion of someone who is asked to walk the trial's path."""
        rig = self._rig
        repetition = self.trial.repetition
        path = rig.path(int(self.trial.task))
        route = path.route(repetition)
        if mistake == "wrong_direction":
            route = route[::-1]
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
            if others:
                route = others[self._rng.integers(len(others))]
            else:  # with no other path to confuse it with, the walker sets off at a right angle
                route = route[0] + (route - route[0]) @ np.array([[0, 1], [-1, 0]])
        start_s = self._rng.uniform(*REACTION_S)
        if self.second_person:
            start_s += self.second_person.delay_s
        if self._cycle:
            return RecordedWalk(self._cycle, self.person, route, start_s, self._rng)
        return Walk(self.person, route, start_s, self._rng)

    def _free_walk(self, mistake: Mistake | None) -> Walk | StationaryPose:
        """Return the motion of someone who walks about until after the take has ended."""
        rng = self._rng
        route, stops = wander(self._rig, (self.duration_s + 1) * self.person.speed, rng)
        if mistake == "no_walk":
            return StationaryPose(self.person, route[0], rng.uniform(0, 2 * np.pi))
        return Walk(self.person, route, rng.uniform(*REACTION_S), rng, stops)

    def _activity(self, name: str, kind: str, mistake: Mistake | None) -> Walk | StationaryPose:
        """Return the motion of someone who is asked to perform an activity."""
        rig = self._rig
        rng = self._rng
        # Unmarked activities whose names end alike, such as sit_door and stand_door, share a spot.
        unmarked = visited_centre(rig)
        if "_" in name and (place := name.rpartition("_")[2]):
            unmarked += generator("spot", place).uniform(-UNMARKED_SPREAD_M, UNMARKED_SPREAD_M, 2)
        marked = rig.activity(name).position
        if level := self.labels.get(LOCATION):  # One that the plan only names gets its own spot.
            shift = generator("spot", level).uniform(-UNMARKED_SPREAD_M, UNMARKED_SPREAD_M, 2)
            marked = self._stance.position or tuple(visited_centre(rig) + shift)
        spot = np.array(marked or unmarked) + rng.normal(0, REPEAT_M, 2)
        # Each person habitually stands a little off the mark, and turned from the first node.
        habit = generator(self._seed, "habit", self.trial.user, name).normal(0, 1, 3).clip(-2, 2)
        spot += HABIT_M * habit[:2]
        dx, dy = node_positions(rig)[0, :2] - spot
        heading = np.arctan2(dy, dx) + HABIT_RADIANS * habit[2]
        if self._stance.heading_degrees is not None:
            heading = np.radians(self._stance.heading_degrees) + TOLD_HABIT_RADIANS * habit[2]
        elif level := self.labels.get(ORIENTATION):
            heading = generator("heading", level).uniform(0, 2 * np.pi)
            heading += TOLD_HABIT_RADIANS * habit[2]
        heading += rng.normal(0, REPEAT_RADIANS)
        if kind != "walk" or mistake == "no_walk":
            gesture = name if kind == "gesture" else None
            phase = rng.uniform(0, np.pi)
            return StationaryPose(
                self.person, spot, heading, seated=kind == "sit", gesture=gesture, phase=phase
            )
        long, short = PACING_HALF_AXES_M
        sweep = (self.duration_s + 1) * PACING_RADIANS_PER_S
        angles = rng.uniform(0, 2 * np.pi) + rng.choice([-1, 1]) * np.arange(0, sweep, 0.1)[:, None]
        oval = long * np.cos(angles) * facing(heading) + short * np.sin(angles) * leftwards(heading)
        return Walk(self.person, spot + oval[:, :2], rng.uniform(0.0, 0.2), rng)
