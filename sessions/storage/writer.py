"""The one writer of a session. Nothing that it has been given is ever lost or overwritten."""

import shutil
import threading
import uuid
from collections.abc import Callable, Iterable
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
from sessions.storage.history import TakeSummary, read_take
from sessions.storage.second_copy import check_second_copy, update_second_copy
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
    """The rig and plan that a session was last recorded with."""
    read_info(folder)
    rig, plan = (
        folder / name(layout.latest_version(folder, name) or 1)
        for name in (layout.rig_version_file, layout.plan_version_file)
    )
    return load_model(rig, Rig), load_model(plan, Plan)


class SessionWriter:
    """Holds a session's lock, and finishes what a crash left half done. Threads may share it."""

    def __init__(self, folder: Path, new: SessionInfo | None = None) -> None:
        """Open an existing session. Use `start` for one that may be new."""
        self.folder = folder
        self.changes: list[str] = []
        """How the rig and plan given to `start` differ from those of the last run."""
        self._mutex = threading.RLock()
        self._uncopied = {PurePosixPath()}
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
        _check_folder(folder, simulated, seed)
        make_folder(folder)
        new = SessionInfo(
            id=uuid.uuid4().hex[:8],
            created=staging.now(),
            software=f"xgait {version('xgait')}",
            simulated=simulated,
            seed=seed,
        )
        writer = cls(folder, new)
        try:
            writer._use_second_copy(second_copy)
            writer._use("rig", rig, layout.rig_version_file)
            writer._use("plan", plan, layout.plan_version_file)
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
        """Put a calibration in force from now on, and give its version."""
        latest = self.calibration_version or 0
        file = self.folder / layout.calibration_version_file(latest)
        if latest and file.read_bytes() == text.encode():
            return latest
        self.save(layout.calibration_version_file(latest + 1), text)
        return latest + 1

    def save(self, path: str | PurePosixPath, text: str) -> None:
        """Write a small file that belongs to no take."""
        write_atomically(self.folder / path, text)
        with self._mutex:
            self._uncopied.add(PurePosixPath(path))

    def stage(self, tag: str = "") -> Stage:
        """A fresh place for a new take's files, or for late ones."""
        take = f"{self.info.id}-{tag}{staging.unique_name()}"
        stage = Stage(self.folder / layout.INCOMING_FOLDER / take, take)
        make_folder(stage.folder)
        return stage

    def stages(self) -> list[Stage]:
        """Those neither accepted nor rejected, oldest first."""
        folders = sorted(self.folder.glob(f"{layout.INCOMING_FOLDER}/[!.]*"))
        return [Stage(folder, folder.name) for folder in folders]

    def accept(self, stage: Stage, record: TrialRecord) -> TrialRecord:
        """Make the staged files a trial. An earlier take of it goes to `rejected/`.

        The take, its files and the versions in force are filled in if the record omits them.
        """
        record = self._complete(stage, record)
        with self._mutex:
            staging.write_record(stage.folder, record)
            self._move_in(stage.folder, record)
        return record

    def reject(
        self, stage: Stage, record: TrialRecord | LateRecord, kind: RejectionKind, reason: str
    ) -> Path:
        """Keep a take or late files that do not count, and say where."""
        record = self._complete(stage, record) if isinstance(record, TrialRecord) else record
        rejection = Rejection(trial=record.trial, kind=kind, reason=reason, when=staging.now())
        with self._mutex:
            # The reason goes first: a stage that has a record alone is one to accept.
            write_atomically(
                stage.folder / layout.REJECTION_FILE, rejection.model_dump_json(indent=1)
            )
            staging.write_record(stage.folder, record)
            return self._move_aside(stage, record.trial)

    def retire(self, trial: TrialId, kind: RejectionKind, reason: str) -> None:
        """Move an accepted trial and its late files to `rejected/`."""
        with self._mutex:
            if not (records := staging.records_of(self.folder, trial)):
                raise XgaitError(f"{trial} has not been recorded in {self.folder}.")
            take = records[0].take if isinstance(records[0], TrialRecord) else None
            self._move_out(staging.paths_of(records), take, str(trial), kind, reason)

    def attach(self, stage: Stage, record: LateRecord) -> LateRecord:
        """Tie staged files to a take, by default the trial's accepted one.

        They follow the take if it has been rejected. What the same source attached earlier goes
        to `rejected/`.
        """
        record = record.model_copy(update={"files": record.files or stage.entries()})
        with self._mutex:
            if record.take is None:
                records = staging.records_of(self.folder, staging.trial_of(record))
                if not records:
                    raise XgaitError(f"{record.trial} has not been recorded in {self.folder}.")
                record = record.model_copy(update={"take": records[0].take})
            root = staging.root_of(self.folder, staging.trial_of(record), record.take)
            if root != self.folder and any((root / p).exists() for p in staging.paths_of([record])):
                self.reject(stage, record, "failed", f"More of {record.source} for {root.name}.")
            else:
                staging.write_record(stage.folder, record)
                self._move_in(stage.folder, record)
        return record

    def summary(self, trial: TrialId, take: str) -> TakeSummary | None:
        with self._mutex:
            return read_take(self.folder, trial, take)

    def intact(self, trial: TrialId, take: str, paths: Iterable[PurePosixPath]) -> set[str]:
        """Of a take's files at these paths, the checksums of those recorded and still sound."""
        wanted = set(map(str, paths))
        with self._mutex:
            root = staging.root_of(self.folder, trial, take)
            records = [r for r in staging.records_of(root, trial) if r.take == take]
        entries = [entry for record in records for entry in record.files if entry.path in wanted]
        return {entry.sha256 for entry in entries if not check_file(root, entry)}

    def back_up(self) -> None:
        """Bring the second copy, if there is one, up to date."""
        with self._mutex:
            changed, self._uncopied = self._uncopied, set()
        if self.info.second_copy and changed:
            try:
                check_second_copy(self.folder, Path(self.info.second_copy), self.info.id)
                update_second_copy(self.folder, Path(self.info.second_copy), changed)
            except BaseException:
                with self._mutex:
                    self._uncopied |= changed
                raise

    def recover(self) -> None:
        """Finish every move that was decided before a crash or a failed write."""
        with self._mutex:
            for outgoing in list(self.folder.glob(f"{layout.OUTGOING_FOLDER}/[!.]*")):
                staging.finish_moving_out(self.folder, outgoing)
                self._uncopied.add(PurePosixPath(layout.REJECTED_FOLDER))
            for stage in self.stages():
                record = None if PRACTICE in stage.take else staging.staged_record(stage.folder)
                if (rejection := stage.folder / layout.REJECTION_FILE).exists():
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
        if root == self.folder:
            earlier = staging.records_of(root, trial)
            if isinstance(record, LateRecord):
                same = [r for r in earlier if staging.record_path(r) == staging.record_path(record)]
                reason = f"A later {record.source} was attached."
                self._move_out(staging.paths_of(same), None, record.trial, "replaced", reason)
            elif earlier:
                self.retire(trial, "replaced", f"Recorded again as take {record.take}.")
            waiting = [path for path in staging.paths_of([record]) if (stage / path).exists()]
            strays = [path for path in waiting if (root / path).exists()]
            self._move_out(strays, None, record.trial, "unrecorded", "No record listed these.")
        staging.move_in(stage, root, record)
        within = PurePosixPath(root.relative_to(self.folder).as_posix())
        self._uncopied.update(within / path for path in staging.paths_of([record]))

    def _move_out(
        self, paths: list[str], take: str | None, trial: str, kind: RejectionKind, reason: str
    ) -> None:
        if paths:
            rejection = Rejection(trial=trial, kind=kind, reason=reason, when=staging.now())
            name = take or staging.unique_name()
            self._uncopied.add(staging.move_out(self.folder, paths, name, rejection))

    def _move_aside(self, stage: Stage, trial: str) -> Path:
        target = layout.rejected_folder(trial, stage.take)
        move(stage.folder, self.folder / target)
        self._uncopied.add(target)
        return self.folder / target

    def _use_second_copy(self, copy: Path | None) -> None:
        if folder := copy.resolve() if copy else self.info.second_copy:
            check_second_copy(self.folder, Path(folder), self.info.id)
            self.info = self.info.model_copy(update={"second_copy": str(folder)})
            self.save(layout.SESSION_FILE, dump_model(self.info))

    def _use(self, what: str, model: BaseModel, name: Callable[[int], PurePosixPath]) -> None:
        if latest := layout.latest_version(self.folder, name):
            stored = load_model(self.folder / name(latest), type(model))
            before, after = (each.model_dump(mode="json") for each in (stored, model))
            if not (changes := _differences(before, after, what)):
                return
            self.changes += changes
        note = f"# As recorded. To change the {what}, edit a copy and resume the session with it.\n"
        self.save(name(latest + 1), note + dump_model(model))


