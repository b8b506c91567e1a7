"""The camera driver: a movie on the card for each take, fetched when there is time."""

import contextlib
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field, JsonValue

from acquire.device import Capture, Cue, DeviceError, Status
from acquire.drivers.camera.body import BUSY, SWITCH_ON, CameraBody, CameraError, CardFile
from acquire.drivers.camera.inspection import clip_finding, inspect_clip
from acquire.drivers.camera.ledger import Ledger, read_ledger
from acquire.drivers.camera.transfer import copy_some, part_file
from acquire.kinds import Surroundings
from acquire.spool import INTERRUPTED, SpoolingDevice
from rigs import StrictModel, XgaitError
from rigs.sections.camera import CameraSetup
from sessions.formats.video import SPEAKER_UNCERTAINTY_S, marker_in_clip
from sessions.records import Finding, Timing

MOVIE = "movierecordtarget"
READ_BACK = ("cameramodel", "lensname", "iso", "aperture", "shutterspeed", "whitebalance")

BYTES_PER_SECOND = 3.8e6
"""Full HD at standard compression. ALL-I takes three times as much."""
FULL_MINUTES, LOW_MINUTES = 1, 15
LOW_BATTERY = 25

LIVE_VIEW_S = 1.0
CLOSING_S = 2.5
"""How long the camera may take to announce a movie after it has stopped."""
WATCH_S, GAUGE_S, SLICE_S = 0.1, 2.0, 0.2

COMMAND_UNCERTAINTY_S = 0.5


class CameraOptions(StrictModel):
    camera: CameraSetup
    cue_delay_s: float | None = Field(default=None, ge=0)
    """How long sound takes from the speaker to the camera, if the rig has a speaker."""


@dataclass
class _Clip:
    """A take whose files the camera has not closed yet. There is never more than one."""

    folder: Path
    ledger: Ledger
    started: float | None = None
    at_stop: list[str] | None = None
    due: float = 0.0


