"""What stands between the coordinator and its next take, in the operator's words."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from acquire.coordinator.supervisor import RESERVE_BYTES, RESERVE_S, DeviceSupervisor
from acquire.coordinator.trial_queue import TrialQueue
from sessions.plan import PlannedTrial


def device_problems(stations: Sequence[DeviceSupervisor]) -> str | None:
    """One line for each required device that is not ready. Optional ones get one try."""
    lines, opening = [], []
    for station in stations:
        status = station.state.status
        if station.state.health == "opening":
            opening.append(station.name)
        elif station.spec.required and not station.ready:
            lines.append(
                " ".join(filter(None, [f"{station.name}:", status.problem, status.remedy]))
            )
    return "\n".join(lines + ([f"Starting {', '.join(opening)}."] if opening else [])) or None


def disk_shortage(folder: Path, stations: Sequence[DeviceSupervisor], seconds: float) -> str | None:
    """Why this much recording would not fit."""
    rate = sum(station.spec.bytes_per_second for station in stations)
    needed, free = RESERVE_BYTES + rate * max(seconds, RESERVE_S), shutil.disk_usage(folder).free
    if free >= needed:
        return None
    return f"{folder} has {free / 1e6:.0f} MB free and needs {needed / 1e6:.0f} MB. Make room."


def awaits_first_clip(agenda: TrialQueue, stations: Sequence[DeviceSupervisor], user: int) -> bool:
    """Whether a working device still has every one of this participant's late files."""
    pending = [take.pending for take in agenda.accepted.values() if take.trial.user == user]
    return any(
        station.is_open and pending and all(station.name in devices for devices in pending)
        for station in stations
    )


def instruction(agenda: TrialQueue, trial: PlannedTrial) -> str:
    back = "Walk back to the start first. " if agenda.must_walk_back(trial) else ""
    return back + describe(agenda, trial)


def describe(agenda: TrialQueue, trial: PlannedTrial) -> str:
    """Who does what, from where."""
    name, layout = trial.id, trial.labels.get("layout")
    where = f" (layout {layout})" if layout else ""
    if not (marker := agenda.marker(trial)):
        return f"User {name.user}: {name.activity}, repetition {name.repetition}{where}."
    start = f"({marker[0]:g}, {marker[1]:g})"
    direction = "forwards" if name.repetition % 2 else "backwards"
    return f"User {name.user} walks path {name.path} {direction} from {start}{where}."
