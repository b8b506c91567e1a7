"""One trial's files, as the devices would have left them."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import cast

import numpy as np
import soundfile

from acquire.drivers.fr3.recording import BurstWriter
from acquire.drivers.fr3.sounder import LEAD, Sounder
from acquire.drivers.fr3.sweep import Burst
from rigs import XgaitError
from rigs.sections.fr3 import Fr3Setup
from sessions import layout
from sessions.plan import PlannedTrial
from sessions.records import StreamRecord, Timing
from sessions.storage.staging import Stage
from sim.hardware.daughterboards import Daughterboards
from sim.hardware.frontends import FrontEnds
from sim.hardware.intel5300 import Intel5300, SimulatedPackets
from sim.hardware.soundcard import SoundCard
from sim.hardware.x310 import BurstBatch
from sim.physics.phasors import phasors
from sim.seeds import generator
from sim.world import Cue, World

BLOCK_S = 1.0
RADIO_BATCH = 48
RADIO_MARGIN_S = 0.1
STUDY_S = 30 * 86_400
"""Visits are spread over this long, so each finds the daughterboards' phases drifted."""
FRAME_RATE = 30_000 / 1001
CLOCK_ERROR_S = 0.00015
"""The spread that a record's timing is given, which is about what measuring the clocks leaves."""


@dataclass(frozen=True)
class Window:
    """When a device records, in true time."""

    start: float
    stop: float