def _check_folder(folder: Path, simulated: bool, seed: int | None) -> None:
    if folder.exists() and not folder.is_dir():
        raise XgaitError(f"{folder} is a file. Name a folder to record into.")
    if (folder / layout.SESSION_FILE).exists():
        if (info := read_info(folder)).simulated != simulated:
            held, way = ("real", "without") if simulated else ("simulated", "with")
            raise XgaitError(
                f"{folder} holds {held} trials, and real and simulated ones are never mixed. "
                f"Resume it {way} --sim, or choose another folder."
            )
        if seed not in (None, info.seed or 0):
            raise XgaitError(
                f"{folder} was simulated with seed {info.seed or 0}, and seed {seed} would bring "
                "other people. Resume it with its own seed, or choose another folder."
            )
    elif found := [
        file.name
        for pattern in (layout.RIG_FILE, str(layout.plan_version_file(1)), "user[0-9]*")
        for file in folder.glob(pattern)
    ]:
        raise XgaitError(
            f"{folder} already holds '{found[0]}' and is not a session that xgait recorded. "
            "Choose a new folder."
        )


def _differences(before: Any, after: Any, key: str) -> list[str]:
    if isinstance(before, dict) and isinstance(after, dict):
        return [
            line
            for name in before | after
            for line in _differences(before.get(name), after.get(name), f"{key}.{name}")
        ]
    if before == after:
        return []
    if before is None or after is None:
        return [f"{key}: {'added' if before is None else 'removed'}"]
    return [f"{key}: {before!s:.100} -> {after!s:.100}"]
