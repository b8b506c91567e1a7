"""The checks of a track that need no route: could a person have walked it, as the links saw?"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from rigs import Link
from rigs.geometry.polyline import distances_outside, thinned
from rigs.sections.quality import QualitySetup
from rigs.sections.room import Room, WalkPath
from sessions.records import Finding
from xgait_proc.features.gait import Gait
from xgait_proc.quality.motion import Motion, no_walk
from xgait_proc.tracking.track import Track

MAX_RANGE_M = 50.0
"""No link hears a body's echo from this far, and half a metre in centimetres is as much."""
MIN_LENGTH_M = 0.8
"""An arm's reach. A hand can draw a track this long without a step."""
MAX_WALKING_SPEED = 2.0
"""Metres per second. People break into a run at about this speed."""
STEP_LENGTHS_M = (0.27, 0.92)
"""Adults' steps are 0.4 to 0.85 m long. The wrong Wi-Fi band halves or doubles them."""
BOUT_MARGIN_S = 0.5
"""A walk's first and last steps are too slow to count as motion."""
MAX_DRIFT_M = 0.4
MAX_PAUSE_S = 1.0
MAX_RIVAL_M = 0.5
WALL_MARGIN_M = 0.5


def check_units(links: Sequence[Link], start: np.ndarray) -> Iterator[Finding]:
    nodes = np.concatenate([link.ends[:, :2] for link in links])
    if (farthest := np.hypot(*(nodes - start).T).max()) > MAX_RANGE_M:
        yield Finding(
            check="units",
            message=f"The walk starts {farthest:.0f} m from a node, too far for any echo.",
            remedy="Write every position in the rig in metres.",
        )


def check_length(track: Track, path: WalkPath | None) -> Iterator[Finding]:
    if track.length < (min(MIN_LENGTH_M, path.length / 2) if path else MIN_LENGTH_M):
        yield no_walk(f"The motion covers only {track.length:.1f} m, as a gesture would.")


def check_gait(gait: Gait) -> Iterator[Finding]:
    shortest, longest = STEP_LENGTHS_M
    if gait.speed and gait.speed > MAX_WALKING_SPEED:
        message = f"Nobody walks at {gait.speed:.1f} m/s."
    elif gait.step_length and not shortest < gait.step_length < longest:
        message = f"Steps of {gait.step_length:.2f} m are not those of a walking adult."
    else:
        return
    remedy = "Check the rig's channel or tone, which scales every speed, and its positions."
    yield Finding(check="gait", message=message, remedy=remedy)


def check_drift(track: Track, motion: Motion) -> Iterator[Finding]:
    """A track must rest while nothing moves. Noise has carried it off if it does not."""
    resting = np.ones(len(track.times), bool)
    for bout in motion.bouts:
        resting &= (track.times < bout.start - BOUT_MARGIN_S) | (
            track.times > bout.end + BOUT_MARGIN_S
        )
    # Sway goes nowhere, so each rest counts by how far it carries the track.
    rests = np.split(track.positions, np.flatnonzero(np.diff(resting)) + 1)[
        int(not resting[0]) :: 2
    ]
    drift = max((np.hypot(*(rest - rest[0]).T).max() for rest in rests), default=0.0)
    if drift > MAX_DRIFT_M:
        yield Finding(
            check="drift",
            message=f"The track moves {drift:.1f} m while the links show no walking.",
            remedy="Cut the recording down to the walk, or move the nodes nearer to it.",
        )


def check_pauses(motion: Motion) -> Iterator[Finding]:
    """A track from a marker takes all motion for the walker's, whoever made it."""
    for earlier, later in pairwise(motion.bouts):
        if later.start - earlier.end > MAX_PAUSE_S:
            yield Finding(
                check="interrupted",
                message=f"Motion stops from {earlier.end:.1f} s to {later.start:.1f} s, so part "
                "of it may be someone else's.",
                remedy="Keep others away while recording, and cut the recording down to the walk.",
            )
            return


def check_ridges(
    links: Sequence[Link], contradicted: np.ndarray, limits: QualitySetup
) -> Iterator[Finding]:
    """:param contradicted: each link's `contradicted_shares`."""
    if contradicted.mean() > limits.links_disagree_share:
        yield Finding(
            check="links_disagree",
            message=f"No single walk explains every link: {links[int(contradicted.argmax())].name} "
            f"clearly shows another motion for {contradicted.max():.0%} of the time.",
            remedy="Check that each receiver stands where the rig says, that the walk began on "
            "its marker, and that nobody else moved.",
        )


def check_certainty(track: Track, limits: QualitySetup) -> Iterator[Finding]:
    """Pass on the tracker's own doubts."""
    remedy = "Add a link that sees the walk from another side; `xgait rig check` shows where."
    if not track.position_fixed:
        message = "The links cannot fix where the walk began. Its speed and cadence still hold."
        yield Finding(check="ambiguous", message=message, remedy=remedy)
    elif track.rival_distance > MAX_RIVAL_M:
        message = f"A walk {track.rival_distance:.1f} m from this one fits the links as well."
        yield Finding(check="ambiguous", message=message, remedy=remedy)
    elif (track.end_uncertainty or 0) > limits.uncertain_m:
        message = f"The track's end is uncertain by {track.end_uncertainty:.1f} m."
        yield Finding(check="uncertain", message=message, remedy=remedy)


def check_room(track: Track, room: Room) -> Iterator[Finding]:
    if (
        beyond := distances_outside(thinned(track.positions, 40), room.outline).max()
    ) > WALL_MARGIN_M:
        yield Finding(
            check="outside_room",
            message=f"The track goes {beyond:.1f} m beyond the room's walls.",
            remedy="Check the start marker, the nodes' positions and the room's outline.",
        )
