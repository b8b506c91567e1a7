"""Ties surveyed tags to the room's frame, and checks them against what the rig says."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
from scipy.spatial.transform import Rotation

from calibration.survey.adjustment import POSITION, Prior
from calibration.survey.poses import Pose, PoseGraph
from rigs import Rig, XgaitError
from rigs.geometry.links import at_height
from rigs.geometry.spots import tag_spots
from rigs.sections.tags import Tag, TagSetup

# The standard deviations of what a rig says about its tags, and the limits after them, are chosen.
MEASURED_M = 0.005
SKETCHED_M = 1.0
FLOOR_M = 0.002
LEAN = {"upright": np.radians(3), "floor": np.radians(1.5)}
HEADING = np.radians(20)

MAX_SIZE_ERROR = {"measured": 0.025, "sketched": 0.2}
MIN_SPACING_M = {"measured": 0.8, "sketched": 2.0}
MAX_POSITION_ERROR_M = 0.03
MAX_LEAN_DEGREES = 25
UP_WEIGHT_M = 3
"""In the first alignment, a tag's vertical counts as much as a baseline of this length."""
DEFAULT_HEIGHT_M = 1.0
MIN_RISE = 0.5
"""A direction points up or down if its vertical part is at least this."""

UPSIDE_DOWN = (
    "Every tag is upside down, as OpenCV 4 draws them. Turn each half round, or print them with "
    "'xgait calibrate tags'."
)

_UP = np.array([0.0, 0, 1])
_RISING_AXIS = {"upright": 1, "floor": 2}
"""Which of a tag's own axes points up, by its mount."""
_FACING_AXIS = {"upright": 2, "floor": 1}
"""Which of them points at its `facing`."""