class RenderedTake:
    """A planned trial played out in a world. Each device starts and stops at its own moment."""

    def __init__(self, world: World, planned: PlannedTrial) -> None:
        self.world, self.trial = world, planned.id
        self._key = (world.seed, "take", world.rig.name, planned.id)
        self.at = generator(*self._key).uniform(100, 4000)
        cue = Cue(
            trial=str(planned.id),
            at=self.at,
            since=0,
            labels=dict(planned.labels),
            duration_s=planned.duration_s,
        )
        world.cue(cue)
        self.scene = world.scene(cue)

    def window(self, device: str) -> Window:
        """A modality's devices are triggered together, and each then takes its time."""
        early, late = generator(*self._key, device.partition("/")[0]).uniform((0.3, 0), (1.1, 0.3))
        sooner, later = generator(*self._key, device).uniform(0, (0.3, 0.15))
        return Window(self.at - early - sooner, self.at + self.scene.duration_s + late + later)

    def true_timing(self, device: str) -> Timing:
        """Where a device's file really lies on the trial's timeline."""
        start = self.window(device).start
        if device.startswith("wifi/"):
            start = next((p.times[0] for p in self._packets(device) if len(p.times)), start)
        elif device == "fr3" and self.world.rig.fr3:
            start = self._slots(self.world.rig.fr3)[1][0]
        scale = 1 / self.world.clock(device).rate
        return Timing(start_s=start - self.at, scale=scale, uncertainty_s=0)

    def write(self, stage: Stage, *, clocks: bool) -> dict[str, StreamRecord]:
        """Write every link's file and the truth, and say what the record holds of each device."""
        streams, writers = (
            {},
            {
                "wifi": (layout.RECEIVER_SUFFIXES["wifi"], self._write_log),
                "acoustic": (layout.RECEIVER_SUFFIXES["acoustic"], self._write_wav),
                "fr3": ("", self._write_radio),
            },
        )
        for link in self.world.rig.links():
            suffix, write = writers[link.modality]
            file = stage.path(layout.device_file(self.trial, link.name, suffix))
            start = write(link.name, file) - self.at
            error = generator(*self._key, link.name, "clock").normal(0, CLOCK_ERROR_S)
            scale = 1 / self.world.clock(link.name).rate
            timing = Timing(start_s=start + error, scale=scale, uncertainty_s=3 * CLOCK_ERROR_S)
            streams[link.name] = StreamRecord(timing=timing if clocks else None)
        if self.scene.occupied:
            film = self.window("video")
            times = np.arange(film.start, film.stop, 1 / FRAME_RATE) - self.at
            track = self.scene.floor_track(times).astype(np.float32)
            np.save(stage.path(layout.truth_file(self.trial)), track)
            if clocks:
                np.save(stage.path(layout.truth_times_file(self.trial)), times)
        return streams

    def _packets(self, device: str) -> Iterator[SimulatedPackets]:
        card, window = Intel5300(self.world, device.partition("/")[2]), self.window(device)
        for start, stop in pairwise([*np.arange(window.start, window.stop, BLOCK_S), window.stop]):
            yield card.receive(start, stop)

    def _write_log(self, device: str, file: Path) -> float:
        first = None
        with file.open("wb") as log:
            for packets in self._packets(device):
                log.write(packets.log)
                first = packets.times[0] if first is None and len(packets.times) else first
        if first is None:
            raise XgaitError(
                f"{device} is too far from the transmitter to hear a packet. "
                "Check that the rig's positions are in metres."
            )
        return first

    def _write_wav(self, device: str, file: Path) -> float:
        window = self.window(device)
        card = SoundCard(self.world, device.partition("/")[2], window.start)
        rate = int(card.sample_rate)
        total, block = round((window.stop - window.start) * rate), round(BLOCK_S * rate)
        with soundfile.SoundFile(file, "w", rate, 1, "PCM_16") as wav:
            for first in range(0, total, block):
                samples = card.record(first, min(block, total - first))
                wav.write(np.rint(samples * 32767).astype(np.int16))
        return window.start

    def _slots(self, setup: Fr3Setup) -> tuple[np.ndarray, np.ndarray]:
        """The radio's slots during the take, and their true times."""
        clock, rate = self.world.clock("fr3"), setup.slots.rate
        window = Window(self.at - RADIO_MARGIN_S, self.at + self.scene.duration_s + RADIO_MARGIN_S)
        slots = np.arange(int(clock.read(window.start) * rate), int(clock.read(window.stop) * rate))
        return slots, clock.true_time(slots / rate)

    def _write_radio(self, device: str, stem: Path) -> float:
        """Pilot bursts through the room, the driver's own sounder and its own writer."""
        setup = cast(Fr3Setup, self.world.rig.fr3)
        plan, sounder, (slots, times) = setup.slots, Sounder(setup), self._slots(setup)
        carry = FrontEnds(self.world, setup, self._key)
        gain_db = setup.transmitter.gain + setup.receiver.gain
        sent = np.pad(sounder.bursts, ((0, 0), (0, 0), (LEAD, sounder.window)))[
            ..., : sounder.window
        ]
        retunes = slots // plan.dwell - slots[0] // plan.dwell
        turns = phasors(generator(*self._key, device).uniform(0, 2 * np.pi, retunes[-1] + 1))[
            retunes
        ]
        visit = generator(self.world.seed, "visit", self.trial.day, self.trial.user)
        taken_at = visit.uniform(0, STUDY_S) + self.at
        boards = Daughterboards(self.world.seed)
        sent = sent * boards.phasors("tx", setup.transmitter.antennas, taken_at)
        receive_phasors = boards.phasors("rx", setup.receiver.antennas, taken_at)
        sounded = np.flatnonzero(plan.is_sounded(slots))
        with tempfile.TemporaryDirectory() as scratch:
            recording = BurstWriter(setup, sounder, stem, Path(scratch))
            for batch in np.array_split(sounded, len(sounded) // RADIO_BATCH + 1):
                bursts: list[Burst] = []
                for band in np.unique(bands := plan.band(slots[batch])).tolist():
                    k = batch[bands == band]
                    turned = sent[band] * turns[k, None, None]
                    heard = carry(BurstBatch(band, times[k], turned, gain_db, receive_phasors))
                    bursts += map(Burst, slots[k].tolist(), slots[k] * plan.ticks - LEAD, heard)
                if bursts:
                    recording.add(sorted(bursts, key=lambda burst: burst.slot))
            recording.finish("simulated X310s", (int(slots[0]), int(slots[-1]) + 1))
        return times[0]
