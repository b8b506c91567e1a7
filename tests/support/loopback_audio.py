"""One take by the audio drivers on real PortAudio, looped back through a PulseAudio null sink."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import soundfile

ASOUNDRC = """
pcm.loop_out { type pulse; device "air"; hint { show on; description "virtual speaker" } }
pcm.loop_in { type pulse; device "air.monitor"; hint { show on; description "virtual mic" } }
pcm.next_door { type pulse; device "away.monitor"; hint { show on; description "far mic" } }
"""

# PortAudio reads its environment once, so the drivers run in a process of their own.
RECORD = """
import json, sys, time
from pathlib import Path
from acquire.drivers.acoustic.kind import KIND
from acquire.clocks.clock import Clock
from acquire.device import DeviceError
from acquire.kinds import Surroundings
from rigs import Rig

def node(device, channel=1):
    return {"position": [0, 0], "device": device, "channel": channel}

receivers = {"left": node("LOOP_IN"), "right": node("LOOP_IN", 2), "twin": node("LOOP_IN"),
             "absent": node("no such card")}
rig = Rig(format=1, name="loop", acoustic={
    "tone": 19000, "sample_rate": 48000,
    "transmitter": node("loop_out", 2), "receivers": receivers})
devices, refusals = {}, {}
for spec in KIND.specs(rig):
    name = spec.name.split("/")[1]
    around = Surroundings(KIND.edge(spec), Clock(), Path(sys.argv[1], name))
    device = KIND.build(spec, KIND.read_options(spec), around)
    try:
        device.open()
        devices[name] = device
    except DeviceError as error:
        refusals[name] = str(error)

time.sleep(float(sys.argv[2]))
for attempt in range(8):  # a loaded machine may well break one
    while devices["right"].status().problem:
        time.sleep(0.05)
    take = f"take{attempt}"
    for device in devices.values():
        device.arm(take)
    cue = Clock().now() + 0.6
    devices["tx"].cue("start", cue)
    captures = {name: devices[name].stop(take, cue + 1.5) for name in ("left", "right", "tx")}
    if not any(capture.findings for capture in captures.values()):
        break
print(json.dumps({
    "take": take, "cue": cue, "refusals": refusals,
    "status": {name: device.status().model_dump() for name, device in devices.items()},
    "captures": {name: capture.model_dump() for name, capture in captures.items()},
}))
for device in devices.values():
    device.close()
"""


@contextmanager
def loopback():
    """Yield an environment in which `loop_out` plays into `loop_in`, and not into `next_door`."""
    with tempfile.TemporaryDirectory() as name:  # short enough for a socket's path
        home = Path(name)
        (home / ".asoundrc").write_text(ASOUNDRC)
        env = os.environ | {"HOME": name, "XDG_RUNTIME_DIR": name, "PULSE_SERVER": f"unix:{name}/s"}
        server = [
            *("pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", "--use-pid-file=no"),
            "--disable-shm=yes",
            "-Lmodule-null-sink sink_name=air rate=48000 channels=2 format=float32le norewinds=1",
            "-Lmodule-null-sink sink_name=away rate=48000 norewinds=1",
            f"-Lmodule-native-protocol-unix socket={name}/s auth-anonymous=1",
        ]
        with subprocess.Popen(server, env=env, stderr=subprocess.DEVNULL) as pulse:
            try:
                while not (home / "s").exists():
                    assert pulse.poll() is None
                    time.sleep(0.05)
                yield env
            finally:
                pulse.terminate()


def record_loopback(settle_s=0):
    with loopback() as env:
        command = [sys.executable, "-c", RECORD, env["HOME"], str(settle_s)]
        run = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
        assert run.returncode == 0, run.stderr
        result = json.loads(run.stdout)
        for side in ("left", "right"):
            result[side] = soundfile.read(Path(env["HOME"], side, result["take"], "data.wav"))[0]
        return result
