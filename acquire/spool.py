"""The base of every driver that records onto the disk of the machine it runs on."""

import re
import shutil
from abc import abstractmethod
from pathlib import Path

from acquire.clocks.clock import Clock
from acquire.device import TAKE_PATTERN, Capture, Device, DeviceError, SpooledFile, Status
from sessions.records import Finding, Verdict
from sessions.storage.atomic import (
    checksum,
    make_folder,
    make_private_folder,
    sync_file,
    write_atomically,
)
from sessions.storage.privacy import close_to_others

STEM = "data"
"""A take's files are named this plus their suffix. Others in its folder are the driver's own."""

_MANIFEST = "capture.json"

INTERRUPTED = Finding(
    check="interrupted",
    message="The device stopped before the take ended.",
    remedy="Record the trial again.",
)


class SpoolingDevice(Device):
    """Runs the life cycle, and keeps the spool and its checksums. A driver supplies the hooks."""

    def __init__(self, spool: Path, clock: Clock) -> None:
        self.spool = spool
        self.clock = clock
        self._armed: str | None = None

    @abstractmethod
    def ensure_open(self) -> None: ...

    @abstractmethod
    def ensure_closed(self) -> None: ...

    @abstractmethod
    def check(self) -> Status:
        """Return the live status. Free space is filled in unless the driver gives its own."""

    @abstractmethod
    def begin(self, folder: Path) -> None:
        """Start writing `folder / "data<suffix>"`, and return once data is arriving."""

    @abstractmethod
    def end(self, folder: Path, until: float | None) -> Capture:
        """Close the take's files and describe it. Leave `files` empty: they are found here."""

    def salvage(self, folder: Path) -> Capture:
        """Describe a take that an earlier process left unfinished, and repair its files."""
        return Capture(findings=(INTERRUPTED,))

    def download(self, folder: Path, capture: Capture) -> Capture:
        """Spend about 0.2 s on a pending take, and clear `pending` once its files are in."""
        raise NotImplementedError("a driver whose captures are pending must download them")

    def forget(self, folder: Path) -> None:
        """Delete what the hardware itself holds of a take that is being released.

        It is not called if the files that were copied from the hardware failed inspection.
        """

    def open(self) -> None:
        make_private_folder(self.spool)
        self.ensure_open()

    def close(self) -> None:
        try:
            self._interrupt()
        finally:
            self.ensure_closed()

    def read_clock(self) -> float:
        return self.clock.now()

    def status(self) -> Status:
        status = self.check()
        if status.free_bytes is not None:
            return status
        return status.model_copy(update={"free_bytes": shutil.disk_usage(self.spool).free})

    def arm(self, take: str) -> None:
        if take == self._armed:
            return
        self._interrupt()
        folder = self._folder(take)
        if folder.exists():
            raise DeviceError(f"Take {take} is already in {self.spool}.", "Start a new take.")
        make_folder(folder)
        close_to_others(folder)
        self._armed = take
        try:
            self.begin(folder)
        except BaseException:
            self._interrupt()
            raise

    def stop(self, take: str, until: float | None = None) -> Capture:
        folder = self._folder(take)
        if take == self._armed:
            self._armed = None
            return self._seal(folder, self.end(folder, until))
        if sealed := _read_manifest(folder):
            return sealed
        return self._seal(folder, self.salvage(folder)) if folder.exists() else Capture()

    def retrieve(self, take: str) -> Capture:
        capture = self.stop(take)
        folder = self._folder(take)
        return self._seal(folder, self.download(folder, capture)) if capture.pending else capture

    def held(self) -> list[str]:
        return sorted(take.name for take in self.spool.glob("*") if take.is_dir())

    def fetch(self, take: str, suffix: str, offset: int, size: int) -> bytes:
        with (self._folder(take) / f"{STEM}{suffix}").open("rb") as stream:
            stream.seek(offset)
            return stream.read(size)

    def release(self, take: str) -> None:
        folder = self._folder(take)
        if take == self._armed or not folder.exists():
            return
        capture = _read_manifest(folder)
        # A take that is released while pending is unwanted: it is practice, or was withdrawn.
        if capture and (capture.pending or _passed_inspection(capture)):
            self.forget(folder)
        shutil.rmtree(folder)

    def _folder(self, take: str) -> Path:
        if not re.fullmatch(TAKE_PATTERN, take):
            raise DeviceError(f"{take!r:.80} is not the name of a take.")
        return self.spool / take

    def _interrupt(self) -> None:
        """End a take that nobody stopped."""
        if self._armed is None:
            return
        folder = self._folder(self._armed)
        self._armed = None
        try:
            capture = self.end(folder, None)
            findings = (*capture.findings, INTERRUPTED)
            self._seal(folder, capture.model_copy(update={"findings": findings}))
        except (DeviceError, OSError):
            pass  # Without a manifest, the next `stop` salvages what is there.

    def _seal(self, folder: Path, capture: Capture) -> Capture:
        """Sync and checksum a take's files, and store the capture that lists them."""
        files = []
        if not capture.pending:
            for file in sorted(folder.glob(f"{STEM}[.-]*")):
                sync_file(file)
                suffix = file.name.removeprefix(STEM)
                size = file.stat().st_size
                files.append(SpooledFile(suffix=suffix, size=size, sha256=checksum(file)))
        capture = capture.model_copy(update={"files": tuple(files)})
        write_atomically(folder / _MANIFEST, capture.model_dump_json())
        close_to_others(folder)
        return capture


def _read_manifest(folder: Path) -> Capture | None:
    file = folder / _MANIFEST
    return Capture.model_validate_json(file.read_bytes()) if file.exists() else None


def _passed_inspection(capture: Capture) -> bool:
    has_data = bool(capture.files) and all(file.size for file in capture.files)
    return has_data and Verdict(findings=capture.findings).passed
