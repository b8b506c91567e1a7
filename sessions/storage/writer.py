"""The one writer of a session. Nothing that it has been given is ever lost or overwritten."""

import shutil
import threading
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any, Self

from filelock import FileLock, Timeout
from pydantic import BaseModel

from rigs import Rig, XgaitError, dump_model, load_model
from sessions import layout
from sessions.names import TrialId
from sessions.plan import Plan
from sessions.records import LateRecord, Rejection, RejectionKind, SessionInfo, TrialRecord
from sessions.storage import staging
from sessions.storage.atomic import checksum, make_folder, move, write_atomically
from sessions.storage.backup import update_second_copy
from sessions.storage.history import TakeSummary, read_take
from sessions.storage.privacy import close_to_others
from sessions.storage.resuming import (
    check_folder,
    check_levels_stay,
    claim_folder,
    differences,
    make_session_private,
    new_session_id,
)
from sessions.storage.second_copy import find_second_copy
from sessions.storage.staging import Stage
from sessions.storage.verify import check_file

PRACTICE = "practice-"
"""The tag of a stage that never enters the session."""


def read_info(folder: Path) -> SessionInfo:
    if not (folder / layout.SESSION_FILE).is_file():
        raise XgaitError(
            f"{folder} has no {layout.SESSION_FILE}, so xgait did not record it and will not "
            "write into it. Check the path."
        )
    return load_model(folder / layout.SESSION_FILE, SessionInfo)


def stored_setup(folder: Path) -> tuple[Rig, Plan]:
    """Return the rig and plan that a session was last recorded with."""
    read_info(folder)
    rig = layout.rig_version_file(layout.latest_version(folder, layout.rig_version_file) or 1)
    plan = layout.plan_version_file(layout.latest_version(folder, layout.plan_version_file) or 1)
    return load_model(folder / rig, Rig), load_model(folder / plan, Plan)


