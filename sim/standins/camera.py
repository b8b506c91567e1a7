"""Stands in for the `gphoto2` module, with a Canon EOS 80D in movie mode attached.

Faults: `busy`, `gone` and `unplugged`, `asleep` (drops the connection once), `low_battery`,
`wrong_size` and `disk_full` (the card). As on real bodies, a file too large for the 32-bit size
field is listed with a wrong size, and only that many bytes of it can be read.
"""

import time
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from types import SimpleNamespace
from typing import Any, Literal

from acquire.kinds import DeviceSpec
from sim.live.bench import Bench
from sim.standins.movies import MemoryCard

FOLDER = "/store_00020001/DCIM/100CANON"
CARD_BYTES = 64e9

# libgphoto2's numbers for kinds of setting and of event.
TEXT = 2
TOGGLE = 4
RADIO = 5
TIMEOUT = 1
FILE_ADDED = 2

CHOICES = {
    "capturetarget": ("Internal RAM", "Memory card"),
    "movierecordtarget": ("None", "Card"),
    "movieservoaf": ("On", "Off"),
    "iso": ("Auto", "100", "200", "400", "800", "1600", "3200"),
    "aperture": ("4", "5.6", "8", "11"),
    "shutterspeed": ("1/60", "1/125", "1/250", "1/500"),
    "whitebalance": ("Auto", "Daylight", "Tungsten", "Fluorescent"),
}


class GPhoto2Error(Exception):
    def __init__(self, code: int, string: str) -> None:
        super().__init__(f"[{code}] {string}")
        self.code = code
        self.string = string


@dataclass
class _Widget:
    value: Any
    kind: int = TEXT
    choices: tuple[str, ...] = ()

    def get_value(self) -> Any:
        return self.value

    def set_value(self, value: Any) -> None:
        if not isinstance(value, int if self.kind == TOGGLE else str):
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
    movie_mode: bool = True
    """Where the switch beside the viewfinder stands."""
    dial: str = "Manual"
    """In any other mode, the body acknowledges exposure settings and meters by itself."""
    size_limit: int = 1 << 32
    """The smallest file size that the body cannot report."""
    oversize_listing: Literal["zero", "wrapped"] = "zero"
    """How such a file's size is listed. Both have been reported to libgphoto2."""

    GPhoto2Error = GPhoto2Error
    GP_EVENT_TIMEOUT = TIMEOUT
    GP_EVENT_FILE_ADDED = FILE_ADDED
    GP_FILE_TYPE_NORMAL = 1
    GP_WIDGET_RANGE = 3
    GP_WIDGET_TOGGLE = TOGGLE
    GP_WIDGET_RADIO = RADIO
    GP_WIDGET_MENU = 6
    GP_WIDGET_DATE = 7

    def __post_init__(self) -> None:
        self.Camera = type("Camera", (_Connection,), {"body": self})

    @property
    def attached(self) -> bool:
        return not any(self.bench.has_fault(self.name, fault) for fault in ("gone", "unplugged"))

    @property
    def busy(self) -> bool:
        return self.card.closing or self.bench.has_fault(self.name, "busy")

    def listed_size(self, file: Path) -> int:
        size = file.stat().st_size
        if size >= self.size_limit and self.oversize_listing == "zero":
            return 0
        return size % self.size_limit


