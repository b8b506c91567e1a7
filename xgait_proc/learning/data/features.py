"""Each capture's input, made once and kept on disk for training to stream from."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from rigs import XgaitError
from sessions.formats.recordings import recording_parts
from sessions.storage.atomic import checksum, write_atomically
from xgait_proc.batch.cache import TrialCache, file_state, make_key
from xgait_proc.batch.parallel import map_items
from xgait_proc.dsp.link_spectrum import UnusableLinkError
from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.data.feature_files import StoredFeatures, encode_features, read_stored
from xgait_proc.learning.data.samples import Shapes
from xgait_proc.learning.inputs import fr3, gait, images, motion, motion_spectrum, published
from xgait_proc.learning.inputs.gait_cycle.descriptor import gait_cycle
from xgait_proc.learning.inputs.source import Source, is_labelled_as_walk
from xgait_proc.learning.inputs.spec import InputSpec, Parts
from xgait_proc.learning.models.names import is_own
from xgait_proc.learning.models.own.maker import ModelMaker, NamedMaker

MAX_FRAMES = 512
"""The length of an image, which is half a minute of Doppler. A longer capture gives its middle."""
MAX_VALUE = 6e4
"""Images are stored in half precision, which overflows a little above this."""
NO_WALK = "the links show no motion, so it holds no walk"
NO_LABELLED_WALK = f"{NO_WALK}; if it is meant to be still, give it an activity such as sit"

_MAKERS: dict[str, Callable[[Source], Parts]] = {
    "doppler": images.doppler,
    "ppvp": images.ppvp,
    "body-ppvp": images.ppvp,
    "fused-ppvp": images.ppvp,
    "gbvp": published.gbvp,
    "bvp": published.bvp,
    "acousticid": published.acousticid,
    "csi": images.csi,
    "fr3": fr3.fr3,
    "gait": gait.gait,
    "gait-cycle": gait_cycle,
    "motion": motion.motion,
    "motion-spectrum": motion_spectrum.motion_spectrum,
    "fr3-summary": fr3.fr3_summary,
}

Progress = Callable[[str, int, int], None]
"""Takes a stage's name, and how much of it is done out of how much."""


def quiet(stage: str, done: int, total: int) -> None:
    """Show no progress."""


@dataclass(frozen=True)
class RunContext:
    """Where work is kept and where it runs."""

    out: Path
    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress = quiet
    makers: dict[str, ModelMaker] = field(default_factory=dict)
    """The user's own models, by the names that runs give them."""

    def model(self, name: str) -> str | ModelMaker:
        """Return one of our names as it is, or the user's model, imported when first named."""
        if not is_own(name):
            return name
        if name not in self.makers:
            self.makers[name] = NamedMaker(name)
        return self.makers[name]

    def show_training(self, share: float) -> None:
        self.progress("Training (%)", int(100 * share), 100)


def extract(
    captures: Sequence[CaptureEntry], spec: InputSpec, context: RunContext
) -> list[StoredFeatures]:
    """Make the features that `context.out` lacks. An unusable capture stops nothing."""
    jobs = [_Job(capture, spec, context.out.absolute()) for capture in captures]
    found = {index: stored for index, job in enumerate(jobs) if (stored := read_stored(job.file))}
    todo = [index for index in range(len(jobs)) if index not in found]
    made = map_items(
        _make,
        [jobs[index] for index in todo],
        on_crash=lambda job: _unusable("it crashed its worker, perhaps for want of memory"),
        jobs=context.jobs,
        scheduler=context.scheduler,
    )
    for number, stored in made:
        found[todo[number]] = stored
        context.progress(f"Features ({spec.name})", len(found), len(jobs))
    layouts = Counter(stored.layout for stored in found.values() if stored.shapes)
    usual_layout = max(layouts, key=layouts.__getitem__, default=None)
    for index, stored in found.items():
        if stored.shapes and stored.layout != usual_layout:
            found[index] = _unusable(
                "its bands, streams or subcarriers differ from most other captures'"
            )
    return [found[index] for index in range(len(jobs))]


def recording_file(file: Path) -> Path:
    """Return the file that holds a link's samples, which in SigMF is the second of a pair."""
    return recording_parts(file)[-1]


def sample_shapes(stored: Sequence[StoredFeatures]) -> Shapes:
    """Return the shape of one sample. An image is as long as the longest of these captures."""
    shapes = {}
    for part in stored[0].shapes:
        _, *shape = np.max([each.shapes[part] for each in stored], axis=0).tolist()
        is_image = len(shape) == 3
        if is_image:
            shape[1] = min(shape[1], MAX_FRAMES)
        shapes[part] = tuple(shape)
    return shapes


@dataclass(frozen=True)
class _Job:
    capture: CaptureEntry
    spec: InputSpec
    out: Path

    @property
    def sources(self) -> dict[str, Path]:
        return {link: file for link, file in self.capture.files.items() if link in self.spec.links}

    @property
    def file(self) -> Path:
        trial = self.capture.trial
        rig = self.capture.rig
        states = [
            (link, str(file), file_state(file), file_state(recording_file(file)))
            for link, file in self.sources.items()
        ]
        setting: object = is_labelled_as_walk(self.capture, self.spec)
        if trial and rig:
            setting = rig.model_dump_json(), file_state(trial.record_file)
        key = make_key(self.spec, states, setting)
        return self.out / "features" / self.spec.name / f"{key}.safetensors"


def _unusable(reason: str) -> StoredFeatures:
    return StoredFeatures(problems={"capture": reason})


def _make(job: _Job) -> StoredFeatures:
    name = hashlib.sha256(job.capture.name.encode(errors="replace")).hexdigest()[:24]
    store = TrialCache(job.out / "features" / "spectra" / f"{name}.npz")
    source = Source(job.capture, job.spec, store)
    files = job.sources
    try:
        if source.lacks_its_walk():
            return _unusable(NO_WALK if job.capture.trial else NO_LABELLED_WALK)
        parts = _MAKERS[job.spec.name](source)
        # Empty and broken files are all alike, without being copies of one recording.
        used = [link for link in job.spec.links if link in files and link not in source.problems]
        digests = {link: checksum(recording_file(files[link])) for link in used}
        fingerprints = {link: source.fingerprint(link) for link in used}
    except (UnusableLinkError, XgaitError, OSError) as problem:
        return _unusable(str(problem))
    if not source.problems:  # The stored reasons would name paths.
        store.save()
    precision = np.float16 if job.spec.is_image else np.float32
    arrays = {part: a.clip(-MAX_VALUE, MAX_VALUE).astype(precision) for part, a in parts.items()}
    # A model's folder keeps this file, and must not tell where the recordings are.
    problems = dict(source.problems)
    for file in files.values():
        problems = {link: text.replace(str(file), file.name) for link, text in problems.items()}
    write_atomically(job.file, encode_features(arrays, fingerprints, digests, problems), sync=False)
    return read_stored(job.file) or _unusable(f"{job.file} could not be read back")
