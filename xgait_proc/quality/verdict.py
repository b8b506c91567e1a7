"""A trial's verdict: each device's recording first, then what the links saw together."""

from collections.abc import Iterator

import numpy as np

from rigs import XgaitError
from sessions.records import Finding, StreamRecord, Timing, Verdict
from sessions.session import Trial
from xgait_proc.dsp.link_spectrum import UnusableLinkError
from xgait_proc.dsp.presence import Span
from xgait_proc.modalities.base import Recording
from xgait_proc.modalities.registry import find_modality
from xgait_proc.quality.walk import check_activity, judge_walk
from xgait_proc.same_signal import fingerprint, same_signals

CLOCK_WARNING_S, CLOCK_FAILURE_S = 0.005, 0.1
"""Uncertainties are worst cases; the error is usually a small part of them."""
UNCOVERED_S = 0.3
"""How much of either end of a trial a recording may miss: nobody moves then."""


def judge(trial: Trial) -> Verdict:
    """Return everything that is wrong with a trial, and the track if it is a walk along a path."""
    findings, recordings = _judge_recordings(trial)
    rig = trial.rig
    activity = trial.id.activity
    kind = rig.activity(activity).kind if activity else "walk"
    if kind not in ("walk", "empty") or not recordings:
        return Verdict(findings=findings)

    spectra, reasons = [], []
    for name, recording in recordings.items():
        timing = _stream(trial, name).timing or Timing(start_s=0, uncertainty_s=0)
        try:
            spectra.append(recording.spectrum().shifted(timing.start_s, timing.scale))
        except UnusableLinkError as reason:
            reasons.append(f"{name}: {reason}")
    shared = same_signals({spectrum.link.name: fingerprint(spectrum) for spectrum in spectra})
    for name, problem in shared.items():
        findings.append(Finding(check="same_signal", device=name, message=f"Unusable: {problem}."))
        reasons.append(f"{name}: {problem}")
    spectra = [spectrum for spectrum in spectra if spectrum.link.name not in shared]
    if not spectra:
        message = f"No link can show motion, so it is not checked ({'; '.join(reasons[:3])})."
        unchecked = Finding(check="walk_unchecked", message=message, fatal=False)
        return Verdict(findings=[*findings, unchecked])

    starts, ends = np.array([spectrum.times[[0, -1]] for spectrum in spectra]).T
    recorded = Span(float(np.median(starts)), float(np.median(ends)))
    if activity:
        return Verdict(findings=[*findings, *check_activity(spectra, kind, recorded)])
    walk = judge_walk(spectra, rig, trial.id, recorded)
    return Verdict(findings=[*findings, *walk.findings], track=walk.track)


def judge_devices(trial: Trial) -> Verdict:
    """Return the part of the verdict that holds whatever anyone does in the room."""
    return Verdict(findings=_judge_recordings(trial)[0])


def _judge_recordings(trial: Trial) -> tuple[list[Finding], dict[str, Recording]]:
    """Return the findings, and the recordings that are good enough to say what happened."""
    findings = [
        Finding(check="damage", device=name, message=problem)
        for name, problem in trial.damaged.items()
    ]
    passed = {}
    files = trial.files
    for link in trial.rig.links():
        if not (file := files.get(link.name)):
            continue
        try:
            recording = find_modality(link.name).read(file, link, trial.rig)
            found = recording.check(trial.rig.quality)
        except XgaitError as error:
            findings.append(Finding(check="damage", device=link.name, message=str(error)))
            continue
        if trial.record and not any(finding.check == "no_data" for finding in found):
            stream = _stream(trial, link.name)
            found += _check_timing(stream, recording.duration_s, trial.record.duration_s)
        findings += [finding.model_copy(update={"device": link.name}) for finding in found]
        if Verdict(findings=found).passed:
            passed[link.name] = recording
    return findings, passed


def _stream(trial: Trial, device: str) -> StreamRecord:
    streams = trial.record.streams if trial.record else {}
    return streams.get(device) or StreamRecord()


def _check_timing(stream: StreamRecord, file_s: float, trial_s: float) -> Iterator[Finding]:
    if not (timing := stream.timing):
        return
    if timing.uncertainty_s > CLOCK_WARNING_S:
        yield Finding(
            check="clock",
            message=f"Its time is known only to {timing.uncertainty_s * 1e3:.1f} ms.",
            remedy="Connect its machine by Ethernet, and stop whatever else runs on it.",
            fatal=timing.uncertainty_s >= CLOCK_FAILURE_S,
        )
    start, end = timing.start_s, timing.start_s + timing.scale * file_s
    if start > UNCOVERED_S or end < trial_s - UNCOVERED_S:
        yield Finding(
            check="coverage",
            message=f"Its data runs from {start:.1f} s to {end:.1f} s of a {trial_s:.1f} s trial.",
            remedy="It stopped delivering: check it, and its transmitter, then re-initialise it.",
        )
