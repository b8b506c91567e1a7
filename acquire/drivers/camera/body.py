"""One camera body over libgphoto2: settings, events and the files on its card."""

import posixpath
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from typing import Any, TypeVar

from acquire.device import DeviceError
from rigs import StrictModel, suggest

MOVIE_SUFFIXES = (".mp4", ".mov", ".avi")
BUSY_FOR_S = 2.5
"""How long a busy camera is asked again."""
POLL_MS = 10
DRAIN_S = 0.1
"""The longest that one poll goes on taking events, of which an EOS body can send a stream."""

# libgphoto2's result codes. A Canon that is busy with a setting also gives the unspecific one.
UNSPECIFIC = -1
NO_SUCH_SETTING = -2
NOT_SUPPORTED = -6
CLAIMED = -53
BUSY = -110
NOT_FOUND = (-107, -108)
NO_SPACE = -115

SWITCH_ON = "Switch it off and on, check the USB cable, and disable its Wi-Fi and auto power off."

Result = TypeVar("Result")


class CameraError(DeviceError):
    """What libgphoto2 refused, with its result code."""

    def __init__(self, code: int, reason: str) -> None:
        self.code = code
        if code == CLAIMED:
            problem = "Another program has the camera, usually the desktop's auto-mounter."
            remedy = "Run: gio mount -s gphoto2 (on macOS, quit Photos and Image Capture)."
        elif code == BUSY:
            problem = "The camera stays busy."
            remedy = "Close its menus, and set the lens to manual focus."
        elif code == NO_SPACE:
            problem = "The camera's card is full."
            remedy = "Change the card."
        else:
            problem = f"The camera does not answer: {reason}."
            remedy = SWITCH_ON
        super().__init__(problem, remedy)


class CardFile(StrictModel):
    """A file on the card. Cameras reuse names, so size and time are part of its identity."""

    path: str
    size: int
    modified: int


