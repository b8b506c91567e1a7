import time
from types import SimpleNamespace

from acquire.drivers.camera import transfer
from acquire.drivers.camera.body import BUSY, CameraError


def test_a_busy_camera_is_left_alone_for_a_moment(monkeypatch, tmp_path):
    def read(*_):
        raise CameraError(BUSY, "I/O in progress")

    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    clip = SimpleNamespace(path="/card/MVI_0001.MP4", size=100)
    body = SimpleNamespace(describe=lambda path: clip, read=read)
    assert not transfer.copy_some(body, clip, tmp_path / "clip.mp4", time.monotonic() + 60)
    assert waits == [transfer.BUSY_WAIT_S]
