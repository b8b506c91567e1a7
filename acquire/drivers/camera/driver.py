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
from acquire.drivers.camera.gauges import check_switches, read_gauges
from acquire.drivers.camera.inspection import ClipInspection, clip_finding
from acquire.drivers.camera.ledger import Ledger, read_ledger, update_ledger
from acquire.drivers.camera.transfer import copy_places, copy_some
from acquire.kinds import Surroundings
from acquire.spool import INTERRUPTED, SpoolingDevice
from rigs import StrictModel, XgaitError
from rigs.sections.camera import CameraSetup
from sessions.formats.video import SPEAKER_UNCERTAINTY_S, marker_in_clip
from sessions.records import Finding, Timing

MOVIE = "movierecordtarget"
"""The setting that starts a movie when it is set to "Card", and stops it at "None"."""
READ_BACK = ("cameramodel", "lensname", "iso", "aperture", "shutterspeed", "whitebalance")

LIVE_VIEW_S = 1.0
"""How long libgphoto2's maintainer advises polling for after live view is switched on."""
CLOSING_S = 2.5
"""How long the camera may take to announce a movie after it has stopped."""
POLL_PERIOD_S = 0.1
GAUGE_PERIOD_S = 2.0
DOWNLOAD_SLICE_S = 0.2
MAX_STOP_WAIT_S = 5.0

COMMAND_UNCERTAINTY_S = 0.5
"""An assumed bound on the delay from the start command to the first frame."""


class CameraOptions(StrictModel):
    camera: CameraSetup
    cue_delay_s: float | None = Field(default=None, ge=0)
    """How long sound takes from the speaker to the camera, if the rig has a speaker."""


@dataclass
class _UnclosedClip:
    """A take whose files the camera has not closed yet. There is never more than one."""

    folder: Path
    ledger: Ledger
    started: float | None = None
    at_stop: list[str] | None = None
    """The card's movies when the camera was told to stop."""
    due: float = 0.0
    """When to give up waiting for a new movie to be listed, on `time.monotonic`."""


