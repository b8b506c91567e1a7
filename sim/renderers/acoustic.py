"""A microphone's WAV of a take."""

from pathlib import Path

import numpy as np
import soundfile

from sim.hardware.soundcard import SoundCard
from sim.renderers.base import BLOCK_S, Renderer


class AcousticRenderer(Renderer):
    suffix = ".wav"

    def write(self, file: Path) -> float:
        card = SoundCard(self.take.world, self.receiver, self.window.start)
        rate = int(card.sample_rate)
        total = round((self.window.stop - self.window.start) * rate)
        block = round(BLOCK_S * rate)
        with soundfile.SoundFile(file, "w", rate, 1, "PCM_16") as wav:
            for first in range(0, total, block):
                samples = card.record(first, min(block, total - first))
                wav.write(np.rint(samples * 32767).astype(np.int16))
        return self.window.start
