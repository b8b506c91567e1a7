"""Stands in for the `gphoto2` module, with a Canon EOS 80D in movie mode attached.

Faults: `busy`, `gone` and `unplugged`, `asleep` (drops the connection once), `low_battery`,
`wrong_size` and `disk_full` (the card).
"""

import time
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any

from acquire.kinds import DeviceSpec
from sim.live.bench import Bench
from sim.standins.movies import MemoryCard

FOLDER = "/store_00020001/DCIM/100CANON"
CARD_BYTES = 64e9

TEXT, TOGGLE, RADIO = 2, 4, 5
TIMEOUT, FILE_ADDED = 1, 2

CHOICES = {
    "capturetarget": ("Internal RAM", "Memory card"),
    "movierecordtarget": ("None", "Card"),
    "iso": ("Auto", "100", "200", "400", "800", "1600", "3200"),
    "aperture": ("4", "5.6", "8", "11"),
    "shutterspeed": ("1/60", "1/125", "1/250", "1/500"),
    "whitebalance": ("Auto", "Daylight", "Tungsten", "Fluorescent"),
}


class GPhoto2Error(Exception):
    def __init__(self, code: int, string: str) -> None:
        super().__init__(f"[{code}] {string}")
        self.code, self.string = code, string


@dataclass
class _Widget:
    value: Any
    kind: int = TEXT
    choices: tuple[str, ...] = ()

    def get_value(self) -> Any:
        return self.value

    def set_value(self, value: Any) -> None:
        if isinstance(value, int) != (self.kind == TOGGLE):
            raise TypeError(f"wrong type for this setting: {value!r}")
        self.value = value

    def get_type(self) -> int:
        return self.kind

    def get_choices(self) -> tuple[str, ...]:
        return self.choices


@dataclass
class Canon:
    """The body. It takes the place of the module, and `Camera()` connects to it."""

    name: str
    bench: Bench
    card: MemoryCard
    values: dict[str, Any] = field(default_factory=lambda: {"viewfinder": 0})
    announced: set[str] = field(default_factory=set)

    GPhoto2Error = GPhoto2Error
    GP_EVENT_TIMEOUT, GP_EVENT_FILE_ADDED, GP_FILE_TYPE_NORMAL = TIMEOUT, FILE_ADDED, 1
    GP_WIDGET_RANGE, GP_WIDGET_TOGGLE, GP_WIDGET_RADIO, GP_WIDGET_MENU, GP_WIDGET_DATE = range(3, 8)

    def __post_init__(self) -> None:
        self.Camera = type("Camera", (_Connection,), {"body": self})

    @property
    def attached(self) -> bool:
        return not any(self.bench.has_fault(self.name, fault) for fault in ("gone", "unplugged"))

    @property
    def busy(self) -> bool:
        return self.card.closing or self.bench.has_fault(self.name, "busy")


class _Connection:
    body: Canon

    def __init__(self) -> None:
        self._open = False

    @classmethod
    def autodetect(cls) -> dict[str, str]:
        return {"Canon EOS 80D": "usb:001,004"} if cls.body.attached else {}

    def init(self) -> None:
        if not self.body.attached:
            raise GPhoto2Error(-105, "Unknown model")
        self.body.announced = set(self.body.card.names())  # events do not wait for a connection
        self._open = True

    def exit(self) -> None:
        self._open = False

    def list_config(self) -> dict[str, None]:
        return dict.fromkeys([*CHOICES, "viewfinder", "batterylevel", "cameramodel"])

    def get_single_config(self, name: str) -> _Widget:
        body = self._reach()
        if name == "movierecordtarget":
            return _Widget("Card" if body.card.rolling else "None", RADIO, CHOICES[name])
        if name in CHOICES:
            return _Widget(body.values.get(name, CHOICES[name][0]), RADIO, CHOICES[name])
        if name == "viewfinder":
            return _Widget(body.values[name], TOGGLE)
        if name == "batterylevel":
            return _Widget("Low" if body.bench.has_fault(body.name, "low_battery") else "100%")
        if name == "cameramodel":
            return _Widget("Canon EOS 80D")
        raise GPhoto2Error(-2, "Bad parameters")

    def set_single_config(self, name: str, widget: _Widget) -> None:
        body = self._reach(idle=True)
        if widget.choices and widget.value not in widget.choices:
            return  # as libgphoto2 does
        if name != "movierecordtarget":
            body.values[name] = widget.value
        elif widget.value == "None":
            body.card.stop_movie()
        elif body.values["viewfinder"] and body.values.get("capturetarget") == "Memory card":
            body.card.start_movie()

    def wait_for_event(self, timeout_ms: int) -> tuple[int, Any]:
        body = self._reach()
        if name := min(set(body.card.names()) - body.announced, default=None):
            body.announced.add(name)
            return FILE_ADDED, SimpleNamespace(folder=FOLDER, name=name)
        time.sleep(timeout_ms / 1000)
        return TIMEOUT, None

    def get_storageinfo(self) -> list[SimpleNamespace]:
        body = self._reach()
        free = CARD_BYTES - sum(file.stat().st_size for file in body.card.folder.iterdir())
        full = body.bench.has_fault(body.name, "disk_full")
        return [SimpleNamespace(freekbytes=0 if full else int(free) // 1024)]

    def folder_list_folders(self, folder: str) -> dict[str, None]:
        return dict.fromkeys(PurePosixPath(FOLDER).relative_to(folder).parts[:1])

    def folder_list_files(self, folder: str) -> dict[str, None]:
        return dict.fromkeys(self._reach().card.names() if folder == FOLDER else ())

    def file_get_info(self, folder: str, name: str) -> SimpleNamespace:
        status = self._file(name).stat()
        return SimpleNamespace(
            file=SimpleNamespace(size=status.st_size, mtime=int(status.st_mtime))
        )

    def file_read(self, folder: str, name: str, kind: int, offset: int, buffer: memoryview) -> int:
        file = self._file(name)
        if not self._reach(idle=True).card.develop(name):
            raise GPhoto2Error(-110, "I/O in progress")
        with file.open("rb") as stream:
            stream.seek(offset)
            return stream.readinto(buffer)

    def file_delete(self, folder: str, name: str) -> None:
        self._reach(idle=True).announced.discard(name)
        self._file(name).unlink()

    def _file(self, name: str) -> Path:
        if not (file := self._reach().card.folder / name).exists():
            raise GPhoto2Error(-108, "File not found")
        return file

    def _reach(self, idle: bool = False) -> Canon:
        body = self.body
        if body.bench.has_fault(body.name, "asleep"):
            body.bench.set_fault(body.name, "asleep", False)
            body.card.stop_movie()
            body.values["viewfinder"], self._open = 0, False
        if not body.attached:
            body.card.stop_movie()
            self._open = False
        if not self._open:
            raise GPhoto2Error(-52, "Could not find the requested device on the USB port")
        if idle and body.busy:
            raise GPhoto2Error(-110, "I/O in progress")
        return body


def edge(spec: DeviceSpec, bench: Bench) -> Canon:
    return Canon(spec.name, bench, MemoryCard(spec.name, bench))
