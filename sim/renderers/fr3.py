"""The radio's channel estimates of a take, through the driver's own sounder and writer."""

import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np

from acquire.drivers.fr3.recording import BurstWriter
from acquire.drivers.fr3.sounder import LEAD, Sounder
from acquire.drivers.fr3.sweep import Burst
from rigs.sections.fr3 import Fr3Setup
from sim.hardware.daughterboards import Daughterboards
from sim.hardware.frontends import FrontEnds
from sim.hardware.x310 import BurstBatch
from sim.physics.phasors import phasors
from sim.renderers.base import Renderer
from sim.seeds import generator

BATCH_BURSTS = 48
MARGIN_S = 0.1
"""The radio records this long before and after the take."""
STUDY_S = 30 * 86_400
"""Visits are spread over this long, so each finds the daughterboards' phases drifted."""


class Fr3Renderer(Renderer):
    suffix = ""
    """The writer adds the ending of each SigMF file."""

    def start(self) -> float:
        return self._times[0]

    def write(self, file: Path) -> float:
        sounder = Sounder(self._setup)
        with tempfile.TemporaryDirectory() as scratch:
            recording = BurstWriter(self._setup, sounder, file, Path(scratch))
            for bursts in self._received_bursts(sounder):
                recording.add(bursts)
            recording.finish("simulated X310s", (int(self._slots[0]), int(self._slots[-1]) + 1))
        return self.start()

    @property
    def _setup(self) -> Fr3Setup:
        return cast(Fr3Setup, self.take.world.rig.fr3)

    @cached_property
    def _slots(self) -> np.ndarray:
        """The numbers of the radio's slots during the take."""
        clock = self.take.world.clock(self.device)
        ends = self.take.at - MARGIN_S, self.take.at + self.take.duration_s + MARGIN_S
        first, end = (int(clock.read(time) * self._setup.slots.rate) for time in ends)
        return np.arange(first, end)

    @cached_property
    def _times(self) -> np.ndarray:
        """The true time of each slot."""
        return self.take.world.clock(self.device).true_time(self._slots / self._setup.slots.rate)

    def _received_bursts(self, sounder: Sounder) -> Iterator[list[Burst]]:
        """Send the pilots through the room, and yield what arrives in batches, in order."""
        take = self.take
        setup = self._setup
        slots = self._slots
        plan = setup.slots
        front_ends = FrontEnds(take.world, setup, take.key)
        gain_db = setup.transmitter.gain + setup.receiver.gain

        retunes = slots // plan.dwell - slots[0] // plan.dwell
        retune_phases = take.random(self.device).uniform(0, 2 * np.pi, retunes[-1] + 1)
        turns = phasors(retune_phases)[retunes]
        visit = generator(take.world.seed, "visit", take.trial.day, take.trial.user)
        taken_at = visit.uniform(0, STUDY_S) + take.at
        boards = Daughterboards(take.world.seed)
        padded = np.pad(sounder.bursts, ((0, 0), (0, 0), (LEAD, sounder.window)))
        sent = padded[..., : sounder.window]
        sent = sent * boards.phasors("tx", setup.transmitter.antennas, taken_at)
        receive_phasors = boards.phasors("rx", setup.receiver.antennas, taken_at)

        sounded = np.flatnonzero(plan.is_sounded(slots))
        for batch in np.array_split(sounded, len(sounded) // BATCH_BURSTS + 1):
            bursts: list[Burst] = []
            bands = plan.band(slots[batch])
            for band in np.unique(bands).tolist():
                own = batch[bands == band]
                turned = sent[band] * turns[own, None, None]
                pilots = BurstBatch(band, self._times[own], turned, gain_db, receive_phasors)
                ticks = slots[own] * plan.ticks - LEAD
                bursts += map(Burst, slots[own].tolist(), ticks, front_ends(pilots))
            if bursts:
                yield sorted(bursts, key=lambda burst: burst.slot)
