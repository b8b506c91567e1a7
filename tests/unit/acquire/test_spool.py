import os

import pytest

from acquire.clocks.clock import Clock
from sessions.records import Finding
from tests.support.toy_rig import Toy


class Camera(Toy):
    """Keeps each take on a card of its own until it is told to forget it."""

    def __init__(self, spool):
        super().__init__(spool, Clock(), late=True)
        self.forgotten = []

    def forget(self, folder):
        self.forgotten.append(folder.name)


@pytest.fixture
def camera(tmp_path):
    camera = Camera(tmp_path / "spool")
    camera.open()
    camera.arm("take")
    camera.stop("take")
    return camera


@pytest.mark.parametrize("fault", [None, "empty", "damaged"])
def test_the_hardware_keeps_a_take_whose_copy_failed_inspection(camera, fault):
    if fault == "empty":
        (camera.spool / "take" / "card").write_bytes(b"")
    if fault == "damaged":
        camera.findings = (Finding(check="clip", message="It cannot be decoded."),)
    camera.retrieve("take")
    camera.release("take")
    assert camera.forgotten == ([] if fault else ["take"])


def test_an_unwanted_take_is_forgotten_without_being_copied(camera):
    camera.release("take")
    assert (camera.forgotten, camera.held()) == (["take"], [])


@pytest.mark.skipif(os.name != "posix", reason="permissions are POSIX's")
def test_the_spool_is_closed_to_other_accounts(camera):
    camera.spool.chmod(0o755)
    camera.open()
    assert camera.spool.stat().st_mode & 0o077 == 0
    assert not any(path.stat().st_mode & 0o007 for path in camera.spool.rglob("*"))
