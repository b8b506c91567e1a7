"""The function that an export maps over trials."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from rigs import XgaitError
from sessions import layout
from sessions.formats.recordings import recording_parts
from sessions.records import FileEntry, LateRecord, TrialRecord
from sessions.session import Trial
from sessions.storage import staging
from sessions.storage.atomic import checksum
from sessions.storage.verify import check_file
from xgait_proc.analysis import Analysis
from xgait_proc.batch.arrays import encode_arrays, trial_arrays
from xgait_proc.export.choices import ARRAYS_FOLDER, ExportOptions
from xgait_proc.export.clips import write_without_metadata
from xgait_proc.export.redaction import device_names, public_findings, public_record, public_stream
from xgait_proc.links import matching_links
from xgait_proc.modalities.registry import find_modality


@dataclass(frozen=True)
class ExportJob:
    """One trial to export."""

    trial: Trial
    session: Path
    out: Path
    """The folder of the trial's room within the export."""
    rig_sha256: str | None
    choices: ExportOptions


@dataclass
class ExportOutcome:
    """What a worker returns for a trial."""

    digests: dict[Path, str] = field(default_factory=dict)
    """The checksum of each file that was written."""
    problem: str | None = None
    """Why the trial is left out."""


def export_trial(job: ExportJob) -> ExportOutcome:
    """Write a trial. The caller removes whatever a failed one leaves behind."""
    try:
        return ExportOutcome(_Exporter(job).run())
    except XgaitError as error:
        return ExportOutcome(problem=str(error))


class _Exporter:
    """Writes one trial's files, and keeps their checksums."""

    def __init__(self, job: ExportJob) -> None:
        self._job = job
        self._trial = job.trial
        self._included = job.choices.included
        self._links = [link.name for link in job.trial.links()]
        unplaced = () if job.trial.has_rig else self._links
        self._names = device_names(job.trial.rig, job.choices.links, self._included, unplaced)
        self._digests: dict[Path, str] = {}

    def run(self) -> dict[Path, str]:
        session = self._job.session
        records = staging.records_of(session, self._trial.id)
        sources = self._sources(records)
        # New checksums must not vouch for a file that has gone bad since it was recorded.
        for entry in (entry for record in records for entry in record.files):
            if session / entry.path in sources and (problem := check_file(session, entry)):
                raise XgaitError(problem)
        if "dataset" in self._job.choices.formats:
            written = {
                source: self._publish(source, device, ending)
                for source, (device, ending) in sources.items()
            }
            for record in records:
                paths = (session / entry.path for entry in record.files)
                files = tuple(written[path] for path in paths if path in written)
                self._write_record(record, files)
        self._write_arrays()
        return self._digests

    def _sources(self, records: list[TrialRecord | LateRecord]) -> dict[Path, tuple[str, str]]:
        """Return each file to publish, with its device and what follows the trial's name."""
        trial = self._trial
        found = {
            part: (device, part.suffix.lower())
            for device, file in trial.files.items()
            for part in recording_parts(file)
        }
        # Records also list what has vanished, later parts of clips, and outside devices' files.
        for path in (PurePosixPath(entry.path) for record in records for entry in record.files):
            device = path.parent.name
            ending = path.name.removeprefix(str(trial.id))
            if device in layout.RECEIVER_SUFFIXES:
                device = f"{device}/{path.stem.rpartition('-')[2]}"
                ending = path.suffix
            found[self._job.session / path] = device, ending
        truth = {
            layout.TRUTH_FOLDER: trial.truth_file,
            layout.TRUTH_TIMES_FOLDER: trial.truth_times_file,
        }
        found |= {file: (folder, ".npy") for folder, file in truth.items() if file}
        published = {*self._names, *truth}
        return {
            file: (device, ending)
            for file, (device, ending) in found.items()
            if device in published
        }

    def _publish(self, source: Path, device: str, ending: str) -> FileEntry:
        if not source.is_file():
            raise XgaitError(f"{source}: missing. Restore it from a copy.")
        modality = find_modality(device) if device in self._links else None
        if modality:
            ending = ending.rpartition(".")[0] + modality.published_suffix(source)
        path = layout.device_file(self._trial.id, self._names.get(device, device), ending)
        target = self._place(path)
        if modality:
            modality.publish(source, target, device, self._trial.rig, self._included)
        elif device == "video":
            write_without_metadata(source, target, with_sound="speech" in self._included)
        else:
            shutil.copyfile(source, target)
        return FileEntry(path=str(path), size=target.stat().st_size, sha256=self._note(target))

    def _write_record(self, record: TrialRecord | LateRecord, files: tuple[FileEntry, ...]) -> None:
        public: TrialRecord | LateRecord
        if isinstance(record, TrialRecord):
            changes = {"files": files, "rig_sha256": self._job.rig_sha256}
            public = public_record(record, self._names, self._included).model_copy(update=changes)
        elif files:
            public = LateRecord(
                trial=record.trial,
                source=self._names.get(record.source, record.source),
                stream=public_stream(record.stream, self._included),
                files=files,
                findings=public_findings(record.findings, self._names),
            )
        else:
            return
        file = self._place(staging.record_path(public))
        file.write_bytes(public.model_dump_json(exclude_none=True).encode() + b"\n")
        self._note(file)

    def _write_arrays(self) -> None:
        choices = self._job.choices
        if suffixes := [kind for kind in choices.formats if kind in ("mat", "npz")]:
            links = matching_links(self._links, choices.links)
            analysis = Analysis(self._trial, method=choices.method, links=links)
            arrays = trial_arrays(analysis, self._names, choices.directions)
            for suffix in suffixes:
                file = self._place(PurePosixPath(ARRAYS_FOLDER, f"{self._trial.id}.{suffix}"))
                file.write_bytes(encode_arrays(arrays, suffix))
                self._note(file)

    def _place(self, path: PurePosixPath) -> Path:
        (self._job.out / path).parent.mkdir(parents=True, exist_ok=True)
        return self._job.out / path

    def _note(self, file: Path) -> str:
        self._digests[file] = checksum(file)
        return self._digests[file]
