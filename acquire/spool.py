"""The base of every driver that records onto the disk of the machine it runs on."""

import re
import shutil
from abc import abstractmethod
from pathlib import Path

from acquire.clocks.clock import Clock
from acquire.device import TAKE_PATTERN, Capture, Device, DeviceError, SpooledFile, Status
from sessions.records import Finding
from sessions.storage.atomic import checksum, make_folder, sync_file, write_atomically

STEM = "data"
"""A take's files are named this plus their suffix. Others in its folder are the driver's own."""

_MANIFEST = "capture.json"

INTERRUPTED = Finding(
    check="interrupted",
    message="The device stopped before the take ended.",
    remedy="Record the trial again.",
)


class SpoolingDevice(Device):
    """Owns the order of steps, checksums and the spool. A driver supplies the hooks."""

    def __init__(self, spool: Path, clock: Clock) -> None:
        self.spool, self.clock = spool, clock
        self._armed: str | None = None

    @abstractmethod
    def ensure_open(self) -> None: ...

    @abstractmethod
    def ensure_closed(self) -> None: ...

    @abstractmethod
    def check(self) -> Status:
        """The live status. Free space is filled in unless the driver gives its own."""

    @abstractmethod
    def begin(self, folder: Path) -> None:
        """Start writing `folder / "data<suffix>"`, and return once data is arriving."""

    @abstractmethod
    def end(self, folder: Path, until: float | None) -> Capture:
        """Close the take's files and describe it. Leave `files` empty: they are found here."""

    def salvage(self, folder: Path) -> Capture:
        """Describe a take that an earlier process left unfinished, mending its files if need be."""
        return Capture(findings=(INTERRUPTED,))

    def download(self, folder: Path, capture: Capture) -> Capture:
        """Spend about 0.2 s on a pending take, and clear `pending` once its files are in."""
        raise NotImplementedError("a driver whose captures are pending must download them")

    def forget(self, folder: Path) -> None:
        """Delete what the hardware itself holds of a take that is being released."""

    def open(self) -> None:
        make_folder(self.spool)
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
        if (folder / _MANIFEST).exists():
            return Capture.model_validate_json((folder / _MANIFEST).read_bytes())
        return self._seal(folder, self.salvage(folder)) if folder.exists() else Capture()

    def retrieve(self, take: str) -> Capture:
        capture, folder = self.stop(take), self._folder(take)
        return self._seal(folder, self.download(folder, capture)) if capture.pending else capture

    def held(self) -> list[str]:
        return sorted(take.name for take in self.spool.glob("*") if take.is_dir())

    def fetch(self, take: str, suffix: str, offset: int, size: int) -> bytes:
        with (self._folder(take) / f"{STEM}{suffix}").open("rb") as stream:
            stream.seek(offset)
            return stream.read(size)

    def release(self, take: str) -> None:
        if take != self._armed and (folder := self._folder(take)).exists():
            self.forget(folder)
            shutil.rmtree(folder)

    def _folder(self, take: str) -> Path:
        if not re.fullmatch(TAKE_PATTERN, take):
            raise DeviceError(f"{take!r:.80} is not the name of a take.")
        return self.spool / take

    def _interrupt(self) -> None:
        """End a take that nobody stopped."""
        if (take := self._armed) is None:
            return
        self._armed, folder = None, self._folder(take)
        try:
            capture = self.end(folder, None)
            findings = (*capture.findings, INTERRUPTED)
            self._seal(folder, capture.model_copy(update={"findings": findings}))
        except (DeviceError, OSError):
            pass  # without a manifest, the next `stop` salvages what is there

    def _seal(self, folder: Path, capture: Capture) -> Capture:
        files = []
        for file in [] if capture.pending else sorted(folder.glob(f"{STEM}[.-]*")):
            sync_file(file)
            suffix, size = file.name.removeprefix(STEM), file.stat().st_size
            files.append(SpooledFile(suffix=suffix, size=size, sha256=checksum(file)))
        capture = capture.model_copy(update={"files": tuple(files)})
        write_atomically(folder / _MANIFEST, capture.model_dump_json())
        return capture
