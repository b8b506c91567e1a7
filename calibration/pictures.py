"""Photos and video frames as (row, column, BGR) arrays, in the sensor's own orientation."""

import base64
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from glob import glob
from itertools import groupby
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer

from rigs import XgaitError
from sessions.storage.atomic import replacing, write_atomically

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
CLIP_SUFFIXES = (".mp4", ".mov", ".avi", ".mkv", ".m4v", ".mts")
MAX_PICTURES = 200
FRAMES_PER_CLIP = 30
TICK = Fraction(1, 90_000)
GAMMA = 2.2
"""Light is about the pixel's value to this power, as in the sRGB and video standards."""
WORKING_WIDTH = 960
"""Walkers are found in frames no wider than this."""


@dataclass(frozen=True, eq=False)
class Picture:
    """An image, and the name by which messages refer to it."""

    name: str
    image: np.ndarray

    @property
    def size(self) -> tuple[int, int]:
        return size_of(self.image)


def size_of(image: np.ndarray) -> tuple[int, int]:
    """Return an image's (width, height)."""
    return image.shape[1], image.shape[0]


def grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def shrink(image: np.ndarray, width: int = WORKING_WIDTH) -> np.ndarray:
    """Return the image at no more than this width."""
    return cv2.resize(image, _within(size_of(image), width), interpolation=cv2.INTER_AREA)


def is_clip(file: Path) -> bool:
    return file.suffix.lower() in CLIP_SUFFIXES


def list_files(sources: Iterable[Path]) -> list[Path]:
    """Return the files, expanding folders and any patterns that the shell left unexpanded."""
    files: list[Path] = []
    for source in sources:
        if source.is_dir():
            found = [
                file
                for file in sorted(source.iterdir())
                if file.suffix.lower() in PHOTO_SUFFIXES + CLIP_SUFFIXES and file.name[0] != "."
            ]
        else:
            matches = [str(source)] if source.exists() else sorted(glob(str(source)))  # noqa: PTH207
            found = list(map(Path, matches))
        if not found:
            raise XgaitError(f"{source}: no photos or clips there. Check the path.")
        files += found
    return list(dict.fromkeys(files))


def read_pictures(sources: Iterable[Path]) -> Iterator[Picture]:
    """Yield each photo, and from each clip the sharpest frame of every stretch."""
    files = list_files(sources)
    if (total := sum(FRAMES_PER_CLIP if is_clip(file) else 1 for file in files)) > MAX_PICTURES:
        raise XgaitError(
            f"{total} pictures are over the limit of {MAX_PICTURES} (a clip counts as "
            f"{FRAMES_PER_CLIP}). Choose 10 to 30 that differ."
        )
    for file in files:
        if is_clip(file):
            yield from _sharpest_frames(file)
        else:
            yield read_photo(file)


def read_photo(file: Path) -> Picture:
    data = np.fromfile(file, np.uint8)
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    image = cv2.imdecode(data, flags) if data.size else None
    if image is None:
        raise XgaitError(f"{file}: not a picture that can be read. Export it as JPEG or PNG.")
    return Picture(str(file), image)


def read_view(file: Path) -> Picture:
    """Read a fixed camera's view: a photo, or a clip's median, which has no noise or passers-by."""
    if not is_clip(file):
        return read_photo(file)
    return Picture(str(file), median_image(sample_frames(file, 7, width=None)))


