"""Each capture's input, made once and kept on disk for training to stream from."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from rigs import XgaitError
from sessions.formats.sigmf import DATA
from sessions.storage.atomic import checksum, write_atomically
from xgait_proc.batch.cache import TrialCache, file_state, make_key
from xgait_proc.batch.parallel import map_items
from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.inputs import fr3, gait, images, motion
from xgait_proc.learning.inputs.source import Source
from xgait_proc.learning.inputs.spec import RADIO, InputSpec, Parts

MAX_FRAMES = 512
"""Of an image; half a minute of Doppler. A longer capture gives its middle."""

_MAKERS: dict[str, Callable[[Source], Parts]] = {
    "doppler": images.doppler,
    "ppvp": images.ppvp,
    "body-ppvp": images.ppvp,
    "csi": images.csi,
    "fr3": fr3.fr3,
    "gait": gait.gait,
    "motion": motion.motion,
    "fr3-summary": fr3.fr3_summary,
}

Progress = Callable[[str, int, int], None]
"""Takes a stage's name, and how much of it is done out of how much."""


def quiet(stage: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class RunContext:
    """Where work is kept and where it runs."""

    out: Path
    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress = quiet


@dataclass(frozen=True)
class StoredFeatures:
    """One capture's feature file."""

    file: str = ""
    shapes: dict[str, list[int]] = field(default_factory=dict)
    """By part, windows first. Empty if the capture is unusable."""
    digests: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file that it was made from."""
    problems: dict[str, str] = field(default_factory=dict)
    """By masked link, or under `capture` why it is unusable."""

    @property
    def windows(self) -> int:
        return next(iter(self.shapes.values()))[0]

    @property
    def layout(self) -> tuple[tuple[str, int, int], ...]:
        """What captures must share to be learnt together: everything but their length."""
        return tuple((part, shape[1], shape[-1]) for part, shape in self.shapes.items())


def extract(
    captures: Sequence[CaptureEntry], spec: InputSpec, place: RunContext
) -> list[StoredFeatures]:
    """Make the features that `place.out` lacks. An unusable capture stops nothing."""
    jobs = [_Job(capture, spec, place.out.absolute()) for capture in captures]
    found = {index: stored for index, job in enumerate(jobs) if (stored := read_stored(job.file))}
    todo = [index for index in range(len(jobs)) if index not in found]
    made = map_items(
        _make,
        [jobs[index] for index in todo],
        on_crash=lambda job: _unusable("it crashed its worker, perhaps for want of memory"),
        jobs=place.jobs,
        scheduler=place.scheduler,
    )
    for number, stored in made:
        found[todo[number]] = stored
        place.progress(f"Features ({spec.name})", len(found), len(jobs))
    usual = Counter(stored.layout for stored in found.values() if stored.shapes).most_common(1)
    odd = _unusable("its bands, streams or subcarriers differ from most other captures'")
    ordered = (found[index] for index in range(len(jobs)))
    return [odd if stored.shapes and stored.layout != usual[0][0] else stored for stored in ordered]


def sample_shapes(stored: Sequence[StoredFeatures]) -> dict[str, tuple[int, ...]]:
    """Of one sample, by part: an image is as long as the longest of these captures."""
    shapes = {}
    for part in stored[0].shapes:
        _, *shape = np.max([each.shapes[part] for each in stored], axis=0).tolist()
        shapes[part] = (
            (shape[0], min(shape[1], MAX_FRAMES), shape[2]) if shape[2:] else tuple(shape)
        )
    return shapes


@dataclass(frozen=True)
class _Job:
    capture: CaptureEntry
    spec: InputSpec
    out: Path

    @property
    def sources(self) -> dict[str, Path]:
        files = {link: file for link, file in self.capture.files.items() if link in self.spec.links}
        return files | ({"samples": files[RADIO].with_suffix(DATA)} if RADIO in files else {})

    @property
    def file(self) -> Path:
        trial, rig = self.capture.trial, self.capture.rig
        states = [(link, str(file), file_state(file)) for link, file in self.sources.items()]
        setting = trial and rig and (rig.model_dump_json(), file_state(trial.record_file))
        key = make_key(self.spec, states, setting)
        return self.out / "features" / self.spec.name / f"{key}.safetensors"


def _unusable(reason: str) -> StoredFeatures:
    return StoredFeatures(problems={"capture": reason})


def read_stored(file: Path) -> StoredFeatures | None:
    try:
        with safe_open(file, "numpy") as stored:
            return StoredFeatures(**json.loads(stored.metadata()["facts"]) | {"file": str(file)})
    except (SafetensorError, OSError):
        return None


def _make(job: _Job) -> StoredFeatures:
    name = hashlib.sha256(job.capture.name.encode(errors="replace")).hexdigest()[:24]
    store = TrialCache(job.out / "features" / "spectra" / f"{name}.npz")
    source = Source(job.capture, job.spec, store)
    try:
        parts = _MAKERS[job.spec.name](source)
        # Empty and broken files are all alike, without being copies of one recording.
        used = [file for link, file in job.sources.items() if link not in source.problems]
        digests = {str(file): checksum(file) for file in used if file.suffix != ".sigmf-meta"}
    except (XgaitError, OSError) as problem:
        return _unusable(str(problem))
    store.save()
    kind = np.float16 if job.spec.is_image else np.float32
    arrays = {part: np.ascontiguousarray(a.clip(-6e4, 6e4), kind) for part, a in parts.items()}
    shapes = {part: list(array.shape) for part, array in arrays.items()}
    stored = StoredFeatures(str(job.file), shapes, digests, source.problems)
    write_atomically(job.file, save(arrays, {"facts": json.dumps(asdict(stored))}), sync=False)
    return stored
