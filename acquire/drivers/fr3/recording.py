"""From bursts to a take's files, in constant memory."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from acquire.drivers.fr3.sounder import Estimates, Sounder
from acquire.drivers.fr3.sweep import Burst
from rigs.sections.fr3 import Fr3Setup
from sessions.formats.sigmf import (
    DATA,
    META,
    RAW,
    Sounding,
    to_samples,
    write_estimates_meta,
    write_raw_meta,
)


class BurstWriter:
    """Estimates, and raw bursts if asked for, with indexes from which `finish` describes them.

    :param stem: the files' path less their endings.
    :param scratch: a folder for the indexes.
    """

    def __init__(self, setup: Fr3Setup, sounder: Sounder, stem: Path, scratch: Path) -> None:
        self._setup = setup
        self._sounder = sounder
        self._slots = setup.slots
        self._stem = stem
        self._pairs = [(Path(f"{stem}{DATA}"), scratch / "slots.index")]
        if setup.raw_iq:
            self._pairs.append((Path(f"{stem}{RAW}{DATA}"), scratch / "bursts.index"))

    def add(self, bursts: Sequence[Burst]) -> tuple[np.ndarray, Estimates]:
        """Estimate and append some bursts, and return their slots and estimates."""
        places = np.array([(burst.slot, burst.tick) for burst in bursts], np.int64)
        heard = np.stack([burst.samples for burst in bursts])
        bands = self._slots.band(places[:, 0])
        estimates = self._sounder.estimate(heard, bands)
        # The lower sideband mirrors the spectrum, and raw bursts are stored as they were on air.
        mirrored = self._sounder.mirrored[bands]
        heard[mirrored] = heard[mirrored].conj()
        found = estimates.found
        parts = [(estimates.channel[found], places[found]), (heard.swapaxes(1, 2), places)]
        for (data, index), (values, rows) in zip(self._pairs, parts, strict=False):
            for file, content in (data, to_samples(values)), (index, rows.tobytes()):
                with file.open("ab") as stream:
                    stream.write(content)
        return places[:, 0], estimates

    def finish(self, hardware: str, span: tuple[int, int] | None = None) -> None:
        """Write the metadata, after cutting off whatever a crash or a full disk left half written.

        :param span: the first slot and the end. Default: those of what was written.
        """
        setup = self._setup
        shape = setup.receiver.antennas, self._sounder.window
        sizes = 4 * setup.streams * setup.subcarriers, 4 * shape[0] * shape[1]
        places, *raw = (_mend(*pair, size) for pair, size in zip(self._pairs, sizes, strict=False))
        if not len(places) and not span:
            return
        sounding = Sounding.of(setup, *(span or (int(places[0, 0]), int(places[-1, 0]) + 1)))
        write_estimates_meta(Path(f"{self._stem}{META}"), sounding, places[:, 0], hardware)
        for bursts in raw:
            write_raw_meta(Path(f"{self._stem}{RAW}{META}"), sounding, bursts, shape, hardware)


def _mend(data: Path, index: Path, size: int) -> np.ndarray:
    """Cut the data to whole rows, and return the (slot, tick) of those that both files hold."""
    for file in (data, index):
        file.touch()
    count = min(data.stat().st_size // size, index.stat().st_size // 16)
    with data.open("r+b") as stream:
        stream.truncate(count * size)
    return np.fromfile(index, np.int64, 2 * count).reshape(-1, 2)
