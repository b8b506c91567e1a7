"""When something moves in a trial, and the checks that need to know no more than that."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rigs.sections.activities import ActivityKind
from rigs.sections.quality import USUAL_LIMITS, QualitySetup
from sessions.records import Finding
from sessions.session import Trial
from xgait_proc.dsp.filters import running_mean
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.dsp.presence import (
    LIMB_RATE,
    SLOWEST_RATE,
    STEP_S,
    Series,
    Span,
    dominant_rate,
    is_moving,
    motion_level,
    movements,
)

CHECKED_KINDS = ("walk", "empty")
"""Sitting still cannot be told from an empty room, nor a small gesture from sitting."""
MIN_MOTION_S = 0.5
"""Anything briefer than a step is a click or a change of gain."""
MIN_STILL_S = 1.0
"""A shorter recording cannot show that nobody moved."""
FAINT_DB = 1.5
FAINT_MOTION_S = 1.5
"""A distant walker may stay `FAINT_DB` under the limit, but for longer than noise does."""
SWELL_DB = 5.0
"""A real empty room swells by 3 dB at 100 packets/s, and a distant walker by 6 dB."""
MIN_WALK_S = 0.8
INTRUDER_S = 0.4
EDGE_S = 0.25
"""Spectra are smeared this near to the ends of a recording."""
WALKING_RATE = 0.7
"""Metres per second of PLCR. A torso that turns on the spot is slower."""
MAX_UNSEEN_S = 1.0
"""How much of a walk one link may miss, since unsynchronised loggers start and stop apart."""


@dataclass(frozen=True)
class Motion:
    """How strongly each link shows motion through one trial."""

    levels: dict[str, Series]
    limits: QualitySetup = USUAL_LIMITS
    swells: bool = False
    """Whether a slow link's whole spectrum grows louder for a while."""

    @classmethod
    def of(cls, spectra: Sequence[LinkSpectrum], limits: QualitySetup = USUAL_LIMITS) -> Self:
        levels = {s.link.name: (s.times, motion_level(s)) for s in spectra}
        return cls(levels, limits, any(map(_swells, spectra)))

    def shifted(self, seconds: Mapping[str, float]) -> Self:
        """Return the same motion, with each link moved in time."""
        moved = {name: (times + seconds[name], db) for name, (times, db) in self.levels.items()}
        return replace(self, levels=moved)

    @cached_property
    def recorded(self) -> Span:
        """The time that most links cover."""
        starts = sorted(times[0] for times, _ in self.levels.values())
        ends = sorted(times[-1] for times, _ in self.levels.values())
        return Span(float(starts[(len(starts) - 1) // 2]), float(ends[len(ends) // 2]))

    @cached_property
    def bouts(self) -> list[Span]:
        """The movements that are long enough to be walking."""
        return _lasting(self.above(self.limits.motion_db), MIN_WALK_S)

    @property
    def walk(self) -> Span | None:
        """From the first bout to the last, so that a pause on the way is part of it."""
        return Span(self.bouts[0].start, self.bouts[-1].end) if self.bouts else None

    @property
    def is_still(self) -> bool:
        """Whether the recording is long enough to show that nothing moves, and shows it."""
        return self.recorded.duration >= MIN_STILL_S and self.shows_nothing

    @cached_property
    def shows_nothing(self) -> bool:
        """Whether no motion is seen at all, not even a brief or faint one."""
        if self.swells or self.bouts:
            return False
        times = np.arange(self.recorded.start, self.recorded.end, STEP_S)
        levels = list(self.levels.values())
        limit = self.limits.motion_db
        return not any(
            is_moving(levels, times, above_db=decibels, smoothing=round(seconds / STEP_S)).any()
            for decibels, seconds in ((limit, MIN_MOTION_S), (limit - FAINT_DB, FAINT_MOTION_S))
        )

    def above(self, decibels: float, within: Span | None = None) -> list[Span]:
        """Return the movements whose echoes are so far above the noise."""
        return movements(list(self.levels.values()), within or self.recorded, above_db=decibels)


def _swells(spectrum: LinkSpectrum) -> bool:
    """At a low packet rate a walker's echoes alias into every bin, and so pass for noise."""
    if spectrum.rates[-1] >= LIMB_RATE:
        return False
    fast = spectrum.power[:, np.abs(spectrum.rates) >= SLOWEST_RATE].sum(1, keepdims=True)
    decibels = running_mean(10 * np.log10(fast + 1e-30), round(MIN_MOTION_S / spectrum.hop_s / 2))
    return bool(np.ptp(decibels) > SWELL_DB)


def _lasting(found: list[Span], seconds: float) -> list[Span]:
    return [movement for movement in found if movement.duration >= seconds]


def task_kind(trial: Trial) -> ActivityKind:
    """Return what the participant was asked to do. Every path is a walk."""
    return trial.rig.activity(trial.id.activity).kind if trial.id.activity else "walk"


def check_activity(motion: Motion, kind: str) -> Iterator[Finding]:
    """Walking must show, and the empty room must show nothing."""
    if kind == "walk" and not motion.walk:
        yield no_walk("The links show no motion." if motion.is_still else "No walk is seen.")
    if kind == "empty":
        after_cue = Span(max(motion.recorded.start, 0) + EDGE_S, motion.recorded.end)
        for move in _lasting(motion.above(motion.limits.intruder_db, after_cue), INTRUDER_S)[:1]:
            yield Finding(
                check="not_empty",
                message=f"Something moves from {move.start:.1f} s to {move.end:.1f} s.",
                remedy="Clear the room, shut the door and switch off fans.",
            )


def check_edges(spectra: Sequence[LinkSpectrum], motion: Motion, walk: Span) -> Iterator[Finding]:
    """A walk between two markers must begin and end within the recording."""
    recorded = motion.recorded
    # People shuffle onto the marker, so only sustained walking counts at the start.
    opening = recorded.start + EDGE_S * np.arange(1, 4)
    if walk.start < recorded.start + EDGE_S and _walks_at(spectra, motion, opening):
        yield cut_off("start")
    if walk.end > recorded.end - EDGE_S and _walks_at(spectra, motion, [recorded.end - EDGE_S]):
        yield cut_off("end")


def check_coverage(motion: Motion, walk: Span) -> Iterator[Finding]:
    """Every link must have recorded the walk. This needs no record of the trial's timing."""
    for name, (times, _) in motion.levels.items():
        if max(times[0] - walk.start, walk.end - times[-1]) > MAX_UNSEEN_S:
            yield Finding(
                check="coverage",
                device=name,
                message=f"Its data runs from {times[0]:.1f} s to {times[-1]:.1f} s, and the walk "
                f"from {walk.start:.1f} s to {walk.end:.1f} s.",
                remedy="Check that its file is whole and is this trial's, or leave it out "
                "with --links.",
            )


def no_walk(message: str) -> Finding:
    return Finding(
        check="no_walk",
        message=message,
        remedy="Walk after the start cue. If someone did, check the nodes' positions and aim.",
    )


def cut_off(edge: str) -> Finding:
    remedies = {
        "start": "Start recording while the walker still stands on the marker.",
        "end": "Stop recording once the walker stands. If they did, someone else was walking.",
    }
    message = f"The walk is cut off at its {edge}."
    return Finding(check="cut_off", message=message, remedy=remedies[edge])


def _walks_at(
    spectra: Sequence[LinkSpectrum], motion: Motion, moments: Sequence[float] | np.ndarray
) -> bool:
    levels = [motion.levels[spectrum.link.name][1] for spectrum in spectra]
    spans = (Span(at - EDGE_S / 2, at + EDGE_S / 2) for at in moments)
    above_db = motion.limits.motion_db
    return all(
        dominant_rate(spectra, levels, span, above_db=above_db) > WALKING_RATE for span in spans
    )
