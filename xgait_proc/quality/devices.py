"""The checks of each link's recording, which hold whatever anyone does in the room."""

from collections.abc import Iterator, Sequence

from rigs.sections.quality import QualitySetup
from sessions.records import Finding, Timing
from sessions.session import Trial
from xgait_proc.modalities.base import Recording
from xgait_proc.quality.findings import guarded


def check_signal(recording: Recording, limits: QualitySetup) -> list[Finding]:
    """Return what the recording's own modality finds wrong with it."""
    return guarded("its signal", recording.check, limits)


def link_findings(
    trial: Trial, link: str, of_signal: Sequence[Finding], duration_s: float | None
) -> list[Finding]:
    """Add the findings about a link's timing to those about its signal, and name it in all.

    :param duration_s: of its file, or None if that could not be read.
    """
    found = list(of_signal)
    stream = trial.record.streams.get(link) if trial.record else None
    has_data = not any(finding.check == "no_data" for finding in found)
    if trial.record and stream and stream.timing and has_data and duration_s is not None:
        limits = trial.rig.quality
        found += _check_timing(stream.timing, duration_s, trial.record.duration_s, limits)
    return [finding.model_copy(update={"device": link}) for finding in found]


def damage(problem: object, device: str | None = None) -> Finding:
    return Finding(check="damage", device=device, message=str(problem))


def same_signal(link: str, twin: str) -> Finding:
    return Finding(
        check="same_signal",
        device=link,
        message=f"It holds the same signal as {twin}.",
        remedy="Give each receiver its own file, or each microphone its own 'channel' in the rig.",
    )


def _check_timing(
    timing: Timing, file_s: float, trial_s: float, limits: QualitySetup
) -> Iterator[Finding]:
    if timing.uncertainty_s > limits.clock_warning_s:
        yield Finding(
            check="clock",
            message=f"Its time is known only to {timing.uncertainty_s * 1e3:.1f} ms.",
            remedy="Connect its machine by Ethernet, and stop whatever else runs on it.",
            fatal=timing.uncertainty_s >= limits.clock_failure_s,
        )
    start = timing.start_s
    end = start + timing.scale * file_s
    if start > limits.coverage_s or end < trial_s - limits.coverage_s:
        yield Finding(
            check="coverage",
            message=f"Its data runs from {start:.1f} s to {end:.1f} s of a {trial_s:.1f} s trial.",
            remedy="It stopped delivering: check it, and its transmitter, then re-initialise it.",
        )
