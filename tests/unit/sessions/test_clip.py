import numpy as np
import pytest
import soundfile

from rigs import XgaitError, load_rig
from rigs.sections.camera import CameraSetup
from sessions.formats.video import clip_timing, decode_clip, probe_clip
from sessions.names import TrialId
from sessions.records import StreamRecord, Timing, TrialRecord
from sessions.session import Trial
from sessions.start_marker import marker

pytest.importorskip("av", reason="needs the vision extra")
pytest.importorskip("cv2", reason="needs the vision extra")
from sim.film import write_clip

CAMERA = CameraSetup(position=(7, 2, 2), resolution=(64, 36), frame_rate=5)
RIG = load_rig("laboratory").model_copy(update={"camera": CAMERA})
LEFT, REPORTED = 0.03, 0.0
"""When the marker really left the speaker, and when its sound system said so."""


def heard_at(position, start):
    times = start + np.arange(96_000) / 48_000
    noise = np.random.default_rng(0).normal(0, 1e-3, len(times))
    return np.float32(0.2 * marker(times - LEFT - RIG.acoustic.travel_s(position)) + noise)


@pytest.mark.parametrize(("microphones", "error"), [(["r2"], 0), ([], REPORTED - LEFT)])
def test_the_microphones_correct_the_speakers_latency(tmp_path, microphones, error):
    files = {"video": tmp_path / "clip.mp4"}
    write_clip(files["video"], RIG, None, 0, 2, sound=heard_at(CAMERA.position, -0.7))
    starts = {"acoustic/tx": REPORTED}
    for name in microphones:
        files[f"acoustic/{name}"], starts[f"acoustic/{name}"] = tmp_path / "heard.wav", -0.4
        sound = heard_at(RIG.acoustic.receivers[name].position, -0.4)
        soundfile.write(tmp_path / "heard.wav", sound, 48_000)
    streams = {
        name: StreamRecord(timing=Timing(start_s=start, uncertainty_s=1e-4))
        for name, start in starts.items()
    }
    record = TrialRecord(trial="user1-1-1", started=0, duration_s=1, streams=streams)
    (tmp_path / "record.json").write_text(record.model_dump_json())
    timing = clip_timing(Trial(TrialId(1, 1, 1), files, lambda _: RIG, tmp_path / "record.json"))
    assert timing.start_s == pytest.approx(-0.7 + error, abs=1e-4)
    assert timing.uncertainty_s > abs(error)


@pytest.mark.parametrize("long_size", [False, True])
def test_a_movie_that_lacks_its_end_is_refused_although_its_frames_decode(tmp_path, long_size):
    write_clip(file := tmp_path / "clip.mp4", RIG, None, 0, 1)
    header = b"\0\0\0\1mdat" + (116).to_bytes(8) if long_size else (108).to_bytes(4) + b"mdat"
    whole = file.read_bytes() + header + bytes(100)
    file.write_bytes(whole + b"\xff" * 20)
    assert len(list(decode_clip(file))) == 5
    file.write_bytes(whole[:-1])
    assert probe_clip(file).width == 64
    with pytest.raises(XgaitError, match="not a whole MP4"):
        list(decode_clip(file))


@pytest.mark.parametrize("content", [b"", bytes(5000), b"#EXTM3U\nother.mp4\n"])
def test_what_is_not_a_movie_is_refused(tmp_path, content):
    (file := tmp_path / "clip.mp4").write_bytes(content)
    with pytest.raises(XgaitError, match=r"clip\.mp4: not a whole MP4"):
        probe_clip(file)
