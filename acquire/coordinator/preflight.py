"""Whether the devices and the disks are ready for the next take, in the operator's words."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from acquire.coordinator.commit_queue import CommitQueue
from acquire.coordinator.spool_sync import SpoolSync
from acquire.coordinator.supervisor import DeviceSupervisor, bytes_needed
from acquire.coordinator.trial_queue import TrialQueue


def device_problems(supervisors: Sequence[DeviceSupervisor]) -> str | None:
    """Return a line for each required device that is not ready.

    An optional device is waited for only while it opens.
    """
    lines = []
    opening = []
    for supervisor in supervisors:
        status = supervisor.state.status
        if supervisor.is_opening:
            opening.append(supervisor.name)
        elif supervisor.spec.required and not supervisor.ready:
            parts = [f"{supervisor.name}:", status.problem, status.remedy]
            lines.append(" ".join(filter(None, parts)))
    if opening:
        lines.append(f"Starting {', '.join(opening)}.")
    return "\n".join(lines) or None


def disk_shortage(
    folder: Path, supervisors: Sequence[DeviceSupervisor], seconds: float = 0
) -> str | None:
    """Return why this many seconds of recording would not fit, if they would not."""
    rate = sum(supervisor.spec.bytes_per_second for supervisor in supervisors)
    needed = bytes_needed(rate, seconds)
    free = shutil.disk_usage(folder).free
    if free >= needed:
        return None
    return f"{folder} has {free / 1e6:.0f} MB free and needs {needed / 1e6:.0f} MB. Make room."


@dataclass(frozen=True)
class Preflight:
    """The `Readiness` of a running session. It only reads the objects that it is given."""

    folder: Path
    supervisors: Sequence[DeviceSupervisor]
    trials: TrialQueue
    commits: CommitQueue
    sync: SpoolSync
    inbox_is_empty: Callable[[], bool]

    def obstacle(self) -> str | None:
        return (
            device_problems(self.supervisors)
            or disk_shortage(self.folder, self.supervisors)
            or self.commits.obstacle
        )

    def has_uncommitted_take(self) -> bool:
        return self.commits.has_waiting

    def awaits_first_clip(self, user: int) -> bool:
        """Return whether a working device still holds all of this participant's late files."""
        takes = [take for take in self.trials.accepted.values() if take.trial.user == user]
        if not takes or self.sync.problem:
            return False
        return any(
            supervisor.is_open and all(supervisor.name in take.pending for take in takes)
            for supervisor in self.supervisors
        )

    def is_syncing(self) -> bool:
        # The inbox is read last, because a late file's verdict is posted before its node is clear.
        return bool(self._uncleared()) or not self.sync.is_copied or not self.inbox_is_empty()

    def sync_obstacle(self) -> str | None:
        return device_problems(self._uncleared()) or self.sync.problem

    def _uncleared(self) -> list[DeviceSupervisor]:
        """Return the devices that may still hold files, less optional ones that are lost."""
        return [
            supervisor
            for supervisor in self.supervisors
            if not self.sync.is_clear(supervisor)
            and (supervisor.spec.required or supervisor.is_open or supervisor.is_opening)
        ]
