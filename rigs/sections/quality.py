"""The `quality` section of a rig: the checks' limits, and the checks that may only warn."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from rigs.document import StrictModel
from rigs.errors import suggest

DEVICE_CHECKS = (
    *("antenna", "carrier", "clipping", "clock", "coverage", "damage", "dropout", "gap"),
    *("lost_frames", "no_data", "packet_rate", "same_signal", "snr", "timestamps"),
    *("tone_level", "tone_lost"),
)
WALK_CHECKS = ("cut_off", "no_walk", "not_empty", "stopped_short", "wrong_direction", "wrong_path")
TRACK_CHECKS = (
    *("ambiguous", "drift", "gait", "interrupted", "links_disagree", "off_route"),
    *("outside_room", "uncertain", "units"),
)
"""These doubt the track and not the recording, so they never fail a take in the console."""
DRIVER_CHECKS = (
    "camera",
    "clip",
    "counter_restart",
    "cue",
    "overflow",
    "overload",
    "radio",
    "underflow",
)
"""Drivers make these while they record, from what no file shows."""
CHECKS = (*DEVICE_CHECKS, *WALK_CHECKS, *TRACK_CHECKS, *DRIVER_CHECKS)
"""Every check that can fail."""


def _known_check(name: str) -> str:
    if name.lower() not in CHECKS:
        raise ValueError(f"there is no check '{name}' that can fail. {suggest(name, CHECKS)}")
    return name.lower()


Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]


class QualitySetup(StrictModel):
    """Changes to the checks that judge every trial, in the console and in processing."""

    warn_only: tuple[Annotated[str, AfterValidator(_known_check)], ...] = ()
    """Checks that warn where they would fail a take or doubt a track, such as `[cut_off]`."""
    packet_rate_warning: Share = 0.9
    """`packet_rate` warns below this share of the rig's rate."""
    packet_rate_failure: Share = 0.7
    """`packet_rate` fails below this share."""
    gap_warning_s: Positive = 0.1
    """`gap` warns when no packet comes for this long. Tracking coasts through 0.1 s."""
    gap_failure_s: Positive = 0.3
    """`gap` fails beyond this. In 0.3 s, half a step goes unseen."""
    antenna_warning_db: Positive = 18.0
    """`antenna` warns of a Wi-Fi antenna that is this far below the best."""
    antenna_failure_db: Positive = 27.0
    """`antenna` fails from this on."""
    tone_warning_db: float = 35.0
    """`tone_level` warns below this height over the noise in 1 Hz. Real set-ups have about 75."""
    clipping_warning: Share = 1e-5
    """`clipping` warns above this share of the samples."""
    clipping_failure: Share = 1e-3
    """`clipping` fails above this share."""
    clock_warning_s: Positive = 0.005
    """`clock` warns when a device's time is less certain than this."""
    clock_failure_s: Positive = 0.1
    """`clock` fails from this on."""
    coverage_s: Positive = 0.3
    """How much of either end of a trial a recording may miss."""
    motion_db: Positive = 8.0
    """Echoes this far above the noise are motion. An empty room reaches about 5 dB."""
    intruder_db: Positive = 11.0
    """`not_empty` fails when echoes are this far above the noise."""
    stopped_short_share: Share = 0.75
    """`stopped_short` fails when the walk covers less than this share of the path."""
    off_route_m: Positive = 0.4
    """`off_route` doubts a track whose mean distance from the route is more than this."""
    off_marker_m: Positive = 0.6
    """It also doubts one that ends further than this from the end marker, or up to about twice as
    far if the track's own `end_uncertainty` allows for it."""
    links_disagree_share: Annotated[float, Field(gt=0, le=1)] = 0.06
    """`links_disagree` doubts a track that clear echoes contradict for this share of the walk."""
    uncertain_m: Positive = 1.0
    """`uncertain` doubts a track whose last point is less certain than this."""

    def only_warns(self, check: str) -> bool:
        """Tell whether a finding on a recording only warns. No doubt about a track is one."""
        return check in self.warn_only and check not in TRACK_CHECKS

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        for lower, higher in (
            ("packet_rate_failure", "packet_rate_warning"),
            ("gap_warning_s", "gap_failure_s"),
            ("antenna_warning_db", "antenna_failure_db"),
            ("clipping_warning", "clipping_failure"),
            ("clock_warning_s", "clock_failure_s"),
        ):
            if getattr(self, lower) > getattr(self, higher):
                raise ValueError(
                    f"{lower} ({getattr(self, lower):g}) is above {higher} "
                    f"({getattr(self, higher):g}), so the check would fail before it warns; "
                    "set both"
                )
        return self


USUAL_LIMITS = QualitySetup.model_construct()