class CameraBody:
    """A connection to one camera. It is not safe for two threads at once."""

    def __init__(self, gphoto2: Any, model: str | None) -> None:
        self._gp = gphoto2
        self._announced: set[str] = set()
        with self._camera_errors():
            attached = gphoto2.Camera.autodetect()
            self.name, port = _choose_camera(list(attached.items()), model)
            self._camera = gphoto2.Camera()
            if len(attached) > 1:
                ports = gphoto2.PortInfoList()
                ports.load()
                models = gphoto2.CameraAbilitiesList()
                models.load()
                self._camera.set_port_info(ports[ports.lookup_path(port)])
                self._camera.set_abilities(models[models.lookup_model(self.name)])
            self._camera.init()

    def close(self) -> None:
        with suppress(self._gp.GPhoto2Error):
            self._camera.exit()

    def get(self, name: str) -> str | None:
        """Return a setting's value, or None if this body does not have it."""
        widget = self._widget(name)
        return None if widget is None else str(widget.get_value())

    def send(self, name: str, value: str) -> None:
        """Set a value without reading it back, for settings that are really commands."""
        widget = self._widget(name)
        if widget is None:
            known = self._retrying(lambda: list(self._camera.list_config().keys()))
            raise DeviceError(f"The {self.name} has no setting '{name}'.", suggest(name, known))
        if choices := self._choices(widget):
            value = self._choice(name, value, choices)
        types = {
            self._gp.GP_WIDGET_TOGGLE: int,
            self._gp.GP_WIDGET_DATE: int,
            self._gp.GP_WIDGET_RANGE: float,
        }
        try:
            typed = types.get(widget.get_type(), str)(value)
        except ValueError:
            raise DeviceError(f"The camera's '{name}' takes a number, not '{value}'.") from None

        def put() -> None:
            widget.set_value(typed)
            self._camera.set_single_config(name, widget)

        self._retrying(put)

    def set(self, name: str, value: str) -> None:
        """Set a value and wait to read it back, since cameras ignore values silently.

        What is read back is libgphoto2's cache, so it proves only that the camera acknowledged it.
        """
        deadline = time.monotonic() + BUSY_FOR_S
        if not _matches(self.get(name), value):
            self.send(name, value)
        while not _matches(self.get(name), value):
            if time.monotonic() > deadline:
                raise DeviceError(
                    f"The camera kept '{name}' at '{self.get(name)}' when asked for '{value}'.",
                    "Turn its mode dial to M, or set it on the body and take it out of the rig.",
                )
            self.poll()

    def poll(self) -> None:
        """Take the waiting events. EOS bodies need this to stay awake and to update settings."""
        deadline = time.monotonic() + DRAIN_S
        with self._camera_errors():
            while time.monotonic() < deadline:
                kind, data = self._camera.wait_for_event(POLL_MS)
                if kind == self._gp.GP_EVENT_TIMEOUT:
                    return
                if kind == self._gp.GP_EVENT_FILE_ADDED:
                    self._announced.add(posixpath.join(data.folder, data.name))

    def free_bytes(self) -> int:
        """Return the room on the card, which is zero without one."""
        return 1024 * sum(card.freekbytes for card in self._retrying(self._camera.get_storageinfo))

    def movies(self) -> list[str]:
        """Return the path of every movie on the card, in the order of their names."""
        paths = self._announced.union(self._retrying(lambda: list(self._walk("/"))))
        return sorted(path for path in paths if path.lower().endswith(MOVIE_SUFFIXES))

    def describe(self, path: str) -> CardFile | None:
        try:
            info = self._retrying(lambda: self._camera.file_get_info(*posixpath.split(path)))
        except CameraError as error:
            if error.code in NOT_FOUND:
                return None
            raise
        return CardFile(path=path, size=info.file.size, modified=info.file.mtime)

    def read(self, path: str, offset: int, size: int) -> bytes:
        """Return part of a file, without waiting for a busy camera. Not every body can do this."""
        buffer = memoryview(bytearray(size))
        where = (*posixpath.split(path), self._gp.GP_FILE_TYPE_NORMAL)
        with self._camera_errors():
            return bytes(buffer[: self._camera.file_read(*where, offset, buffer)])

    def save(self, path: str, target: str) -> None:
        where = (*posixpath.split(path), self._gp.GP_FILE_TYPE_NORMAL)
        self._retrying(lambda: self._camera.file_get(*where).save(target))

    def delete(self, path: str) -> None:
        self._retrying(lambda: self._camera.file_delete(*posixpath.split(path)))
        self._announced.discard(path)

    def _choices(self, widget: Any) -> list[str]:
        is_listed = widget.get_type() in (self._gp.GP_WIDGET_RADIO, self._gp.GP_WIDGET_MENU)
        return list(widget.get_choices()) if is_listed else []

    def _choice(self, name: str, value: str, choices: list[str]) -> str:
        """Return the camera's own spelling of a value, since libgphoto2 compares exactly."""
        for choice in choices:
            if _matches(choice, value):
                return choice
        raise DeviceError(
            f"The {self.name} has no value '{value}' for '{name}' in its present mode.",
            suggest(value, choices),
        )

    def _walk(self, folder: str) -> Iterator[str]:
        files = self._camera.folder_list_files(folder).keys()
        yield from (posixpath.join(folder, name) for name in files)
        folders = self._camera.folder_list_folders(folder).keys()
        for name in folders:
            yield from self._walk(posixpath.join(folder, name))

    def _widget(self, name: str) -> Any:
        try:
            return self._retrying(lambda: self._camera.get_single_config(name))
        except CameraError as error:
            if error.code == NO_SUCH_SETTING:
                return None
            raise

    def _retrying(self, call: Callable[[], Result]) -> Result:
        """Try again for a bounded time while the camera is busy, serving its events meanwhile."""
        deadline = time.monotonic() + BUSY_FOR_S
        while True:
            try:
                with self._camera_errors():
                    return call()
            except CameraError as error:
                if error.code not in (BUSY, UNSPECIFIC) or time.monotonic() > deadline:
                    raise
            self.poll()
            time.sleep(DRAIN_S)

    @contextmanager
    def _camera_errors(self) -> Iterator[None]:
        try:
            yield
        except self._gp.GPhoto2Error as error:
            raise CameraError(error.code, error.string) from None


def _matches(actual: str | None, wanted: str) -> bool:
    return actual is not None and _canonical(actual) == _canonical(wanted)


def _canonical(value: str) -> str | Fraction:
    """Return one form for `Off`, `off` and YAML's `False`, and one for `4`, `4.0` and `f/4`."""
    word = value.strip().casefold().removeprefix("f/")
    try:
        return Fraction(word)
    except (ValueError, ZeroDivisionError):
        return {"false": "off", "true": "on"}.get(word, word)


def _choose_camera(attached: list[tuple[str, str]], model: str | None) -> tuple[str, str]:
    """Return the name and port of the one attached camera that the rig means."""
    found = [(name, port) for name, port in attached if (model or "").lower() in name.lower()]
    if len(found) == 1:
        return found[0]
    if not attached:
        raise DeviceError("No camera is attached, or it is asleep.", SWITCH_ON)
    raise DeviceError(
        "More than one camera is attached." if found else f"No camera's name has '{model}' in it.",
        f"Set camera.model in the rig to one of: {', '.join(name for name, _ in attached)}.",
    )
