"""A trial's verdict: each device's recording first, then what the links saw together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from rigs import Link, Rig, XgaitError
from sessions.formats.intel5300 import read_csi
from sessions.formats.sigmf import read_fr3
from sessions.formats.wav import read_wav
from sessions.records import Finding, StreamRecord, Timing, Verdict
from sessions.session import Trial
from xgait_proc.dsp.link_spectrum import LinkSpectrum, UnusableLinkError
from xgait_proc.dsp.presence import Span
from xgait_proc.modalities.acoustic.checks import check_sound
from xgait_proc.modalities.acoustic.spectrum import acoustic_spectrum
from xgait_proc.modalities.fr3.checks import check_capture
from xgait_proc.modalities.fr3.spectrum import radio_spectrum
from xgait_proc.modalities.wifi.checks import check_log
from xgait_proc.modalities.wifi.spectrum import wifi_spectrum
from xgait_proc.quality.walk import check_activity, judge_walk

CLOCK_WARNING_S, CLOCK_FAILURE_S = 0.005, 0.1
"""Uncertainties are worst cases; the error is usually a small part of them."""
UNCOVERED_S = 0.3
"""How much of either end of a trial a recording may miss: nobody moves then."""


@dataclass(frozen=True)
class JudgedRecording:
    """One device's file, read once."""

    findings: list[Finding]
    duration_s: float = 0.0
    spectrum: Callable[[], LinkSpectrum] | None = None


def judge(trial: Trial) -> Verdict:
    """Everything wrong with a trial, and the track if it is a walk along a path."""
    findings, recordings = _judge_recordings(trial)
    rig, activity = trial.rig, trial.id.activity
    kind = rig.activity(activity).kind if activity else "walk"
    if kind not in ("walk", "empty") or not recordings:
        return Verdict(findings=findings)

    spectra, reasons = [], []
    for name, recording in recordings.items():
        try:
            if recording.spectrum:
                timing = _stream(trial, name).timing or Timing(start_s=0, uncertainty_s=0)
                spectra.append(recording.spectrum().shifted(timing.start_s, timing.scale))
        except UnusableLinkError as reason:
            reasons.append(f"{name}: {reason}")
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
    """The part of the verdict that holds whatever anyone does in the room."""
    return Verdict(findings=_judge_recordings(trial)[0])


def _judge_recordings(trial: Trial) -> tuple[list[Finding], dict[str, JudgedRecording]]:
    """The findings, and the recordings that are sound enough to say what happened."""
    findings, sound = [], {}
    for link in trial.rig.links():
        if not (file := trial.files.get(link.name)):
            continue
        try:
            recording = _read(file, link, trial.rig)
        except XgaitError as error:
            recording = JudgedRecording([Finding(check="damage", message=str(error))])
        found = list(recording.findings)
        if trial.record and not any(finding.check == "no_data" for finding in found):
            stream = _stream(trial, link.name)
            found += _check_timing(stream, recording.duration_s, trial.record.duration_s)
        findings += [finding.model_copy(update={"device": link.name}) for finding in found]
        if Verdict(findings=found).passed:
            sound[link.name] = recording
    return findings, sound


def _stream(trial: Trial, device: str) -> StreamRecord:
    return (trial.record and trial.record.streams.get(device)) or StreamRecord()


def _read(file: Path, link: Link, rig: Rig) -> JudgedRecording:
    if link.modality == "wifi" and rig.wifi:
        log, rate = read_csi(file), rig.wifi.packet_rate
        antennas = rig.wifi.receivers[link.receiver].antennas
        return JudgedRecording(
            check_log(log, packet_rate=rate, antennas=antennas),
            log.duration_s,
            partial(wifi_spectrum, log, link, packet_rate=rate),
        )
    if link.modality == "acoustic" and rig.acoustic:
        audio, tone = read_wav(file), rig.acoustic.tone
        return JudgedRecording(
            check_sound(audio.samples, audio.rate, tone_hz=tone),
            audio.duration_s,
            partial(acoustic_spectrum, audio.samples, audio.rate, link, tone_hz=tone),
        )
    if link.modality == "fr3" and rig.fr3:
        capture = read_fr3(file)
        return JudgedRecording(
            check_capture(capture, transmit_antennas=rig.fr3.transmitter.antennas),
            capture.duration_s,
            partial(radio_spectrum, capture, link),
        )
    raise ValueError(f"there are no checks for {link.name}")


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
