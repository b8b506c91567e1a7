"""A small session that stands for real people, with something private wherever it can be kept."""

import shutil
from datetime import datetime

import numpy as np
import soundfile

from rigs import Rig, dump_model, import_extra
from sessions import layout
from sessions.names import parse_trial
from sessions.people.notes import Note
from sessions.people.participants import Participants, Visits
from sessions.plan import Plan
from sessions.records import Finding, LateRecord, StreamRecord, Timing, TrialRecord, Verdict
from sessions.storage.writer import SessionWriter
from tests.support.signals import LAB, write_trial

SECRET = "hortensia"
PLAN = Plan(users=[1, 2, 3], paths=[4], repetitions=1)


def _private_rig():
    rig = LAB.model_dump() | {"description": f"{SECRET}'s flat"}
    rig["camera"] = {"position": [7, 2, 1.5], "host": SECRET, "model": SECRET}
    rig["wifi"]["receivers"]["r1"] |= {"host": f"lab@{SECRET}-pc"}
    rig["wifi"]["tools"]["logger"] = [f"/home/{SECRET}/log", "{file}"]
    rig["acoustic"]["transmitter"] |= {"host": SECRET, "device": f"{SECRET}'s speaker"}
    return Rig.model_validate(rig)


RIG = _private_rig()


def mentions(folder, text):
    """The files whose path or bytes hold the text."""
    files = [file for file in folder.rglob("*") if file.is_file()]
    named = [file for file in files if text in str(file.relative_to(folder))]
    return named + [file for file in files if text.encode() in file.read_bytes()]


def set_participants(folder, users):
    (folder / layout.PARTICIPANTS_FILE).write_text(dump_model(Participants(users=users)))


def write_clip(file):
    av = import_extra("av", "camera")
    with av.open(file, "w") as clip:
        clip.metadata["artist"] = SECRET
        video = clip.add_stream("mpeg4", 25, width=32, height=16)
        sound = clip.add_stream("aac", 8000)
        for shade in range(0, 250, 50):
            picture = av.VideoFrame.from_ndarray(np.full((16, 32), shade, np.uint8), "gray")
            clip.mux(video.encode(picture))
        samples = av.AudioFrame.from_ndarray(np.zeros((1, 2048), np.float32), "fltp", "mono")
        samples.rate = 8000
        clip.mux([*sound.encode(samples), *sound.encode(), *video.encode()])


def record_study(parent):
    """Users 1 and 2 have agreed to sharing and 3 has not. Each has a rejected take and a note."""
    write_trial(walk := parent / "walk", "user1-4-1")
    for file in walk.glob("user1/acoustic/*"):
        samples, rate = soundfile.read(file)
        voice = 0.2 * np.sin(2 * np.pi * 1000 / rate * np.arange(len(samples)))
        soundfile.write(file, samples + voice, rate, "PCM_16")
    with SessionWriter.start(parent / "session", RIG, PLAN) as session:
        takes = [_record(session, walk, parse_trial(f"user{n}-4-1")) for n in PLAN.users]
        visits = Visits(users={1: {"labels": {"shoes": "boots"}}, 2: {}}, retakes=takes)
        session.save(layout.VISITS_FILE, dump_model(visits))
    person = {"height_m": 1.71, "consent": f"signed by {SECRET}"}
    set_participants(session.folder, {n: person | {"share": n < 3} for n in PLAN.users})
    return session.folder


def _record(session, walk, trial):
    streams = {
        link.name: StreamRecord(
            timing=Timing(start_s=number * 1e-4, uncertainty_s=1e-3),
            settings={"channel": 64, "host": SECRET, "command": ["ssh", SECRET]},
            evidence={"said": {"last": SECRET}},
        )
        for number, link in enumerate(RIG.links())
    }
    warning = Finding(check="loss", device="wifi/r1", message=SECRET, remedy=SECRET, fatal=False)
    record = TrialRecord(
        trial=str(trial),
        labels={"clothing": "coat"},
        started=datetime.now().astimezone(),
        duration_s=4,
        streams=streams | {"video": StreamRecord(pending=True)},
        verdict=Verdict(findings=[warning]),
    )
    stage = session.stage()
    stage.path(layout.receiver_file(trial, "wifi", "r1")).write_bytes(b"")
    session.reject(stage, record, "failed", SECRET)
    stage = session.stage()
    for link in RIG.links():
        source = layout.receiver_file(parse_trial("user1-4-1"), link.modality, link.receiver)
        shutil.copy(walk / source, stage.path(layout.device_file(trial, link.name, source.suffix)))
    take = session.accept(stage, record).take

    stage = session.stage()
    write_clip(stage.path(layout.device_file(trial, "video", ".mp4")))
    session.attach(stage, LateRecord(trial=str(trial), source="video", findings=[warning]))
    stage = session.stage()
    shutil.copy(
        walk / "user1/track_groundTruth/user1-4-1.npy", stage.path(layout.truth_file(trial))
    )
    stage.path(layout.trial_file(trial, "track_overlay", ".jpg")).write_text(SECRET)
    session.attach(stage, LateRecord(trial=str(trial), source="truth"))
    note = Note(when=record.started, trial=str(trial), take=take, text=f"{SECRET} limps")
    session.save(f"{layout.NOTES_FOLDER}/{take}.json", note.model_dump_json())
    return take
