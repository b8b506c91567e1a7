"""Simulated takes as the judge and the live views get them. The benchmark uses these too."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import soundfile

from sessions.live import Signal
from sessions.names import parse_trial
from sessions.records import StreamRecord, Timing, TrialRecord
from sessions.session import Trial
from sim.hardware.intel5300 import Intel5300
from sim.hardware.soundcard import SoundCard
from sim.world import Cue, World

PRE_ROLL_S, PREVIEW_S = 0.4, 0.1


@dataclass
class SimulatedTake:
    world: World
    name: str
    mistake: str | None = None
    duration_s: float | None = None

    def __post_init__(self):
        cue = Cue(trial=self.name, since=-5, mistake=self.mistake, duration_s=self.duration_s)
        self.world.cue(cue)
        self.rig, self.id, self.scene = (
            self.world.rig,
            parse_trial(self.name),
            self.world.scene(cue),
        )
        self.end = self.scene.duration_s + (1.2 if self.id.path else 0)
        self.signals = {link.name: self._render(link) for link in self.rig.links()}

    def _render(self, link):
        if link.modality == "wifi":
            packets = Intel5300(self.world, link.receiver).receive(-PRE_ROLL_S, self.end)
            rows = np.frombuffer(packets.log, np.uint8).reshape(len(packets.times), -1)
            first = packets.times[0]
            return Signal(first, self.rig.wifi.packet_rate, rows, packets.times - first)
        card = SoundCard(self.world, link.receiver, -PRE_ROLL_S)
        count = round((self.end + PRE_ROLL_S) * card.sample_rate)
        return Signal(-PRE_ROLL_S, card.sample_rate, card.record(0, count))

    def previews(self, modality=""):
        """(now, device, signal), as the coordinator would pass them on."""
        edges = np.arange(-PRE_ROLL_S, self.end, PREVIEW_S)
        marks = {name: np.searchsorted(s.times(), edges) for name, s in self.signals.items()}
        for step, now in enumerate(edges[1:]):
            for name, signal in self.signals.items():
                if name.startswith(modality):
                    yield now, name, part(signal, *marks[name][step : step + 2])

    def trial(self, folder, *, start=-PRE_ROLL_S, stop=None, called=None, ends=(), error_s=1e-4):
        """Write the files. `ends` gives devices that stop delivering early, with the time."""
        stop = self.scene.duration_s if stop is None else stop
        files, streams = {}, {}
        for name, whole in self.signals.items():
            signal = part(
                whole, *np.searchsorted(whole.times(), [start, dict(ends).get(name, stop)])
            )
            files[name] = folder / name.replace("/", "-")
            if name.startswith("wifi"):
                files[name].write_bytes(signal.samples.tobytes())
            else:
                soundfile.write(files[name], signal.samples, signal.rate, "PCM_16", format="WAV")
            streams[name] = StreamRecord(timing=Timing(start_s=signal.start, uncertainty_s=error_s))
        name = called or self.name
        record = TrialRecord(trial=name, started=datetime.now(), duration_s=stop, streams=streams)
        (folder / "record.json").write_text(record.model_dump_json())
        return Trial(parse_trial(name), files, lambda _: self.rig, folder / "record.json")


def part(signal, first, last):
    if signal.offsets is None:
        return Signal(signal.start + first / signal.rate, signal.rate, signal.samples[first:last])
    offset = signal.offsets[min(first, len(signal.offsets) - 1)]
    offsets = signal.offsets[first:last] - offset
    return Signal(signal.start + offset, signal.rate, signal.samples[first:last], offsets)
