"""What every modality's renderer is given, and what it has to do."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sessions.names import TrialId
from sim.seeds import generator
from sim.world import World

BLOCK_S = 1.0
"""This much signal is rendered at a time."""


@dataclass(frozen=True)
class Window:
    """When a device records, in true time."""

    start: float
    stop: float


@dataclass(frozen=True)
class TakeSetting:
    """One take in a world."""

    world: World
    trial: TrialId
    key: tuple[object, ...]
    """Seeds whatever is random about this take."""
    at: float
    """The true time of the start cue."""
    duration_s: float

    def random(self, *purpose: str) -> np.random.Generator:
        return generator(*self.key, *purpose)

    def window(self, device: str) -> Window:
        """Return when a device records. A modality is triggered at once, and each device lags."""
        early, late = self.random(device.partition("/")[0]).uniform((0.3, 0), (1.1, 0.3))
        sooner, later = self.random(device).uniform(0, (0.3, 0.15))
        return Window(self.at - early - sooner, self.at + self.duration_s + late + later)


class Renderer(ABC):
    """Writes one device's recording of a take."""

    suffix: str
    """The ending of the path that `write` is given."""

    def __init__(self, take: TakeSetting, device: str) -> None:
        self.take = take
        self.device = device
        self.receiver = device.partition("/")[2]
        self.window = take.window(device)

    def start(self) -> float:
        """Return the true time at which the file begins, without writing it."""
        return self.window.start

    @abstractmethod
    def write(self, file: Path) -> float:
        """Write the recording, and return the true time at which it begins."""