class RoomFrame:
    """What a rig says about the tags that were seen."""

    def __init__(self, rig: Rig, setup: TagSetup, seen: set[int]) -> None:
        self.setup = setup
        self.tags: dict[int, Tag] = {n: tag for n, tag in setup.placed.items() if n in seen}
        self.spots = {n: np.array(spot) for n, spot in tag_spots(rig).items() if n in seen}
        self.measured: dict[int, np.ndarray] = {}
        self.headings: dict[int, np.ndarray] = {}
        for n, tag in self.tags.items():
            if tag.position:
                position = np.array(tag.position)
                self.measured[n] = position if len(position) == 3 else at_height(position)
            if tag.facing and tag.mount != "any" and n in self.spots:
                towards = at_height(tag.facing - self.spots[n][:2])
                if towards.any():
                    self.headings[n] = towards / np.linalg.norm(towards)

    @property
    def anchored(self) -> bool:
        """Whether measured tags alone fix the floor plan's origin and direction."""
        return bool(_pairs(self.measured, MIN_SPACING_M["measured"]))

    def check_size(self, found: PoseGraph) -> None:
        """Refuse a tag size that gives distances at odds with the rig's, in the median pair."""
        kind = "measured" if self.anchored else "sketched"
        places = self.measured if self.anchored else self.spots
        if not (pairs := _pairs(places, MIN_SPACING_M[kind])):
            return
        spans = {}
        for a, b in pairs:
            given = places[a] - places[b] if self.anchored else places[a][:2] - places[b][:2]
            apart = found.tags[a].position - found.tags[b].position
            spans[a, b] = np.linalg.norm(given), np.linalg.norm(apart[: len(given)])
        ordered = sorted(spans, key=lambda pair: np.divide(*spans[pair]))
        a, b = ordered[len(ordered) // 2]
        given_m, found_m = spans[a, b]
        if abs(given_m / found_m - 1) > MAX_SIZE_ERROR[kind]:
            raise XgaitError(
                f"tags.size: {self.setup.size:g} m is at odds with the tags' spacing. At that size "
                f"tags {a} and {b} are {found_m:.2f} m apart, but the rig puts them {given_m:.2f} "
                f"m apart, which suits a size of {self.setup.size * given_m / found_m:.3f} m. "
                "Measure the printed square, check the positions, and check that the zoom is as "
                "it was for the intrinsics."
            )

    def check_way_up(self, found: PoseGraph, fixed_view: int) -> None:
        """Refuse, in one line, upright tags that are all upside down or all on their side.

        This comes before the alignment, which would otherwise turn the room over to suit them.
        """
        axes = {n: found.tags[n].rotation.T for n in self.tags}
        tops = [axes[n][1] for n, tag in self.tags.items() if tag.mount == "upright"]
        floors = [axes[n][2] for n, tag in self.tags.items() if tag.mount == "floor"]
        if len(tops) < 2:
            return
        up = np.mean(floors, axis=0) if floors else -found.views[fixed_view].rotation[:, 1]
        rises = np.array(tops) @ up / np.linalg.norm(up)
        if (rises < -MIN_RISE).all():
            doubt = "" if floors else " Or is the camera upside down?"
            raise XgaitError(UPSIDE_DOWN + doubt)
        if floors and (np.abs(rises) < MIN_RISE).all():
            raise XgaitError(
                "Every upright tag is on its side. Hang each with its TOP mark up, or write "
                "'mount: any'."
            )

    def align(self, found: PoseGraph) -> PoseGraph:
        """Turn and shift the arrangement to about where the rig has it."""
        if not self.measured and all(tag.mount != "floor" for tag in self.tags.values()):
            raise XgaitError(
                f"None of the tags seen ({_listed(self.tags)}) says where the floor is. Lay three "
                "on the floor with 'mount: floor', or measure some and give their 'position'."
            )
        if len(self.spots) < 2 and not self.headings:
            raise XgaitError(
                f"The tags seen ({_listed(self.tags)}) do not say which way the room's axes run. "
                "Give two of them a 'position' or 'near', or one a 'position' and 'facing'."
            )
        given = np.array([self._guess(n) for n in self.spots])
        solved = np.array([found.tags[n].position for n in self.spots])
        pairs = list(zip(given - given.mean(0), solved - solved.mean(0), strict=True))
        for n, tag in self.tags.items():
            axes = found.tags[n].rotation.T
            if tag.mount != "any":
                pairs.append((UP_WEIGHT_M * _UP, UP_WEIGHT_M * axes[_RISING_AXIS[tag.mount]]))
            if n in self.headings:
                pairs.append((self.headings[n], axes[_FACING_AXIS[tag.mount]]))
        wanted, have = np.swapaxes(pairs, 0, 1)
        if min(np.linalg.matrix_rank(each, 0.05) for each in (wanted, have)) < 2:
            raise XgaitError(
                f"The tags seen ({_listed(self.tags)}) lie on one line, which leaves the room free "
                "to turn about it. Add a tag off that line."
            )
        rotation = Rotation.align_vectors(wanted, have)[0].as_matrix()
        shifts = dict(zip(self.spots, given - solved @ rotation.T, strict=True))
        anchors = self.measured if self.measured else self.spots
        shift = np.median([shifts[n] for n in anchors], axis=0)
        return found.moved(Pose(rotation, shift))

    def priors(self) -> list[Prior]:
        """Return what the rig says about each tag, as priors for the bundle adjustment."""
        priors = []
        for n, tag in self.tags.items():
            if n in self.measured:
                priors += [
                    Prior(n, POSITION, i, v, MEASURED_M) for i, v in enumerate(self.measured[n])
                ]
            elif n in self.spots and not self.anchored:
                priors += [Prior(n, POSITION, i, self.spots[n][i], SKETCHED_M) for i in (0, 1)]
            if tag.mount == "floor":
                priors.append(Prior(n, POSITION, 2, self._guess_height(n), FLOOR_M))
            if tag.mount != "any":
                priors += [Prior(n, _RISING_AXIS[tag.mount], i, 0, LEAN[tag.mount]) for i in (0, 1)]
            if n in self.headings and not self.anchored:
                axis = _FACING_AXIS[tag.mount]
                priors += [Prior(n, axis, i, self.headings[n][i], HEADING) for i in (0, 1)]
        return priors

    def check_placement(self, found: PoseGraph) -> None:
        """Refuse tags that were found far from their mount or their measured position."""
        self._check_floor_headings(found)
        problems = []
        leaning = {}
        for n, tag in self.tags.items():
            rotation, position = found.tags[n]
            key = f"tags.placed.{n}"
            at = position.round(2).tolist()
            lean = np.degrees(np.arccos(rotation[2, _RISING_AXIS.get(tag.mount, 0)].clip(-1, 1)))
            if tag.mount != "any" and lean > MAX_LEAN_DEGREES:
                leaning[n] = lean
            elif np.linalg.norm(position - self.measured.get(n, position)) > MAX_POSITION_ERROR_M:
                problems.append(
                    f"{key}.position: the pictures put this tag at {at}, not "
                    f"{self.measured[n].tolist()}. Measure it again, or write 'near' instead."
                )
            elif tag.mount == "floor" and (
                abs(position[2] - self._guess_height(n)) > MAX_POSITION_ERROR_M
            ):
                problems.append(
                    f"{key}.mount: the tag is {position[2]:.2f} m above the other tags' floor. "
                    "Lay it on the floor, or write 'mount: any'."
                )
        if leaning:
            problems.insert(0, self._leaning_problem(leaning))
        if problems:
            raise XgaitError("\n".join(problems))

    def _leaning_problem(self, degrees: dict[int, float]) -> str:
        (n, lean), *others = degrees.items()
        if not others:
            return (
                f"tags.placed.{n}.mount: the tag is {lean:.0f} degrees from "
                f"'{self.tags[n].mount}'. Turn it, or write 'mount: any'."
            )
        if min(degrees.values()) > 180 - MAX_LEAN_DEGREES:
            fault = "are upside down, as OpenCV 4 draws them"
        else:
            fault = f"are at least {min(degrees.values()):.0f} degrees from their 'mount'"
        return f"tags.placed: tags {_listed(degrees)} {fault}. Turn them, or write 'mount: any'."

    def _check_floor_headings(self, found: PoseGraph) -> None:
        """Refuse floor tags whose tops all point away from their `facing`, which sets offsets."""
        along = [
            found.tags[n].rotation[:, _FACING_AXIS["floor"]] @ heading
            for n, heading in self.headings.items()
            if self.tags[n].mount == "floor"
        ]
        has_upright = any(tag.mount == "upright" for tag in self.tags.values())
        if len(along) >= 2 and not has_upright and max(along) < -MIN_RISE:
            raise XgaitError(UPSIDE_DOWN)

    def _guess(self, n: int) -> np.ndarray:
        return np.r_[self.spots[n][:2], self._guess_height(n)]

    def _guess_height(self, n: int) -> float:
        if n in self.measured:
            return self.measured[n][2]
        if self.tags[n].mount == "floor":
            return 0.0
        spot = self.spots[n]
        return spot[2] if len(spot) == 3 else DEFAULT_HEIGHT_M


def _pairs(places: dict[int, np.ndarray], least: float) -> list[tuple[int, int]]:
    """Return the pairs that are at least `least` metres apart on the floor plan."""
    return [
        (a, b)
        for a, b in combinations(places, 2)
        if np.linalg.norm(places[a][:2] - places[b][:2]) >= least
    ]


def _listed(tags: Iterable[int]) -> str:
    return ", ".join(map(str, tags))
