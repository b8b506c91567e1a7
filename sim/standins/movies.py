"""The simulated camera's memory card. It lives on the host's disk, and outlasts any process.

A movie takes longer to render than a camera takes to close one. So it appears at once, with the
size that the camera's bit rate gives, and is rendered when it is first read.
"""

import os
import struct
import threading
from pathlib import Path

import numpy as np

from rigs import Rig, StrictModel, XgaitError, import_extra
from sim.live.bench import Bench
from sim.seeds import generator
from sim.standins.air import Air
from sim.standins.stage import HostWorld
from sim.world import Cue

START_DELAY_S = (0.05, 0.3)
"""The range of delays from the command to the first frame. It is an assumption."""
CLOSING_S = 0.3
"""How long the camera stays busy after a movie has stopped."""
LONGEST_S = 80.0
"""The longest movie, which is as far back as `Air` remembers the cues."""
BYTES_PER_PIXEL = 0.06
"""Full HD at 30 frames a second makes 225 MB a minute."""
SOUND_AND_HEADERS = 100_000
"""Bytes a second that a movie takes beside its pictures."""
SOUND_RATE = 48_000
NOISE = 3e-3
"""The microphone's RMS noise, as a share of full scale."""
ECHOES = 6
ECHO_DETOUR_M = (0.6, 12)
ECHO_STRENGTH = (0.3, 0.9)
"""The range of a wall's reflection coefficient."""


class Shot(StrictModel):
    """Everything that is needed to render a movie, except its sound."""

    rig: Rig
    cue: Cue | None
    start: float
    duration: float


class MemoryCard:
    """Movies are named as Canon's "auto reset" names them, so a deleted name can come back."""

    def __init__(self, name: str, bench: Bench) -> None:
        import_extra("cv2", "vision")
        if not (camera := bench.setup.rig.camera):
            raise XgaitError(f"Rig '{bench.setup.rig.name}' has no 'camera' section. Add one.")
        self.folder = bench.disk / "card"
        self.shots = bench.disk / "shots"
        self.split_s = 1100.0
        """Seconds of Full HD that fill 4 GB, after which a movie goes on in a new file."""
        for folder in (self.folder, self.shots):
            folder.mkdir(parents=True, exist_ok=True)
        self._name = name
        self._bench = bench
        self._camera = camera
        self._host_world = HostWorld(bench)
        self._now = bench.setup.true_clock.now
        self._start_file = bench.disk / "rolling"
        self._newest: list[str] = []
        self._closed_at = -np.inf
        self._renderer: threading.Thread | None = None

    @property
    def recording(self) -> bool:
        return self._start_file.exists()

    @property
    def closing(self) -> bool:
        return self._now() < self._closed_at

    def names(self) -> list[str]:
        hidden = self._newest if self.closing else []
        return sorted(file.name for file in self.folder.iterdir() if file.name not in hidden)

    def start_movie(self) -> None:
        if not self.recording:
            now = self._now()
            delay = generator(self._bench.setup.seed, "shutter", now).uniform(*START_DELAY_S)
            self._start_file.write_text(repr(now + delay))

    def stop_movie(self) -> None:
        if not self.recording:
            return
        stop = self._now()
        start = float(np.clip(float(self._start_file.read_text()), stop - LONGEST_S, stop - 0.1))
        self._host_world.follow()
        parts = np.arange(start, stop - 0.05, self.split_s)
        self._newest = [self._add_movie(float(at), min(stop - at, self.split_s)) for at in parts]
        self._closed_at = self._now() + CLOSING_S
        self._start_file.unlink()

    def ensure_rendered(self, name: str) -> bool:
        """Say whether a movie can be read yet, and start rendering it if it cannot."""
        if not (self.shots / f"{name}.json").exists():
            return True
        if not (self._renderer and self._renderer.is_alive()):
            self._renderer = threading.Thread(target=self._render, args=(name,), daemon=True)
            self._renderer.start()
        return False

    def _add_movie(self, start: float, duration: float) -> str:
        camera = self._camera
        if self._bench.has_fault(self._name, "wrong_size"):
            camera = camera.model_copy(update={"resolution": (160, 120)})
        rig = self._bench.setup.rig.model_copy(update={"camera": camera})
        last_number = max((int(file.stem[4:]) for file in self.folder.iterdir()), default=0)
        name = f"MVI_{last_number + 1:04}.MP4"
        shot = Shot(rig=rig, cue=self._host_world.cue, start=start, duration=duration)
        np.save(self.shots / f"{name}.npy", sound_track(self._bench, start, duration))
        (self.shots / f"{name}.json").write_text(shot.model_dump_json(), encoding="utf-8")
        pixels = camera.resolution[0] * camera.resolution[1] * camera.frame_rate
        with (self.folder / name).open("xb") as stream:
            stream.truncate(int((duration + 1) * (pixels * BYTES_PER_PIXEL + SOUND_AND_HEADERS)))
        return name

    def _render(self, name: str) -> None:
        from sim.film import write_clip  # It needs the vision extra.

        # On pictures of this size, OpenCV's other threads would mostly spin.
        import_extra("cv2", "vision").setNumThreads(1)
        plan, sound, draft = (self.shots / f"{name}.{end}" for end in ("json", "npy", "mp4"))
        shot = Shot.model_validate_json(plan.read_bytes())
        write_clip(
            draft,
            shot.rig,
            self._host_world.world.scene(shot.cue) if shot.cue else None,
            shot.start - (shot.cue.at if shot.cue else 0),
            shot.duration,
            sound=np.load(sound),
            sound_rate=SOUND_RATE,
            seed=self._bench.setup.seed,
        )
        _put_in_place(draft, self.folder / name)
        for file in (plan, sound):
            file.unlink()


def sound_track(bench: Bench, start: float, duration: float) -> np.ndarray:
    """Return what the camera's microphone hears from a true time on: cues, echoes and noise."""
    rig = bench.setup.rig
    rng = generator(bench.setup.seed, "camera sound", start)
    period = bench.setup.true_clock.rate / bench.own_clock("card").rate / SOUND_RATE
    times = start + np.arange(round(duration * SOUND_RATE)) * period
    track = rng.normal(0, NOISE, len(times))
    if rig.acoustic and rig.camera:
        played = Air(bench, rig.acoustic.sample_rate).sound(
            times - rig.acoustic.travel_s(rig.camera.position)
        )
        metres = rig.acoustic.travel_s(rig.camera.position) * rig.acoustic.speed_of_sound
        for detour in np.r_[0, rng.uniform(*ECHO_DETOUR_M, ECHOES)]:
            late = round(detour / rig.acoustic.speed_of_sound * SOUND_RATE)
            gain = (rng.uniform(*ECHO_STRENGTH) if detour else 1) / max(metres + detour, 1)
            track[late:] += gain * played[: max(len(track) - late, 0)]
    return track.astype(np.float32)


def _put_in_place(movie: Path, placeholder: Path) -> None:
    """Replace a placeholder in one step, since a change in its size or time means another card.

    The room that the movie leaves over becomes an MP4 `free` box.
    """
    listed = placeholder.stat()
    with movie.open("ab") as stream:
        spare = max(listed.st_size - stream.tell(), 8)
        end = stream.tell() + spare
        stream.write(struct.pack(">I4s", spare, b"free"))
        stream.truncate(end)
    os.utime(movie, ns=(listed.st_atime_ns, listed.st_mtime_ns))
    movie.replace(placeholder)
