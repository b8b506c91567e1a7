"""A take's verdict in the console, from the same checks that processing runs."""

import numpy as np

from rigs import XgaitError
from rigs.sections.quality import TRACK_CHECKS
from sessions.records import Finding, Verdict
from sessions.session import Trial
from xgait_proc.analysis import Analysis, UntrackableError
from xgait_proc.modalities.registry import find_modality
from xgait_proc.quality.devices import check_signal, damage, link_findings
from xgait_proc.quality.findings import as_warnings, crashed
from xgait_proc.quality.motion import CHECKED_KINDS, EDGE_S, task_kind
from xgait_proc.trackers import track_spectra

TRACK_POINTS = 60


def judge(trial: Trial) -> Verdict:
    """Return everything that is wrong with a take, and its track if it is a walk.

    A doubt about the track alone only warns, since the recording may be sound.
    """
    if task_kind(trial) not in CHECKED_KINDS or not trial.rig.links():
        return judge_devices(trial)
    analysis = Analysis(trial)
    try:
        findings = [*analysis.recording_findings, *analysis.assessment.findings]
        track = _coarse_track(analysis)
    except Exception as error:
        return Verdict(findings=[*judge_devices(trial).findings, crashed("the walk", error)])
    if not analysis.usable_links and Verdict(findings=findings).passed and trial.files:
        reasons = [f"{name}: {problem}" for name, problem in analysis.problems.items()]
        message = f"No link can show motion, so it is not checked ({'; '.join(reasons[:3])})."
        findings.append(Finding(check="walk_unchecked", message=message, fatal=False))
    warn_only = (*trial.rig.quality.warn_only, *TRACK_CHECKS)
    return Verdict(findings=as_warnings([*_damaged(trial), *findings], warn_only), track=track)


def judge_devices(trial: Trial) -> Verdict:
    """Return the part of the verdict that holds whatever anyone does in the room."""
    findings = _damaged(trial)
    files = trial.files
    for link in trial.rig.links():
        if not (file := files.get(link.name)):
            continue
        try:
            recording = find_modality(link.name).read(file, link, trial.rig)
        except XgaitError as error:
            findings.append(damage(error, link.name))
            continue
        of_signal = check_signal(recording, trial.rig.quality)
        findings += link_findings(trial, link.name, of_signal, recording.duration_s)
    return Verdict(findings=as_warnings(findings, trial.rig.quality.warn_only))


def _damaged(trial: Trial) -> list[Finding]:
    return [damage(problem, name) for name, problem in trial.damaged.items()]


def _coarse_track(analysis: Analysis) -> list[list[float]]:
    """Return the walk as a few points, from the marker at which it really began."""
    try:
        track = analysis.track()
    except UntrackableError:
        return []
    if not (walk := analysis.motion.walk):
        return []
    if start := analysis.assessment.walked_from:
        track = track_spectra(list(analysis.spectra.values()), start)
    times = np.linspace(walk.start - EDGE_S, walk.end + EDGE_S, TRACK_POINTS)
    return track.at(times).round(2).tolist()