class CameraDriver(SpoolingDevice):
    """A thread of its own serves the camera's events and reads its gauges between calls."""

    def __init__(self, options: CameraOptions, around: Surroundings) -> None:
        super().__init__(around.spool, around.clock)
        self._options, self._gphoto2 = options, around.edge
        self._lock = threading.RLock()
        self._body: CameraBody | None = None
        self._settings: dict[str, JsonValue] = {}
        self._status = Status(problem="The camera is not open.")
        self._clip: _Clip | None = None
        self._filming = False
        self._cue: float | None = None
        self._spent: list[CardFile] = []
        self._closing = threading.Event()
        self._watcher: threading.Thread | None = None

    def ensure_open(self) -> None:
        if self._clip is None:
            for take in self.held():
                ledger = read_ledger(self.spool / take)
                if ledger and ledger.clips is None:
                    self._clip = _Clip(self.spool / take, ledger)
        with self._connected() as body:
            self._status = _gauges(body)
        if self._watcher is None:
            self._closing.clear()
            self._watcher = threading.Thread(target=self._watch, name="camera", daemon=True)
            self._watcher.start()

    def ensure_closed(self) -> None:
        self._closing.set()
        if watcher := self._watcher:
            watcher.join()
        with self._lock:
            if body := self._body:
                with contextlib.suppress(DeviceError, OSError):
                    self._settle(body, wait=True)
                    self._clear_card(body)
                    body.send("viewfinder", "0")  # live view drains the battery
                body.close()
            self._watcher = self._body = None
            self._status = Status(problem="The camera is not open.")

    def check(self) -> Status:
        return self._status

    def cue(self, cue: Cue, at: float) -> None:
        if cue == "start":
            self._cue = at

    def begin(self, folder: Path) -> None:
        self._cue = None
        with contextlib.suppress(CameraError), self._connected() as body:
            body.poll()  # one that fell asleep unnoticed is dropped here, and connected anew below
        with self._connected() as body:
            self._settle(body, wait=True)
            if problem := (status := _gauges(body)).problem:
                raise DeviceError(problem, status.remedy)
            clip = _Clip(folder, Ledger(before=tuple(body.movies())))
            clip.ledger.write(folder)
            self._clip, self._filming = clip, True
            body.send("viewfinder", "1")  # it ends by itself after half an hour
            try:
                body.set(MOVIE, "Card")
            except CameraError:
                raise
            except DeviceError:
                raise DeviceError(
                    "The camera did not start recording.",
                    "Turn its switch to movie mode, and check that the card is unlocked.",
                ) from None
            clip.started = self.clock.now()

    def end(self, folder: Path, until: float | None) -> Capture:
        if not (clip := self._clip) or clip.folder != folder:
            return Capture()
        if until is not None:
            self.clock.sleep(min(until - self.clock.now(), 5))
        stopped, findings = self.clock.now(), []
        try:
            with self._connected() as body:
                if not self._stop_movie(body) and clip.started is not None:
                    raise DeviceError("The camera stopped by itself.", "Check card and battery.")
        except DeviceError as error:
            findings.append(Finding(check="camera", message=error.problem, remedy=error.remedy))
        finally:
            self._filming = False
        if clip.started is None:
            return Capture(pending=True, findings=tuple(findings))
        with self._lock:
            update = {"cue": self._cue, "duration_s": stopped - clip.started}
            clip.ledger = clip.ledger.model_copy(update=update)
            clip.ledger.write(folder)
        return Capture(
            pending=True,
            timing=Timing(start_s=clip.started, uncertainty_s=COMMAND_UNCERTAINTY_S),
            settings=self._settings,
            findings=tuple(findings),
        )

    def salvage(self, folder: Path) -> Capture:
        return Capture(pending=read_ledger(folder) is not None, findings=(INTERRUPTED,))

    def download(self, folder: Path, capture: Capture) -> Capture:
        if self._filming:
            return capture
        deadline = time.monotonic() + SLICE_S
        with self._connected() as body:
            self._settle(body, wait=False)
            ledger = read_ledger(folder)
            if ledger is None or ledger.clips is None:
                return capture
            parts = [part_file(folder, clip, k) for k, clip in enumerate(ledger.clips)]
            for clip, part in zip(ledger.clips, parts, strict=True):
                if not copy_some(body, clip, part, deadline):
                    return capture
        return self._examined(capture, ledger, parts)

    def forget(self, folder: Path) -> None:
        """Only a clip that was copied whole leaves the card, and only while the camera is idle."""
        ledger = read_ledger(folder)
        with self._lock:
            for index, clip in enumerate((ledger and ledger.clips) or ()):
                part = part_file(folder, clip, index)
                if part.exists() and part.stat().st_size == clip.size:
                    self._spent.append(clip)

    def _examined(self, capture: Capture, ledger: Ledger, parts: list[Path]) -> Capture:
        findings = inspect_clip(parts, self._options.camera, ledger.duration_s)
        timing, marker_s, delay = capture.timing, None, self._options.cue_delay_s
        if parts and ledger.cue is not None and delay is not None:
            with contextlib.suppress(XgaitError):  # unreadable, which is among the findings
                marker_s = marker_in_clip(parts[0])
            if marker_s is not None:
                start_s = ledger.cue + delay - marker_s
                timing = Timing(start_s=start_s, uncertainty_s=SPEAKER_UNCERTAINTY_S)
            elif not findings:
                findings.append(
                    clip_finding(
                        "The start cue is not in the movie's sound, so its time is only rough.",
                        "Turn on sound recording in the camera's menu, or raise cue_level.",
                    )
                )
        names: list[JsonValue] = [clip.path for clip in ledger.clips or ()]
        return capture.model_copy(
            update={
                "pending": False,
                "timing": timing,
                "evidence": {"card_files": names, "marker_s": marker_s},
                "findings": (*capture.findings, *findings),
            }
        )

    @contextlib.contextmanager
    def _connected(self) -> Iterator[CameraBody]:
        """The camera, for this thread alone. A connection that fails is made anew next time."""
        with self._lock:
            try:
                if self._body is None:
                    self._body = self._connect()
                yield self._body
            except CameraError as error:
                if error.code != BUSY and self._body:
                    self._body.close()
                    self._body = None
                    self._status = Status(problem=error.problem, remedy=error.remedy)
                raise

    def _connect(self) -> CameraBody:
        setup = self._options.camera
        body = CameraBody(self._gphoto2, setup.model)
        try:
            if body.get(MOVIE) is None:
                raise DeviceError(
                    f"The {body.name} cannot record movies over USB.",
                    "Use a Canon EOS body, with its switch at movie mode.",
                )
            body.set("capturetarget", "Memory card")
            body.send("viewfinder", "1")
            ready = self.clock.now() + LIVE_VIEW_S
            while self.clock.now() < ready:
                body.poll()
            if not self._filming:
                self._stop_movie(body)  # an earlier process may have left it running
            for name, value in setup.settings.items():
                body.set(name, value)
            read = {name: body.get(name) for name in (*READ_BACK, *setup.settings)}
            self._settings = {name: value for name, value in read.items() if value is not None}
        except DeviceError:
            body.close()
            raise
        return body

    def _stop_movie(self, body: CameraBody) -> bool:
        """Say whether there was one to stop."""
        body.poll()
        if running := body.get(MOVIE) == "Card":
            body.send(MOVIE, "None")
        if clip := self._clip:
            clip.at_stop = body.movies() if running else list(clip.ledger.before)
            clip.due = time.monotonic() + CLOSING_S
        return running

    def _settle(self, body: CameraBody, wait: bool) -> None:
        """Tie the movies that have appeared to the last take, once the camera has closed them."""
        if self._filming or not (clip := self._clip):
            return
        if clip.at_stop is None:
            self._stop_movie(body)  # it was too busy to stop when asked, or out of reach
        body.poll()
        while (movies := body.movies()) == clip.at_stop and time.monotonic() < clip.due:
            if not wait:
                return
            body.poll()
        if movies == clip.at_stop and body.get(MOVIE) == "Card":
            clip.at_stop = None
            raise DeviceError("The camera does not stop recording.", "Press its record button.")
        new = (body.describe(path) for path in sorted(set(movies) - set(clip.ledger.before)))
        clips = sorted(filter(None, new), key=lambda file: file.modified)
        if clip.folder.exists():
            clip.ledger.model_copy(update={"before": (), "clips": tuple(clips)}).write(clip.folder)
        self._clip = None

    def _clear_card(self, body: CameraBody) -> None:
        # Not while a take is open: the camera could reuse a name that is in its `before`.
        while self._spent and not self._clip:
            if body.describe((clip := self._spent.pop()).path) == clip:
                body.delete(clip.path)

    def _watch(self) -> None:
        gauged = time.monotonic()
        while not self._closing.wait(WATCH_S):
            due = time.monotonic() > gauged + GAUGE_S
            if self._body is None and not due:
                continue
            try:
                with self._connected() as body:
                    body.poll()
                    self._settle(body, wait=False)
                    self._clear_card(body)
                    if due and not self._filming:
                        self._status = _gauges(body)
            except DeviceError as error:
                self._status = Status(problem=error.problem, remedy=error.remedy or SWITCH_ON)
            except OSError as error:
                self._status = Status(problem=f"{error}.", remedy=f"Free space in {self.spool}.")
            gauged = time.monotonic() if due else gauged


def _gauges(body: CameraBody) -> Status:
    minutes = body.free_bytes() / BYTES_PER_SECOND / 60
    readings, warnings = {"card_minutes": minutes}, []
    level = (body.get("batterylevel") or "").removesuffix("%")
    if level.isdecimal() or level == "Low":  # Canon bodies give quarters, then this word
        readings["battery"] = float(level) if level.isdecimal() else 10.0
    if minutes < FULL_MINUTES:
        remedy = "Put in a card with room. Keep the old one until its clips are fetched."
        return Status(problem="The card is full or missing.", remedy=remedy, readings=readings)
    if readings.get("battery", 100) <= LOW_BATTERY:
        warnings.append("The battery is low.")
    if minutes < LOW_MINUTES:
        warnings.append(f"The card has room for {minutes:.0f} more minutes.")
    return Status(warning=" ".join(warnings) or None, readings=readings)
