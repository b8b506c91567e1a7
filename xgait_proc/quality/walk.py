"""Whether the participant did what the trial asks for."""

from collections.abc import Iterator, Sequence

import numpy as np

from rigs import Rig
from sessions.names import TrialId
from sessions.records import Finding, Verdict
from xgait_proc.analysis import track_spectra
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.dsp.presence import MOVING_DB, Span, dominant_rate, movements
from xgait_proc.quality.routes import MAX_WALK_S, RouteFit, RouteFitter

MIN_WALK_S = 0.8
INTRUDER_S, INTRUDER_DB = 0.4, MOVING_DB + 3
EDGE_S = 0.25
"""Spectra are smeared this near to the ends of a recording."""
WALKING_RATE = 0.7
"""Metres per second of PLCR; a torso that turns on the spot is slower."""
DOUBT, PROOF = 0.02, 0.06
"""By how much another explanation must fit better, to warn and to fail."""
CUT_SHORT_OF, STOPPED_SHORT_OF = 0.85, 0.75
"""Shares of the path."""
TRACK_POINTS = 60


def check_activity(spectra: Sequence[LinkSpectrum], kind: str, recorded: Span) -> Iterator[Finding]:
    """Walking must show, and the empty room must show nothing. Sitting still cannot be told."""
    if kind == "walk" and not _walk(spectra, recorded):
        yield _no_walk()
    if kind == "empty":
        after_cue = Span(max(recorded.start, 0) + EDGE_S, recorded.end)
        moves = movements(spectra, after_cue, above_db=INTRUDER_DB)
        if move := next((move for move in moves if move.duration >= INTRUDER_S), None):
            yield Finding(
                check="not_empty",
                message=f"Something moves from {move.start:.1f} s to {move.end:.1f} s.",
                remedy="Clear the room, shut the door and switch off fans.",
            )


def judge_walk(
    spectra: Sequence[LinkSpectrum], rig: Rig, trial: TrialId, recorded: Span
) -> Verdict:
    """The track of a walk along a path, and whatever is wrong with the walk."""
    path = rig.path(int(trial.task))
    if not (walk := _walk(spectra, recorded)):
        return Verdict(findings=[_no_walk()])
    start, findings = path.start(trial.repetition), []
    still_going = walk.end > recorded.end - EDGE_S
    if walk.duration <= MAX_WALK_S:
        fitter = RouteFitter(spectra, walk)
        asked = fitter.fit(path.route(trial.repetition))
        # Nothing can fit much better than a route that fits this well.
        rivals = _rivals(rig, trial, fitter) if asked.whole > DOUBT else {}
        rival = min(rivals, key=rivals.__getitem__, default=None)
        is_part = asked.best < min(rivals.values(), default=1.0) + DOUBT
        if is_part and still_going and asked.reached < CUT_SHORT_OF:
            findings.append(_cut_off("end"))
        elif is_part and asked.reached < STOPPED_SHORT_OF and asked.whole - asked.best >= PROOF:
            findings.append(_stopped_short(asked))
        elif rival and (lead := asked.whole - rivals[rival]) >= DOUBT:
            findings.append(_wrong_route(trial, *rival, sure=lead >= PROOF))
            start = rig.path(rival[0]).start(rival[1]) if lead >= PROOF else start

    if not any(finding.fatal for finding in findings):
        # People shuffle onto the marker, so only sustained walking counts at the start.
        opening = recorded.start + EDGE_S * np.arange(1, 4)
        if walk.start < recorded.start + EDGE_S and _walks_at(spectra, *opening):
            findings.append(_cut_off("start"))
        if still_going and _walks_at(spectra, recorded.end - EDGE_S):
            findings.append(_cut_off("end"))

    track = track_spectra(spectra, start)
    times = np.linspace(walk.start - EDGE_S, walk.end + EDGE_S, TRACK_POINTS)
    points = track.at(times)
    return Verdict(findings=findings, track=points.round(2).tolist())


def _walk(spectra: Sequence[LinkSpectrum], recorded: Span) -> Span | None:
    """From the first long movement to the last, so that a pause on the way is part of it."""
    moves = [move for move in movements(spectra, recorded) if move.duration >= MIN_WALK_S]
    return Span(moves[0].start, moves[-1].end) if moves else None


def _walks_at(spectra: Sequence[LinkSpectrum], *moments: float) -> bool:
    spans = (Span(at - EDGE_S / 2, at + EDGE_S / 2) for at in moments)
    return all(dominant_rate(spectra, span) > WALKING_RATE for span in spans)


def _rivals(rig: Rig, trial: TrialId, fitter: RouteFitter) -> dict[tuple[int, int], float]:
    """The misfit of every other path and direction, by path and a repetition that walks it so."""
    return {
        (number, repetition): fitter.fit(path.route(repetition)).whole
        for number, path in rig.paths.items()
        for repetition in (trial.repetition, trial.repetition + 1)
        if (number, repetition) != (trial.task, trial.repetition)
    }


def _no_walk() -> Finding:
    return Finding(
        check="no_walk",
        message="No walk is seen.",
        remedy="Walk after the start cue. If someone did, check the nodes' positions and aim.",
    )


def _cut_off(edge: str) -> Finding:
    remedies = {"start": "Stand still until the start cue.", "end": "Stop once the walker stands."}
    message = f"The walk is cut off at its {edge}."
    return Finding(check="cut_off", message=message, remedy=remedies[edge])


def _stopped_short(fit: RouteFit) -> Finding:
    return Finding(
        check="stopped_short",
        message=f"The walk covers only about {round(fit.reached, 1):.0%} of the path.",
        remedy="Walk from marker to marker.",
    )


def _wrong_route(trial: TrialId, number: int, repetition: int, *, sure: bool) -> Finding:
    asked, seen = ("forwards" if r % 2 else "backwards" for r in (trial.repetition, repetition))
    return Finding(
        check="wrong_direction" if number == trial.task else "wrong_path",
        message=f"The walk {'fits' if sure else 'may be'} path {number} {seen}, "
        f"not path {trial.task} {asked}.",
        remedy="Check the start marker and the path. If they were right, check that each "
        "receiver stands where the rig file says.",
        fatal=sure,
    )