class _Connection:
    """Stands in for `gphoto2.Camera`."""

    body: Canon

    def __init__(self) -> None:
        self._open = False

    @classmethod
    def autodetect(cls) -> dict[str, str]:
        return {"Canon EOS 80D": "usb:001,004"} if cls.body.attached else {}

    def init(self) -> None:
        if not self.body.attached:
            raise GPhoto2Error(-105, "Unknown model")
        self.body.announced = set(self.body.card.names())  # Earlier events are not replayed.
        self._open = True

    def exit(self) -> None:
        self._open = False

    def list_config(self) -> dict[str, None]:
        return dict.fromkeys([*CHOICES, "viewfinder", "batterylevel", "cameramodel"])

    def get_single_config(self, name: str) -> _Widget:
        body = self._reachable_body()
        if name == "movierecordtarget":
            return _Widget("Card" if body.card.recording else "None", RADIO, CHOICES[name])
        if name in CHOICES:
            return _Widget(body.values.get(name, CHOICES[name][0]), RADIO, CHOICES[name])
        if name == "viewfinder":
            return _Widget(body.values[name], TOGGLE)
        if name == "batterylevel":
            return _Widget("Low" if body.bench.has_fault(body.name, "low_battery") else "100%")
        if name == "eosmovieswitch":
            return _Widget("1" if body.movie_mode else "0")
        if name == "autoexposuremode":
            return _Widget(body.dial, RADIO, ("P", "TV", "AV", "Manual"))
        if name == "cameramodel":
            return _Widget("Canon EOS 80D")
        raise GPhoto2Error(-2, "Bad parameters")

    def set_single_config(self, name: str, widget: _Widget) -> None:
        body = self._reachable_body(idle=True)
        if widget.choices and widget.value not in widget.choices:
            raise GPhoto2Error(-1, "Unspecified error")  # Its tables compare exactly.
        if name == "movierecordtarget" and not body.movie_mode:
            raise GPhoto2Error(-110, "I/O in progress")
        if name != "movierecordtarget":
            body.values[name] = widget.value
        elif widget.value == "None":
            body.card.stop_movie()
        elif body.values["viewfinder"] and body.values.get("capturetarget") == "Memory card":
            body.card.start_movie()

    def wait_for_event(self, timeout_ms: int) -> tuple[int, Any]:
        body = self._reachable_body()
        if name := min(set(body.card.names()) - body.announced, default=None):
            body.announced.add(name)
            return FILE_ADDED, SimpleNamespace(folder=FOLDER, name=name)
        time.sleep(timeout_ms / 1000)
        return TIMEOUT, None

    def get_storageinfo(self) -> list[SimpleNamespace]:
        body = self._reachable_body()
        free = CARD_BYTES - sum(file.stat().st_size for file in body.card.folder.iterdir())
        full = body.bench.has_fault(body.name, "disk_full")
        return [SimpleNamespace(freekbytes=0 if full else int(free) // 1024)]

    def folder_list_folders(self, folder: str) -> dict[str, None]:
        return dict.fromkeys(PurePosixPath(FOLDER).relative_to(folder).parts[:1])

    def folder_list_files(self, folder: str) -> dict[str, None]:
        return dict.fromkeys(self._reachable_body().card.names() if folder == FOLDER else ())

    def file_get_info(self, folder: str, name: str) -> SimpleNamespace:
        file = self._file(name)
        facts = SimpleNamespace(size=self.body.listed_size(file), mtime=int(file.stat().st_mtime))
        return SimpleNamespace(file=facts)

    def file_read(self, folder: str, name: str, kind: int, offset: int, buffer: memoryview) -> int:
        file = self._file(name)
        if not self._reachable_body(idle=True).card.ensure_rendered(name):
            raise GPhoto2Error(-110, "I/O in progress")
        with file.open("rb") as stream:
            stream.seek(offset)
            return stream.readinto(buffer[: max(self.body.listed_size(file) - offset, 0)])

    def file_delete(self, folder: str, name: str) -> None:
        self._reachable_body(idle=True).announced.discard(name)
        self._file(name).unlink()

    def _file(self, name: str) -> Path:
        file = self._reachable_body().card.folder / name
        if not file.exists():
            raise GPhoto2Error(-108, "File not found")
        return file

    def _reachable_body(self, idle: bool = False) -> Canon:
        """Return the body, or raise what libgphoto2 would if it is away, or busy and `idle`."""
        body = self.body
        if body.bench.has_fault(body.name, "asleep"):
            body.bench.set_fault(body.name, "asleep", False)
            body.card.stop_movie()
            body.values["viewfinder"] = 0
            self._open = False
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
