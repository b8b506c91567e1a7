"""Tiny takes whose files hold a three-letter word, for testing how sessions are stored."""

from rigs import load_rig
from sessions import layout
from sessions.names import TrialId
from sessions.plan import Plan
from sessions.records import LateRecord, StreamRecord, TrialRecord
from sessions.storage.staging import now

RIG = load_rig("laboratory")
PLAN = Plan(users=[1], paths=[1], repetitions=2)
TRIAL = TrialId(1, 1, 1)
WIFI = [layout.receiver_file(TRIAL, "wifi", receiver) for receiver in ("r1", "r2")]
VIDEO = layout.device_file(TRIAL, "video", ".mp4")


def staged(session, content):
    stage = session.stage()
    for file in WIFI:
        stage.path(file).write_bytes(content + file.name.encode())
    streams = {"video": StreamRecord(pending=True)}
    return stage, TrialRecord(trial=str(TRIAL), started=now(), duration_s=1, streams=streams)


def attach(session, content, take=None):
    stage = session.stage()
    stage.path(VIDEO).write_bytes(content)
    session.attach(stage, LateRecord(trial=str(TRIAL), source="video", take=take))


def contents(folder, pattern="**/user1/*/*"):
    files = [f for f in folder.glob(pattern) if f.suffix in (".dat", ".mp4")]
    return sorted(file.read_bytes()[:3] for file in files)


def flip(file):
    file.write_bytes(file.read_bytes().replace(b"new", b"New").replace(b"bad", b"Bad"))
