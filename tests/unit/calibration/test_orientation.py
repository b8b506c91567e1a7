import av
import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageOps

from calibration.camera import Camera
from calibration.orientation import turned_lens
from calibration.pictures import clip_shape, read_frames, read_photo, read_view
from sessions.formats.calibration import Intrinsics

SENSOR = np.zeros((64, 96, 3), np.uint8)
SENSOR[:32, :32] = (255, 0, 0)


def alike(image, other):
    return image.shape == other.shape and np.abs(image.astype(int) - other).mean() < 8


@pytest.mark.parametrize("kind", ["JPEG", "HEIF", "TIFF", "PNG"])
@pytest.mark.parametrize("tag", [1, 3, 6, 8])
def test_a_photo_is_read_as_the_sensor_saw_it_and_turns_as_viewers_turn_it(tmp_path, kind, tag):
    photo = Image.fromarray(SENSOR[..., ::-1])
    exif = photo.getexif()
    exif[ExifTags.Base.Orientation] = tag
    photo.info["exif"] = exif.tobytes()
    file = tmp_path / "IMG_0001.JPG"
    if kind == "HEIF":
        pillow_heif.from_bytes("RGB", photo.size, photo.tobytes()).save(file, exif=exif.tobytes())
    else:
        photo.save(file, kind, exif=exif)
    picture = read_photo(file)
    assert alike(picture.image, SENSOR)
    assert alike(picture.upright().image, np.asarray(ImageOps.exif_transpose(photo))[..., ::-1])


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_clips_frames_are_upright(tmp_path, degrees):
    with av.open(file := tmp_path / "clip.mov", "w") as clip:
        video = clip.add_stream("libx264", 30, width=96, height=64)
        video.set_display_rotation(degrees)
        for frame in [av.VideoFrame.from_ndarray(SENSOR, "bgr24") for _ in range(3)] + [None]:
            clip.mux(video.encode(frame))
    upright = np.rot90(SENSOR, degrees // 90)
    assert all(alike(frame, upright) for _, frame in read_frames(file))
    assert clip_shape(file) == (upright.shape[1::-1], 3)
    assert alike(read_view(file).image, SENSOR)


def test_a_turned_lens_puts_a_point_where_the_turned_picture_has_it():
    matrix = ((800, 0, 492), (0, 810, 350), (0, 0, 1))
    lens = Intrinsics(
        resolution=(960, 720), camera_matrix=matrix, distortion=(-0.1, 0.02, 0.01, -0.02, 0)
    )
    x, y = Camera.from_intrinsics(lens).project(np.array([0.4, -0.3, 1]))
    pixel = Camera.from_intrinsics(turned_lens(lens, 1)).project(np.array([-0.3, -0.4, 1]))
    assert pixel == pytest.approx([y, 959 - x])