class SessionWriter:
    """Holds a session's lock, and finishes what a crash left half done. Threads may share it."""

    def __init__(self, folder: Path, new: SessionInfo | None = None) -> None:
        """Open an existing session. Use `start` for one that may be new."""
        self.folder = folder
        self.changes: list[str] = []
        """How the rig and plan given to `start` differ from those of the last run."""
        self.notices: list[str] = []
        """What else the operator should hear when recording starts."""
        self.mutex = threading.RLock()
        """Held while takes move. Hold it to make several steps one for other threads."""
        self._copying = threading.Lock()
        self._uncopied = {PurePosixPath()}
        """Files and folders that the second copy may lack. At first that is the whole session."""
        if new is None:
            read_info(folder)
        self._lock = FileLock(folder / layout.LOCK_FILE, thread_local=False)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise XgaitError(
                f"Another xgait is writing to {folder}. Stop it first, or choose another folder."
            ) from None
        try:
            if new and not (folder / layout.SESSION_FILE).exists():
                self.save(layout.SESSION_FILE, dump_model(new))
            self.info = read_info(folder)
            self.recover()
        except BaseException:
            self.close()
            raise

    @classmethod
    def start(
        cls,
        folder: Path,
        rig: Rig,
        plan: Plan,
        *,
        simulated: bool = False,
        seed: int | None = None,
        second_copy: Path | None = None,
    ) -> Self:
        """Begin a session or resume it, storing the rig and plan again if they have changed."""
        check_folder(folder, simulated, seed)
        check_levels_stay(folder, plan)
        make_session_private(folder)
        new = SessionInfo(
            id=new_session_id(),
            created=staging.now(),
            software=f"xgait {version('xgait')}",
            simulated=simulated,
            seed=seed,
        )
        writer = cls(folder, new)
        try:
            writer.info, writer.notices = claim_folder(folder, writer.info, second_copy)
            writer._store_version("rig", rig, layout.rig_version_file)
            writer._store_version("plan", plan, layout.plan_version_file)
        except BaseException:
            writer.close()
            raise
        return writer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._lock.release()

    @property
    def rig_version(self) -> int:
        return layout.latest_version(self.folder, layout.rig_version_file)

    @property
    def calibration_version(self) -> int | None:
        return layout.latest_version(self.folder, layout.calibration_version_file) or None

    def add_calibration(self, text: str) -> int:
        """Put a calibration in force from now on, and return its version."""
        latest = self.calibration_version or 0
        file = self.folder / layout.calibration_version_file(latest)
        if latest and file.read_bytes() == text.encode():
            return latest
        self.save(layout.calibration_version_file(latest + 1), text)
        return latest + 1

    def save(self, path: str | PurePosixPath, text: str) -> None:
        """Write a small file that belongs to no take."""
        write_atomically(self.folder / path, text)
        close_to_others(self.folder / path)
        with self.mutex:
            self._uncopied.add(PurePosixPath(path))

    def stage(self, tag: str = "") -> Stage:
        """Create a stage for a new take's files, or for late ones."""
        take = f"{self.info.id}-{tag}{staging.unique_name()}"
        stage = Stage(self.folder / layout.INCOMING_FOLDER / take, take)
        make_folder(stage.folder)
        close_to_others(stage.folder)
        return stage

    def stages(self) -> list[Stage]:
        """List the stages that are neither accepted nor rejected, oldest first."""
        folders = sorted(self.folder.glob(f"{layout.INCOMING_FOLDER}/[!.]*"))
        return [Stage(folder, folder.name) for folder in folders]

    def accept(self, stage: Stage, record: TrialRecord) -> TrialRecord:
        """Make the staged files a trial. An earlier take of it goes to `rejected/`.

        The take, its files and the versions in force are filled in if the record omits them.
        """
        record = self._complete(stage, record)
        with self.mutex:
            staging.write_record(stage.folder, record)
            self._move_in(stage.folder, record)
        return record

    def reject(
        self, stage: Stage, record: TrialRecord | LateRecord, kind: RejectionKind, reason: str
    ) -> Path:
        """Keep a take or late files that do not count, and return their folder."""
        record = self._complete(stage, record) if isinstance(record, TrialRecord) else record
        rejection = Rejection(trial=record.trial, kind=kind, reason=reason, when=staging.now())
        with self.mutex:
            # The reason is written first, as recovery accepts a stage that has only a record.
            write_atomically(
                stage.folder / layout.REJECTION_FILE, rejection.model_dump_json(indent=1)
            )
            staging.write_record(stage.folder, record)
            return self._move_aside(stage, record.trial)

    def retire(self, trial: TrialId, kind: RejectionKind, reason: str) -> None:
        """Move an accepted trial and its late files to `rejected/`."""
        with self.mutex:
            if not (records := staging.records_of(self.folder, trial)):
                raise XgaitError(f"{trial} has not been recorded in {self.folder}.")
            take = records[0].take if isinstance(records[0], TrialRecord) else None
            self._move_out(staging.paths_of(records), take, str(trial), kind, reason)

    def bring_back(self, rejected: Path, record: TrialRecord | LateRecord) -> None:
        """Move a folder under `rejected/` into the session, with this as its record.

        What the session has in its place goes to `rejected/`.
        """
        stage = self.folder / layout.INCOMING_FOLDER / rejected.name.partition(".")[2]
        trial = staging.trial_of(record)
        with self.mutex:
            self._uncopied.add(staging.set_aside_unlisted(self.folder, rejected, trial))
            move(rejected, stage)
            staging.write_record(stage, record)
            # Until the reason is gone, recovery puts the stage back under rejected/.
            (stage / layout.REJECTION_FILE).unlink(missing_ok=True)
            self._move_in(stage, record)

    def attach(self, stage: Stage, record: LateRecord) -> LateRecord:
        """Attach staged files to a take, by default the trial's accepted one.

        They follow the take if it has been rejected. What the same source attached earlier goes
        to `rejected/`.
        """
        record = record.model_copy(update={"files": record.files or stage.entries()})
        with self.mutex:
            if record.take is None:
                records = staging.records_of(self.folder, staging.trial_of(record))
                if not records:
                    raise XgaitError(f"{record.trial} has not been recorded in {self.folder}.")
                record = record.model_copy(update={"take": records[0].take})
            root = staging.root_of(self.folder, staging.trial_of(record), record.take)
            is_taken = any((root / path).exists() for path in staging.paths_of([record]))
            if root != self.folder and is_taken:
                self.reject(stage, record, "failed", f"More of {record.source} for {root.name}.")
            else:
                staging.write_record(stage.folder, record)
                self._move_in(stage.folder, record)
        return record

    def summary(self, trial: TrialId, take: str) -> TakeSummary | None:
        with self.mutex:
            return read_take(self.folder, trial, take)

    def intact(
        self, trial: TrialId, take: str, paths: Iterable[PurePosixPath]
    ) -> dict[PurePosixPath, str]:
        """Read a take's files at these paths, and return those that match its records.

        :return: each one's checksum, by where it now lies in the session.
        """
        wanted = set(map(str, paths))
        with self.mutex:
            root = staging.root_of(self.folder, trial, take)
            records = [each for each in staging.records_of(root, trial) if each.take == take]
        entries = [entry for record in records for entry in record.files if entry.path in wanted]
        return {
            self._relative(root / entry.path): entry.sha256
            for entry in entries
            if not check_file(root, entry)
        }

    def back_up(self, reread: Mapping[PurePosixPath, str] | None = None) -> None:
        """Return only once the second copy, if there is one, has everything stored so far.

        :param reread: files whose copies must have these checksums, even if made earlier.
        """
        if not self.info.second_copy:
            return
        with self._copying:
            # A take may move to rejected/ while it is being copied, which adds to the work.
            while True:
                with self.mutex:
                    changed = self._uncopied
                    self._uncopied = set()
                if not changed and not reread:
                    return
                try:
                    if copy := find_second_copy(self.folder):
                        update_second_copy(self.folder, copy, changed, reread or {})
                        find_second_copy(self.folder)  # The disk must not have gone meanwhile.
                except BaseException:
                    with self.mutex:
                        self._uncopied |= changed
                    raise
                reread = None

    def recover(self) -> None:
        """Finish every move that was decided before a crash or a failed write."""
        with self.mutex:
            if any(self.folder.glob(f"{layout.OUTGOING_FOLDER}/[!.]*")):
                staging.finish_all_moving_out(self.folder)
                self._uncopied.add(PurePosixPath(layout.REJECTED_FOLDER))
            for stage in self.stages():
                record = None if PRACTICE in stage.take else staging.staged_record(stage.folder)
                rejection = stage.folder / layout.REJECTION_FILE
                if rejection.exists():
                    if record:
                        self._move_aside(stage, record.trial)
                    else:
                        rejection.unlink()
                elif record:
                    self._move_in(stage.folder, record)

    def discard(self, stage: Stage) -> None:
        """Drop a stage whose files are practice, or copies of what is kept elsewhere."""
        shutil.rmtree(stage.folder, ignore_errors=True)

    def _complete(self, stage: Stage, record: TrialRecord) -> TrialRecord:
        known: dict[str, Any] = {
            "rig_version": self.rig_version,
            "calibration_version": self.calibration_version,
            "simulated": self.info.simulated,
        }
        update = {key: value for key, value in known.items() if key not in record.model_fields_set}
        rig = self.folder / layout.rig_version_file(update.get("rig_version", record.rig_version))
        update |= {"take": stage.take, "rig_sha256": checksum(rig)}
        return record.model_copy(update=update | {"files": record.files or stage.entries()})

    def _move_in(self, stage: Path, record: TrialRecord | LateRecord) -> None:
        trial = staging.trial_of(record)
        root = staging.root_of(self.folder, trial, record.take)
        waiting = staging.staged_paths(stage, trial)
        if root == self.folder:
            earlier = staging.records_of(root, trial)
            if isinstance(record, LateRecord):
                same = [r for r in earlier if staging.record_path(r) == staging.record_path(record)]
                reason = f"A later {record.source} was attached."
                self._move_out(staging.paths_of(same), None, record.trial, "replaced", reason)
            elif any(each.take != record.take for each in earlier):
                how = "The operator accepted" if record.override else "Recorded again as"
                self.retire(trial, "replaced", f"{how} take {record.take}.")
            strays = [path for path in waiting if (root / path).exists()]
            self._move_out(strays, None, record.trial, "unrecorded", "No record listed these.")
        staging.move_in(stage, root, waiting)
        self._uncopied.update(self._relative(root / path) for path in waiting)
        self._uncopied.update(self._relative(root / path) for path in staging.paths_of([record]))

    def _move_out(
        self, paths: list[str], take: str | None, trial: str, kind: RejectionKind, reason: str
    ) -> None:
        if paths:
            rejection = Rejection(trial=trial, kind=kind, reason=reason, when=staging.now())
            name = take or staging.unique_name()
            self._uncopied.add(staging.move_out(self.folder, paths, name, rejection))

    def _move_aside(self, stage: Stage, trial: str) -> Path:
        target = layout.rejected_folder(trial, stage.take)
        close_to_others(stage.folder)
        move(stage.folder, self.folder / target)
        self._uncopied.add(target)
        return self.folder / target

    def _relative(self, path: Path) -> PurePosixPath:
        return PurePosixPath(*path.relative_to(self.folder).parts)

    def _store_version(
        self, what: str, model: BaseModel, name: Callable[[int], PurePosixPath]
    ) -> None:
        if latest := layout.latest_version(self.folder, name):
            stored = load_model(self.folder / name(latest), type(model))
            changes = differences(
                stored.model_dump(mode="json"), model.model_dump(mode="json"), what
            )
            if not changes:
                return
            self.changes += changes
        note = f"# As recorded. To change the {what}, edit a copy and resume the session with it.\n"
        self.save(name(latest + 1), note + dump_model(model))