def median_image(images: list[np.ndarray]) -> np.ndarray:
    """Return each pixel's median."""
    # This odd-even sorting network is many times faster on bytes than numpy's median.
    layers = list(images)
    for sweep in range(len(layers)):
        for i in range(sweep % 2, len(layers) - 1, 2):
            first, second = layers[i : i + 2]
            layers[i : i + 2] = np.minimum(first, second), np.maximum(first, second)
    return layers[len(layers) // 2]


def save_picture(file: Path, image: np.ndarray) -> None:
    if file.suffix.lower() not in PHOTO_SUFFIXES:
        raise XgaitError(f"{file}: cannot write a picture of that type. End the name with .jpg.")
    write_atomically(file, cv2.imencode(file.suffix, image)[1].tobytes(), private=True)


def pack_picture(image: np.ndarray) -> str:
    """Return a small JPEG as base-64 text, to keep inside a calibration."""
    jpeg = cv2.imencode(".jpg", shrink(image), [cv2.IMWRITE_JPEG_QUALITY, 88])[1]
    return base64.b64encode(jpeg.tobytes()).decode()


def unpack_picture(text: str) -> np.ndarray:
    """Return the image that `pack_picture` made this text from."""
    jpeg = np.frombuffer(base64.b64decode(text + "=="), np.uint8)
    if (image := cv2.imdecode(jpeg, cv2.IMREAD_COLOR)) is None:
        raise XgaitError("The calibration's picture is damaged. Run 'xgait calibrate room' again.")
    return image


def read_frames(file: Path) -> Iterator[tuple[float, np.ndarray]]:
    """Yield each frame's time in the file, in seconds, and the frame at the working width."""
    with _opened(file) as clip:
        for index, frame in enumerate(clip.decode(video=0)):
            if frame.time is None:
                raise XgaitError(f"{file}: frame {index} has no time. Use the camera's own file.")
            yield frame.time, _as_array(frame, WORKING_WIDTH)


def sample_frames(file: Path, count: int, width: int | None = WORKING_WIDTH) -> list[np.ndarray]:
    """Return up to `count` frames spread over a clip, using key frames if there are enough."""
    is_key = _key_frames(file)
    keys_only = sum(is_key) >= min(count, 8)
    candidates = np.flatnonzero(is_key) if keys_only else np.arange(len(is_key))
    images = []
    if is_key:
        wanted = set(candidates[np.linspace(0, len(candidates) - 1, count).round().astype(int)])
        with _opened(file) as clip:
            if keys_only:
                # The last packet is empty, and makes the decoder give up the frames that it holds.
                packets = enumerate(clip.demux(video=0))
                chosen = (packet for i, packet in packets if i in wanted or not packet.size)
                frames = (frame for packet in chosen for frame in packet.decode())
            else:
                frames = (frame for i, frame in enumerate(clip.decode(video=0)) if i in wanted)
            images = [_as_array(frame, width) for frame in frames]
    if not images:
        raise XgaitError(f"{file}: the clip has no frames. Copy it from the camera again.")
    return images


def clip_shape(file: Path) -> tuple[tuple[int, int], int]:
    """Return a clip's (width, height) and its number of frames."""
    with _opened(file) as clip:
        size = clip.streams.video[0].width, clip.streams.video[0].height
    return size, len(_key_frames(file))


def save_clip(file: Path, frames: Iterable[tuple[float, np.ndarray]]) -> None:
    """Write (seconds, image) pairs as H.264 that keeps each frame's time."""
    with replacing(file, private=True) as stream, av.open(stream, "w", format="mp4") as clip:
        video = clip.add_stream("libx264", 30, {"preset": "veryfast"}, time_base=TICK)
        for index, (time, image) in enumerate(frames):
            if index == 0:
                video.width, video.height = (side // 2 * 2 for side in size_of(image))
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.time_base = TICK
            frame.pts = round(time / TICK)
            clip.mux(video.encode(frame))
        clip.mux(video.encode())


def _key_frames(file: Path) -> list[bool]:
    """Return, for each frame, whether it decodes on its own."""
    with _opened(file) as clip:
        return [packet.is_keyframe for packet in clip.demux(video=0)][:-1]


def _sharpest_frames(file: Path) -> Iterator[Picture]:
    stretch = max(len(_key_frames(file)) / FRAMES_PER_CLIP, 1)
    with _opened(file) as clip:
        for _, group in groupby(enumerate(clip.decode(video=0)), lambda pair: pair[0] // stretch):
            index, frame = max(group, key=lambda pair: _sharpness(pair[1]))
            yield Picture(f"{file} frame {index}", _as_array(frame, None))


def _sharpness(frame: av.VideoFrame) -> float:
    return cv2.norm(cv2.Laplacian(grey(_as_array(frame, 640)), cv2.CV_16S))


def _within(size: tuple[int, int], width: int | None) -> tuple[int, int]:
    """Return a size scaled down to no more than this width."""
    if width is None or size[0] <= width:
        return size
    return width, round(size[1] * width / size[0])


def _as_array(frame: av.VideoFrame, width: int | None) -> np.ndarray:
    return shrink(frame.to_ndarray(format="bgr24"), width or frame.width)


@contextmanager
def _opened(file: Path) -> Iterator[InputContainer]:
    """Open a clip for decoding, and turn FFmpeg's errors into a message for the user."""
    try:
        # Only a stream in these formats is read, so neither name nor content can point elsewhere.
        formats = {"format_whitelist": "mov,avi,matroska,mpegts"}
        with file.open("rb") as stream, av.open(stream, "r", options=formats) as clip:
            if not clip.streams.video:
                raise XgaitError(f"{file}: it holds no video. Check the path.")
            clip.streams.video[0].thread_type = "AUTO"
            # Deblocking frames that no other builds on costs time and changes little.
            clip.streams.video[0].codec_context.options = {"skip_loop_filter": "noref"}
            yield clip
    except av.FFmpegError as error:
        raise XgaitError(
            f"{file}: not a readable clip ({error.strerror}). Copy it from the camera again."
        ) from None
