"""The camera's connection on real libgphoto2, against the virtual Nikon that it ships."""

import importlib.util
import json
import os
import random
import subprocess
import sys

import pytest

# libgphoto2 chooses the virtual port when it is imported, so this runs in a process of its own.
EXERCISE = """
import json, sys, time
from pathlib import Path
import gphoto2
from acquire.drivers.camera import body as module
from acquire.drivers.camera.driver import CameraDriver, CameraOptions
from acquire.drivers.camera.transfer import copy_some
from acquire.clocks.clock import Clock
from acquire.device import DeviceError
from acquire.kinds import Surroundings

def refusal(call, *arguments):
    try:
        call(*arguments)
    except DeviceError as error:
        return str(error)

module.BUSY_FOR_S, out = 0.3, Path(sys.argv[1])
body = module.CameraBody(gphoto2, "d750")
body.set("capturetarget", "Memory card")
body.send("opcode", "0x9999,0x0,0x1")  # the virtual camera then announces a picture
while not body._announced:
    body.poll()
(path,) = body.movies()
clip = body.describe(path)
seen = {
    "name": body.name, "target": body.get("capturetarget"), "battery": body.get("batterylevel"),
    "absent": body.get("movierecordtarget"), "free": body.free_bytes(), "size": clip.size,
    "ignored": refusal(body.set, "capturetarget", "Memory cart"),
    "unknown": refusal(body.send, "capturetraget", "1"),
    "copied": copy_some(body, clip, out / "copy.avi", time.monotonic()),
}
body.delete(path)
seen |= {"left": body.movies(), "deleted": body.describe(path)}
body.close()
options = CameraOptions(camera={"position": [0, 0]})
driver = CameraDriver(options, Surroundings(gphoto2, Clock(), out))
print(json.dumps(seen | {"nikon": refusal(driver.open)}))
"""


def test_settings_events_download_and_deletion(tmp_path):
    if not importlib.util.find_spec("gphoto2"):
        pytest.skip("needs the camera extra")
    from matplotlib.image import imsave

    (card := tmp_path / "card").mkdir()
    imsave(card / "still.jpg", [[0, 1], [1, 0]])
    (card / "MOVIE.AVI").write_bytes(movie := random.Random(0).randbytes(3_000_001))
    run = subprocess.run(
        [sys.executable, "-W", "error", "-c", EXERCISE, tmp_path],
        env=os.environ | {"VCAMERADIR": str(card), "HOME": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert run.returncode == 0, run.stderr
    seen = json.loads(run.stdout)
    assert (seen["name"], seen["target"], seen["battery"]) == (
        "Nikon DSC D750",
        "Memory card",
        "50%",
    )
    assert seen["absent"] is None and seen["free"] > 1e8
    assert "Did you mean 'Memory card'" in seen["ignored"]
    assert "Did you mean 'capturetarget'" in seen["unknown"]
    assert seen["copied"] and seen["size"] == len(movie)
    assert (tmp_path / "copy.avi").read_bytes() == movie
    assert seen["left"] == [] and seen["deleted"] is None
    assert "cannot record movies over USB" in seen["nikon"]
