"""The checks that use the rig's routes. The tracker never sees them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rigs import Rig
from rigs.sections.quality import QualitySetup
from rigs.sections.room import WalkPath
from sessions.names import TrialId
from sessions.records import Finding
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.dsp.presence import Span
from xgait_proc.quality.motion import EDGE_S, Motion, cut_off
from xgait_proc.quality.route_fit import MAX_WALK_S, RouteFitter
from xgait_proc.tracking.scoring import path_error
from xgait_proc.tracking.track import Track

ON_ROUTE_M = 0.25
ON_MARKER_M = 0.5
"""A track that keeps this near to the route and ends this near to its marker bears itself out."""
ARRIVED_M = 0.3
MIN_MARKER_GAP_M = 1.5
MAX_DETOUR_M = 1.0
"""Errors add up along a track, so one that arrives at a distant marker was right on the way too,
and it is the walker who left the route. A loop proves less, since wrong geometry closes it too."""
NEARER_SHARE = 0.9
"""Another route is a rival if the track's distance from it is under this share."""
END_UNCERTAINTIES = 2.5
MAX_END_ALLOWANCE = 2.2
"""A track may miss the end marker by so many times its own uncertainty, but by no more than this
multiple of the rig's `off_marker_m`."""
WARNING_LEAD = 0.02
FAILURE_LEAD = 0.06
"""By how much another explanation must fit the spectra better than the route that was asked for."""
CUT_OFF_SHARE = 0.85
"""A walker who still moves when the recording ends has arrived, if past this share of the path."""

Way = tuple[int, bool]
"""A path's number, and whether it is walked forwards."""


@dataclass(frozen=True)
class Departure:
    """How far a track is from a route, in metres."""

    mean: float
    end: float
    marker_gap: float
    """The distance between the route's two markers."""

    @property
    def is_small(self) -> bool:
        return self.mean <= ON_ROUTE_M and self.end <= ON_MARKER_M

    @property
    def is_whole(self) -> bool:
        """Whether less than a step can be missing from the track."""
        return self.is_small and self.end <= ARRIVED_M

    @property
    def is_detour(self) -> bool:
        arrives = self.end <= ARRIVED_M and self.marker_gap >= MIN_MARKER_GAP_M
        return arrives and self.mean <= MAX_DETOUR_M


@dataclass(frozen=True)
class RouteVerdict:
    findings: tuple[Finding, ...] = ()
    walked_from: tuple[float, float] | None = None
    """The start of the other route that the walk surely followed, if there is one."""


def asked_way(rig: Rig, trial: TrialId) -> Way:
    number = int(trial.task)
    return number, rig.path(number).is_forwards(trial.repetition)


def departure(track: Track, rig: Rig, way: Way) -> Departure:
    route = _route(rig, way)
    end = float(np.hypot(*(track.positions[-1] - route[-1])))
    return Departure(
        path_error(track.positions, route), end, float(np.hypot(*(route[-1] - route[0])))
    )


def check_departure(track: Track, found: Departure, limits: QualitySetup) -> Iterator[Finding]:
    stated = END_UNCERTAINTIES * (track.end_uncertainty or np.inf)
    allowed = np.clip(stated, limits.off_marker_m, MAX_END_ALLOWANCE * limits.off_marker_m)
    if found.mean > limits.off_route_m:
        message = f"The track is {found.mean:.1f} m from the route on average."
    elif found.end > allowed:
        message = f"The track ends {found.end:.1f} m from the end marker."
    else:
        return
    yield Finding(
        check="off_route",
        message=message,
        remedy="Check that the walker kept to the route, that nobody else moved, and that the "
        "rig's positions and channel are right.",
    )


def may_be_another_way(track: Track, rig: Rig, asked: Way, found: Departure) -> bool:
    """Return whether the slower fit of every route to the spectra could find anything."""
    if not (found.is_small or found.is_detour):
        return True
    start = _route(rig, asked)[0]
    return any(
        departure(track, rig, way).mean < NEARER_SHARE * found.mean
        for way in _other_ways(rig, asked)
        if np.hypot(*(_route(rig, way)[0] - start)) < ON_MARKER_M
        and np.hypot(*(_route(rig, way)[-1] - track.positions[-1])) < 2 * ON_MARKER_M
    )


def compare_routes(
    spectra: Sequence[LinkSpectrum], motion: Motion, walk: Span, rig: Rig, asked: Way
) -> RouteVerdict:
    """Find whether part of the route, or another route, explains the spectra better."""
    if walk.duration > MAX_WALK_S:
        return RouteVerdict()
    loudest = sorted(spectra, key=lambda spectrum: -motion.levels[spectrum.link.name][1].mean())
    fitter = RouteFitter(loudest, walk)
    fit = fitter.fit(_route(rig, asked))
    rivals = {}
    if fit.whole > WARNING_LEAD:  # Nothing can fit much better than a route that fits this well.
        rivals = {way: fitter.fit(_route(rig, way)).whole for way in _other_ways(rig, asked)}
    if fit.best < min(rivals.values(), default=1.0) + WARNING_LEAD:
        if walk.end > motion.recorded.end - EDGE_S and fit.reached < CUT_OFF_SHARE:
            return RouteVerdict((cut_off("end"),))
        if fit.reached < rig.quality.stopped_short_share and fit.whole - fit.best >= FAILURE_LEAD:
            return RouteVerdict((_stopped_short(fit.reached),))
    rival = min(rivals, key=rivals.__getitem__, default=None)
    if rival is None or (lead := fit.whole - rivals[rival]) < WARNING_LEAD:
        return RouteVerdict()
    if lead < FAILURE_LEAD:
        return RouteVerdict((_wrong_way(asked, rival, sure=False),))
    x, y = _route(rig, rival)[0]
    return RouteVerdict((_wrong_way(asked, rival, sure=True),), (x, y))


def _other_ways(rig: Rig, asked: Way) -> list[Way]:
    ways = ((number, forwards) for number in rig.paths for forwards in (True, False))
    return [way for way in ways if way != asked]


def _route(rig: Rig, way: Way) -> np.ndarray:
    number, forwards = way
    points = _forward_route(rig.paths[number])
    return points if forwards else points[::-1]


@lru_cache(maxsize=256)
def _forward_route(path: WalkPath) -> np.ndarray:
    return path.route()


def _stopped_short(reached: float) -> Finding:
    return Finding(
        check="stopped_short",
        message=f"The walk covers only about {round(reached, 1):.0%} of the path.",
        remedy="Walk from marker to marker.",
    )


def _wrong_way(asked: Way, seen: Way, *, sure: bool) -> Finding:
    is_same_path = asked[0] == seen[0]
    if is_same_path and seen[1]:
        remedy = (
            "Even repetitions go backwards. If every walk went forwards, give the path "
            "'one_way: true' in the rig."
        )
    else:
        remedy = (
            "Check the start marker and the path. If they were right, check that each receiver "
            "stands where the rig file says."
        )
    return Finding(
        check="wrong_direction" if is_same_path else "wrong_path",
        message=f"The walk {'fits' if sure else 'may be'} {_name(seen)}, not {_name(asked)}.",
        remedy=remedy,
        fatal=sure,
    )


def _name(way: Way) -> str:
    number, forwards = way
    return f"path {number} {'forwards' if forwards else 'backwards'}"
