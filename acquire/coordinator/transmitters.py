"""Reopens a transmitter that runs but that none of its receivers hears.

A stalled transmitter cannot tell that by itself, since its program goes on handing packets over.
"""

import time
from collections.abc import Callable, Sequence

from acquire.coordinator.supervisor import DeviceSupervisor

TRANSMITTER = "/tx"
MIN_PATIENCE_S = 3.0
"""Real seconds for which a transmitter must have been ready before its receivers can blame it."""
MAX_PATIENCE_S = 60.0


def is_receiver_of(transmitter: str, device: str) -> bool:
    """Say whether a device listens to a transmitter, as `wifi/r1` does to `wifi/tx`."""
    modality = transmitter.removesuffix(TRANSMITTER) + "/"
    return device != transmitter and device.startswith(modality)


class TransmitterWatch:
    """Watches one transmitter through its receivers, and waits longer after each reopening."""

    def __init__(
        self,
        transmitter: DeviceSupervisor,
        supervisors: Sequence[DeviceSupervisor],
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self.name = transmitter.name
        self._transmitter = transmitter
        self._receivers = [each for each in supervisors if is_receiver_of(self.name, each.name)]
        for receiver in self._receivers:
            receiver.transmitter = transmitter
        self._now = now
        self._ready_since = now()
        self._patience_s = MIN_PATIENCE_S

    def reopen_if_unheard(self) -> bool:
        """Reopen the transmitter if that is due, and say whether it was. Call it between takes."""
        if not self._transmitter.ready:
            self._ready_since = self._now()
            return False
        if any(receiver.ready for receiver in self._receivers):
            self._patience_s = MIN_PATIENCE_S
            return False
        # A receiver that is out of order for another reason says nothing either way.
        if not any(receiver.state.status.hears_nothing for receiver in self._receivers):
            return False
        if self._now() - self._ready_since < self._patience_s:
            return False
        self._ready_since = self._now()
        self._patience_s = min(2 * self._patience_s, MAX_PATIENCE_S)
        self._transmitter.reinitialise()
        return True


def watch_transmitters(supervisors: Sequence[DeviceSupervisor]) -> list[TransmitterWatch]:
    transmitters = [each for each in supervisors if each.name.endswith(TRANSMITTER)]
    return [TransmitterWatch(transmitter, supervisors) for transmitter in transmitters]