class CameraDriver(SpoolingDevice):
    """A thread of its own serves the camera's events and reads its gauges between calls."""

    def __init__(self, options: CameraOptions, surroundings: Surroundings) -> None:
        super().__init__(surroundings.spool, surroundings.clock)
        self._options = options
        self._gphoto2 = surroundings.edge
        self._lock = threading.RLock()
        self._body: CameraBody | None = None
        self._settings: dict[str, JsonValue] = {}
        self._status = Status(problem="The camera is not open.")
        self._clip: _UnclosedClip | None = None
        self._filming = False
        self._cue: float | None = None
        self._inspections: dict[Path, ClipInspection] = {}
        """Those under way, by their take's folder."""
        self._deletable: list[CardFile] = []
        self._closing = threading.Event()
        self._watcher: threading.Thread | None = None

    def ensure_open(self) -> None:
        if self._clip is None:
            for take in self.held():
                ledger = read_ledger(self.spool / take)
                if ledger and ledger.clips is None:
                    self._clip = _UnclosedClip(self.spool / take, ledger)
        with self._connected() as body:
            self._status = read_gauges(body)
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
                    self._assign_new_movies(body, wait=True)
                    self._delete_copied(body)
                    body.send("viewfinder", "0")  # Live view drains the battery.
                body.close()
            self._watcher = None
            self._body = None
            self._inspections.clear()
            self._status = Status(problem="The camera is not open.")

    def check(self) -> Status:
        return self._status

    def cue(self, cue: Cue, at: float) -> None:
        if cue == "start":
            self._cue = at

    def begin(self, folder: Path) -> None:
        self._cue = None
        # A camera that fell asleep unnoticed fails this poll, and is then connected again.
        with contextlib.suppress(CameraError), self._connected() as body:
            body.poll()
        with self._connected() as body:
            self._assign_new_movies(body, wait=True)
            status = read_gauges(body)
            if status.problem:
                raise DeviceError(status.problem, status.remedy)
            check_switches(body, self._options.camera)
            clip = _UnclosedClip(folder, Ledger(before=tuple(body.movies())))
            clip.ledger.write(folder)
            self._clip = clip
            self._filming = True
            body.send("viewfinder", "1")  # Live view ends by itself after half an hour.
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
        clip = self._clip
        if clip is None or clip.folder != folder:
            return Capture()
        if until is not None:
            self.clock.sleep(min(until - self.clock.now(), MAX_STOP_WAIT_S))
        stopped = self.clock.now()
        findings = []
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
            clip.ledger = update_ledger(
                folder, clip.ledger, cue=self._cue, duration_s=stopped - clip.started
            )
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
        deadline = time.monotonic() + DOWNLOAD_SLICE_S
        with self._connected() as body:
            self._assign_new_movies(body, wait=False)
            ledger = read_ledger(folder)
            if ledger is None or ledger.clips is None:
                return capture
            copies = copy_places(folder, ledger.clips)
            for clip, copy in copies.items():
                if not copy_some(body, clip, copy, deadline):
                    return capture
        if folder not in self._inspections:
            setup = self._options.camera
            self._inspections[folder] = ClipInspection(copies, setup, ledger.duration_s)
        if not self._inspections[folder].advance(deadline):
            return capture
        inspection = self._inspections.pop(folder)
        update_ledger(folder, ledger, copies_are_intact=inspection.copies_are_intact)
        return self._completed(capture, ledger, list(copies.values()), inspection.findings)

    def forget(self, folder: Path) -> None:
        """Mark a take's movies for deletion from the card, if their copies passed inspection."""
        self._inspections.pop(folder, None)
        ledger = read_ledger(folder)
        if ledger is None or not ledger.copies_are_intact:
            return
        with self._lock:
            for clip, copy in copy_places(folder, ledger.clips or ()).items():
                if copy.exists() and copy.stat().st_size == clip.size:
                    self._deletable.append(clip)

    def _completed(
        self, capture: Capture, ledger: Ledger, parts: list[Path], findings: list[Finding]
    ) -> Capture:
        """Return a take's final capture, placed in time by the start cue in its sound track."""
        timing = capture.timing
        marker_s = None
        delay = self._options.cue_delay_s
        if parts and ledger.cue is not None and delay is not None:
            with contextlib.suppress(XgaitError):  # The inspection has reported this.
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
        """Lock the camera for this thread. A connection that fails is made again next time."""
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
            check_switches(body, setup)
            body.set("capturetarget", "Memory card")
            body.send("viewfinder", "1")
            ready = self.clock.now() + LIVE_VIEW_S
            while self.clock.now() < ready:
                body.poll()
            if not self._filming:
                self._stop_movie(body)  # An earlier process may have left one running.
            for name, value in setup.settings.items():
                body.set(name, value)
            read = {name: body.get(name) for name in (*READ_BACK, *setup.settings)}
            self._settings = {name: value for name, value in read.items() if value is not None}
        except DeviceError:
            body.close()
            raise
        return body

    def _stop_movie(self, body: CameraBody) -> bool:
        """Stop the running movie, and say whether there was one."""
        body.poll()
        running = body.get(MOVIE) == "Card"
        if running:
            body.send(MOVIE, "None")
        if clip := self._clip:
            clip.at_stop = body.movies() if running else list(clip.ledger.before)
            clip.due = time.monotonic() + CLOSING_S
        return running

    def _assign_new_movies(self, body: CameraBody, wait: bool) -> None:
        """Enter the new movies in the last take's ledger, once the camera has closed them."""
        clip = self._clip
        if self._filming or clip is None:
            return
        if clip.at_stop is None:
            self._stop_movie(body)  # It was too busy to stop when asked, or out of reach.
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
            update_ledger(clip.folder, clip.ledger, before=(), clips=tuple(clips))
        self._clip = None

    def _delete_copied(self, body: CameraBody) -> None:
        # Nothing is deleted during a take, or its movie could reuse a name in its `before`.
        while self._deletable and not self._clip:
            clip = self._deletable.pop()
            if body.describe(clip.path) == clip:
                body.delete(clip.path)

    def _watch(self) -> None:
        gauges_read_at = time.monotonic()
        while not self._closing.wait(POLL_PERIOD_S):
            due = time.monotonic() > gauges_read_at + GAUGE_PERIOD_S
            if self._body is None and not due:
                continue
            try:
                with self._connected() as body:
                    body.poll()
                    self._assign_new_movies(body, wait=False)
                    self._delete_copied(body)
                    if due and not self._filming:
                        self._status = read_gauges(body)
            except DeviceError as error:
                self._status = Status(problem=error.problem, remedy=error.remedy or SWITCH_ON)
            except OSError as error:
                self._status = Status(problem=f"{error}.", remedy=f"Free space in {self.spool}.")
            if due:
                gauges_read_at = time.monotonic()
