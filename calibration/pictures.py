"""Photos and video frames as (row, column, BGR) arrays.

Frames of a walk are upright. A `Picture` is as the sensor saw it, and knows how to be turned.
"""

import base64
import io
from collections.abc import Callable, Iterable, Iterator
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

from calibration.orientation import exif_turns, heif_turns, turned, turned_size
from rigs import XgaitError, import_extra
from sessions.storage.atomic import replacing, write_atomically

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
HEIF_SUFFIXES = (".heic", ".heif", ".hif")
HEIF_BRANDS = (b"heic", b"heix", b"hevc", b"mif1", b"msf1")
TIFF_SIGNATURES = (b"II*\0", b"MM\0*")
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
    turns: int = 0
    """The quarter turns, anticlockwise, that its file says put it upright."""

    def upright(self) -> "Picture":
        return Picture(self.name, turned(self.image, self.turns))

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
            found = _pictures_in(source)
        else:
            matches = [str(source)] if source.exists() else sorted(glob(str(source)))  # noqa: PTH207
            found = list(map(Path, matches))
        if not found:
            endings = ", ".join(PHOTO_SUFFIXES + HEIF_SUFFIXES + CLIP_SUFFIXES)
            advice = f"These are read: {endings}." if source.is_dir() else "Check the path."
            raise XgaitError(f"{source}: no photos or clips there. {advice}")
        files += found
    return list(dict.fromkeys(files))


def _pictures_in(folder: Path) -> list[Path]:
    """List a folder's photos and clips, less the clip that an iPhone stores with a live photo."""
    files = [file for file in sorted(folder.iterdir()) if not file.name.startswith(".")]
    photos = {f.stem for f in files if f.suffix.lower() in PHOTO_SUFFIXES + HEIF_SUFFIXES}
    return [
        file
        for file in files
        if file.suffix.lower() in PHOTO_SUFFIXES + HEIF_SUFFIXES
        or (is_clip(file) and file.stem not in photos)
    ]


def read_pictures(
    sources: Iterable[Path], progress: Callable[[int, int], None] = lambda done, total: None
) -> Iterator[Picture]:
    """Yield each photo, and from each clip the sharpest frame of every stretch."""
    files = list_files(sources)
    if (total := sum(FRAMES_PER_CLIP if is_clip(file) else 1 for file in files)) > MAX_PICTURES:
        raise XgaitError(
            f"{total} pictures are over the limit of {MAX_PICTURES} (a clip counts as "
            f"{FRAMES_PER_CLIP}). Choose 10 to 30 that differ."
        )
    done = 0
    for file in files:
        for picture in _sharpest_frames(file) if is_clip(file) else [read_photo(file)]:
            progress(done, total)
            yield picture
            done += 1
    progress(total, total)


def read_photo(file: Path) -> Picture:
    """Read a photo by its bytes, since a HEIC is often renamed to .jpg."""
    data = file.read_bytes()
    if data[4:8] == b"ftyp" and data[8:12] in HEIF_BRANDS:
        return _read_heif(file, data)
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if data else None
    if image is None:
        raise _not_a_picture(file)
    turns = exif_turns(data)
    if data[:4] in TIFF_SIGNATURES:  # OpenCV turns these upright whatever it is told
        image = turned(image, -turns)
    return Picture(str(file), image, turns)


def _read_heif(file: Path, data: bytes) -> Picture:
    heif = import_extra("pillow_heif", "vision")
    try:
        photo = heif.open_heif(io.BytesIO(data)).to_pillow().convert("RGB")
    except (ValueError, EOFError, RuntimeError, SyntaxError):
        raise _not_a_picture(file) from None
    turns = heif_turns(data)
    return Picture(str(file), turned(np.asarray(photo)[..., ::-1], -turns), turns)


def _not_a_picture(file: Path) -> XgaitError:
    return XgaitError(f"{file}: not a picture that can be read. Export it as JPEG or PNG.")


def read_view(file: Path) -> Picture:
    """Read a fixed camera's view: a photo, or a clip's median, which has no noise or passers-by."""
    if not is_clip(file):
        return read_photo(file)
    upright = median_image(sample_frames(file, 7, width=None))
    turns = _clip_turns(file)
    return Picture(str(file), turned(upright, -turns), turns)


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
    """Return a clip's upright (width, height) and its number of frames."""
    with _opened(file) as clip:
        size = clip.streams.video[0].width, clip.streams.video[0].height
    return turned_size(size, _clip_turns(file)), len(_key_frames(file))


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


def _clip_turns(file: Path) -> int:
    with _opened(file) as clip:
        return next(map(_turns_of, clip.decode(video=0)), 0)


def _turns_of(frame: av.VideoFrame) -> int:
    """Return the quarter turns, anticlockwise, that put a frame upright."""
    return round(frame.rotation / 90) % 4


def _key_frames(file: Path) -> list[bool]:
    """Return, for each frame, whether it decodes on its own."""
    with _opened(file) as clip:
        return [packet.is_keyframe for packet in clip.demux(video=0)][:-1]


def _sharpest_frames(file: Path) -> Iterator[Picture]:
    stretch = max(len(_key_frames(file)) / FRAMES_PER_CLIP, 1)
    with _opened(file) as clip:
        for _, group in groupby(enumerate(clip.decode(video=0)), lambda pair: pair[0] // stretch):
            index, frame = max(group, key=lambda pair: _sharpness(pair[1]))
            yield Picture(
                f"{file} frame {index}", frame.to_ndarray(format="bgr24"), _turns_of(frame)
            )


def _sharpness(frame: av.VideoFrame) -> float:
    return cv2.norm(cv2.Laplacian(grey(_as_array(frame, 640)), cv2.CV_16S))


def _within(size: tuple[int, int], width: int | None) -> tuple[int, int]:
    """Return a size scaled down to no more than this width."""
    if width is None or size[0] <= width:
        return size
    return width, round(size[1] * width / size[0])


def _as_array(frame: av.VideoFrame, width: int | None) -> np.ndarray:
    """Return a frame upright, and no wider than this."""
    image = turned(frame.to_ndarray(format="bgr24"), _turns_of(frame))
    return shrink(image, width or image.shape[1])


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
