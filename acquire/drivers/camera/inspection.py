"""Judging a downloaded clip against the rig."""

from pathlib import Path

from rigs import XgaitError
from rigs.sections.camera import CameraSetup
from sessions.formats.video import probe_clip
from sessions.records import Finding

RATE_TOLERANCE = 0.002
"""Lets 30 stand for 29.97. Frames are timed by their own stamps."""
LENGTH_TOLERANCE_S = 1.5
DARK = 0.1


def clip_finding(message: str, remedy: str, fatal: bool = True) -> Finding:
    return Finding(check="clip", message=message, remedy=remedy, fatal=fatal)


def inspect_clip(parts: list[Path], setup: CameraSetup, filmed_s: float | None) -> list[Finding]:
    """What is wrong with a clip that should last `filmed_s`, if that is known."""
    if not parts:
        return [clip_finding("The camera wrote no movie.", "Check that its card is unlocked.")]
    try:
        infos = [probe_clip(part) for part in parts]
    except XgaitError:
        return [clip_finding("The movie cannot be read.", "Format the card, or use a faster one.")]
    first, findings = infos[0], []
    width, height = setup.resolution
    wrong_rate = abs(first.frame_rate / setup.frame_rate - 1) > RATE_TOLERANCE
    if wrong_rate or (first.width, first.height) != setup.resolution:
        findings.append(
            clip_finding(
                f"The movie is {first.width}x{first.height} at {first.frame_rate:.4g} frames/s, "
                f"but the rig says {width}x{height} at {setup.frame_rate:g}.",
                "Set the movie size and video system in the camera's menu, or correct the rig.",
            )
        )
    length = sum(info.duration_s for info in infos)
    if filmed_s is not None and length < filmed_s - LENGTH_TOLERANCE_S:
        findings.append(
            clip_finding(
                f"The movie lasts {length:.1f} s of the {filmed_s:.1f} s that were asked for.",
                "Use a faster card with more room.",
            )
        )
    if filmed_s is not None and len(parts) > 1 and length > filmed_s + 2 * LENGTH_TOLERANCE_S:
        findings.append(
            clip_finding(
                f"{len(parts)} movies appeared during this take, and all were kept with it.",
                "Do not use the camera's own record button during a session.",
            )
        )
    if first.brightness < DARK:
        findings.append(clip_finding("The picture is black.", "Take the lens cap off."))
    return findings
