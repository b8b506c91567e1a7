"""All the checks of a walk together: of its motion, of its track and against its route."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rigs import Rig
from sessions.names import TrialId
from sessions.records import Finding
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.dsp.presence import Span
from xgait_proc.features.gait import Gait
from xgait_proc.quality import plausibility, routes
from xgait_proc.quality.findings import as_warnings
from xgait_proc.quality.motion import Motion, check_activity, check_coverage, check_edges
from xgait_proc.quality.ridges import contradicted_shares
from xgait_proc.tracking.track import Track

CIRCUMSTANTIAL = (
    *("ambiguous", "drift", "gait", "interrupted", "links_disagree", "outside_room", "uncertain"),
)
"""These only make an error likely, so they merely warn of a track that keeps to its route."""
INCOMPLETE = ("cut_off", "stopped_short")
SPARE_LINKS = 3
"""From this many on, the links check each other."""
WRONG_SCALE_MISFIT = 3.0
WRONG_UNITS_MISFIT = 100.0


@dataclass
class WalkAssessment:
    findings: list[Finding] = field(default_factory=list)
    misfit: float = 0.0
    """How badly the rig explains the walk. Over 1, a check of the track fails."""
    harmless: tuple[str, ...] = ()
    """Checks that are worth a retake but leave this track trusted, since it reaches its marker."""
    walked_from: tuple[float, float] | None = None
    """The start of another route, if the walk surely followed that one."""


@dataclass(frozen=True)
class ObservedWalk:
    """What the links saw, all on one timeline. One link alone gives no track and no gait."""

    spectra: Sequence[LinkSpectrum]
    motion: Motion
    track: Track | None = None
    gait: Gait = field(default_factory=Gait)


def assess_walk(
    seen: ObservedWalk, rig: Rig, trial: TrialId, *, use_route: bool = True
) -> WalkAssessment:
    """Return whatever is wrong with a walk or its track.

    :param use_route: False leaves out every check that knows more of the path than its start.
    """
    track = seen.track
    links = [spectrum.link for spectrum in seen.spectra]
    if track and (wrong := list(plausibility.check_units(links, track.positions[0]))):
        return WalkAssessment(wrong, WRONG_UNITS_MISFIT)
    if not (walk := seen.motion.walk):
        return WalkAssessment(list(check_activity(seen.motion, "walk")))
    path = rig.paths.get(trial.path or 0)
    # A free walk may begin, pause and end at any moment.
    cuts = list(check_edges(seen.spectra, seen.motion, walk)) if path else []
    pauses = list(plausibility.check_pauses(seen.motion)) if path else []
    if track and not cuts and (too_short := list(plausibility.check_length(track, path))):
        return WalkAssessment(too_short)
    found = _assess_track(seen, track, rig) if track else WalkAssessment()
    found.findings = [*cuts, *check_coverage(seen.motion, walk), *pauses, *found.findings]
    if path and use_route:
        _add_route(found, seen, walk, rig, routes.asked_way(rig, trial))
    return found


def _assess_track(seen: ObservedWalk, track: Track, rig: Rig) -> WalkAssessment:
    links = [spectrum.link for spectrum in seen.spectra]
    contradicted = contradicted_shares(seen.spectra, track)
    odd_gait = list(plausibility.check_gait(seen.gait))
    findings = [
        *plausibility.check_ridges(links, contradicted, rig.quality),
        *odd_gait,
        *plausibility.check_drift(track, seen.motion),
        *plausibility.check_certainty(track, rig.quality),
        *(plausibility.check_room(track, rig.room) if rig.room else ()),
    ]
    misfit = float(contradicted.mean()) / rig.quality.links_disagree_share
    return WalkAssessment(findings, max(misfit, WRONG_SCALE_MISFIT) if odd_gait else misfit)


def _add_route(
    found: WalkAssessment, seen: ObservedWalk, walk: Span, rig: Rig, asked: routes.Way
) -> None:
    if not (track := seen.track):
        compared = routes.compare_routes(seen.spectra, seen.motion, walk, rig, asked)
        found.findings = list(dict.fromkeys([*compared.findings, *found.findings]))
        return
    departure = routes.departure(track, rig, asked)
    off_route = list(routes.check_departure(track, departure, rig.quality))
    found.misfit = max(found.misfit, departure.mean / rig.quality.off_route_m)
    is_sound = len(seen.spectra) >= SPARE_LINKS and not any(f.fatal for f in found.findings)
    if is_sound and departure.is_detour:
        off_route = as_warnings(off_route, ["off_route"])
    if departure.is_small:
        found.findings = as_warnings(found.findings, CIRCUMSTANTIAL)
    is_seen_cut = any(finding.check == "cut_off" for finding in found.findings)
    if not off_route and (departure.is_whole or not is_seen_cut):
        found.harmless = INCOMPLETE
    if routes.may_be_another_way(track, rig, asked, departure):
        compared = routes.compare_routes(seen.spectra, seen.motion, walk, rig, asked)
        found.walked_from = compared.walked_from
        found.findings = list(dict.fromkeys([*compared.findings, *found.findings]))
    explanations = {*INCOMPLETE, "wrong_direction", "wrong_path"} - set(rig.quality.warn_only)
    if not any(finding.fatal and finding.check in explanations for finding in found.findings):
        found.findings += off_route
