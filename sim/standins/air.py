"""What the simulated speaker plays, as the other simulated hosts hear it."""

import time

import numpy as np

from sim.live.bench import Bench

RING_SAMPLES = 1 << 22
FULL_SCALE = 32_767
SILENT_AFTER_S = 1.5
"""Real seconds after which a speaker that has stopped playing is taken for dead, not slow."""

_LEVEL, _WRITTEN, _HEARTBEAT = range(3)
_HEADER_BYTES = 24


class Air:
    """A file that every host maps: the tone's level, and a ring of the cues on true time."""

    def __init__(self, bench: Bench, rate: int) -> None:
        self.rate = rate
        file = bench.folder / "air"
        with file.open("ab") as stream:
            stream.truncate(_HEADER_BYTES + 2 * RING_SAMPLES)
        self._header = np.memmap(file, np.float64, "r+", shape=3).view(np.ndarray)
        self._ring = np.memmap(file, np.int16, "r+", _HEADER_BYTES).view(np.ndarray)

    @property
    def level(self) -> float:
        """The tone's amplitude as a share of full scale."""
        alive = 0 <= time.perf_counter() - self._header[_HEARTBEAT] < SILENT_AFTER_S
        return float(self._header[_LEVEL]) if alive else 0.0

    def emit(self, times: np.ndarray, sound: np.ndarray, level: float) -> None:
        """Add what follows the last call: the cues' samples at true times, and the tone's level."""
        first, stop = np.ceil(times[[0, -1]] * self.rate).astype(int)
        written = int(self._header[_WRITTEN])
        if written != first:
            self._ring[np.arange(max(written, first - RING_SAMPLES), first) % RING_SAMPLES] = 0
        grid = np.arange(first, stop)
        self._ring[grid % RING_SAMPLES] = np.interp(grid / self.rate, times, sound * FULL_SCALE)
        self._header[:] = level, stop, time.perf_counter()

    def hush(self) -> None:
        self._header[_LEVEL] = 0

    def is_ahead_of(self, true_time: float) -> bool:
        """Say whether the speaker has rendered its sound until then, or plays nothing."""
        return not self.level or self._header[_WRITTEN] > true_time * self.rate

    def is_quiet(self, start: float, stop: float) -> bool:
        return not self._stretch(start, stop)[1].any()

    def sound(self, times: np.ndarray) -> np.ndarray:
        """Return the cues as they leave the speaker, at ascending true times."""
        grid, samples = self._stretch(times[0], times[-1])
        return np.interp(times * self.rate, grid, samples / FULL_SCALE)

    def _stretch(self, start: float, stop: float) -> tuple[np.ndarray, np.ndarray]:
        grid = np.arange(int(start * self.rate), int(stop * self.rate) + 2)
        written = self._header[_WRITTEN]
        held = (grid < written) & (grid >= written - RING_SAMPLES)
        return grid, self._ring[grid % RING_SAMPLES] * held
