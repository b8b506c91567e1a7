import csv
import json
import shutil
from datetime import date

import numpy as np
import pytest
import soundfile
from scipy.io import loadmat
from threadpoolctl import threadpool_limits

from rigs import Rig, XgaitError, dump_model, import_extra, load_rig
from rigs.loading import bundled_rigs
from sessions import layout
from sessions.formats.sigmf import read_fr3
from sessions.formats.wav import read_wav
from sessions.plan import Plan
from sessions.selection import Selection
from sessions.session import open_session, open_study
from sessions.stance import trial_stance
from sessions.storage.history import read_history
from sessions.storage.overriding import accept_take
from sessions.storage.verify import verify
from sessions.storage.writer import SessionWriter
from sim.offline import simulate_session
from tests.support.results import write_study
from tests.support.signals import LAB, tone, write_trial
from tests.support.study import RIG, SECRET, mentions, record_study, set_participants
from xgait_proc.analysis import Analysis
from xgait_proc.derived.registry import remembered
from xgait_proc.export import trial as trial_export
from xgait_proc.export.choices import ExportOptions
from xgait_proc.export.redaction import device_names, public_rig
from xgait_proc.export.study import export_study
from xgait_proc.modalities.registry import find_modality


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    return record_study(tmp_path_factory.mktemp("pristine"))


@pytest.fixture
def session(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "Labor 走 1")


def export(*folders, out=None, selection=Selection(), vouched=(), **choices):  # noqa: B008
    out = out or folders[0].parent / "данные [1]"
    choices = ExportOptions(name="Walks <b>", made=date(2025, 3, 1), software="xgait", **choices)
    return out, export_study(folders, out, choices, selection=selection, vouched=vouched, jobs=1)


def users(folder):
    return sorted({trial.id.user for session in open_study([folder]) for trial in session})


def level_db(samples, hertz, rate=48_000):
    window = np.hanning(len(samples))
    phasor = np.exp(2j * np.pi * hertz / rate * np.arange(len(samples)))
    return 20 * np.log10(2 * abs((samples * window) @ phasor) / window.sum() + 1e-15)


def test_by_default_nothing_private_leaves_and_tracks_are_unchanged(session):
    out, done = export(session)
    assert (done.trials, done.omitted, done.problems) == (2, {3: "declined"}, {})
    assert mentions(session, SECRET) and not mentions(out, SECRET)
    assert not mentions(out, "user3") and not mentions(out, str(session.parent))
    assert {path.name for path in out.iterdir()} == {
        *("user1", "user2", "rig.yaml", "senario_cfg.json", "SHA256SUMS"),
        *("DATASHEET.md", "croissant.json", "dataset.json", "index.csv"),
    }
    assert {path.name for path in (out / "user1").iterdir()} == {
        *("wifi", "acoustic", "track_groundTruth", "trials", "attachments")
    }
    assert (verify(out).problems, verify(out).trials) == ([], 2)
    before, after = (open_session(folder)["user1-4-1"] for folder in (session, out))
    assert after.record.labels == before.record.labels == {"clothing": "coat"}
    assert after.record.streams["wifi/r1"].settings == {"channel": 64}
    assert level_db(read_wav(before.files["acoustic/r1"]).samples, 1000) > -20
    assert level_db(read_wav(after.files["acoustic/r1"]).samples, 1000) < -110
    for links in ("all", "acoustic"):
        tracks = [Analysis(trial).track(links).positions for trial in (before, after)]
        np.testing.assert_allclose(*tracks, atol=0.003)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:rdflib")
def test_the_datasheet_counts_what_is_there_and_croissant_loads_it(session):
    out, _ = export(session, licence="CC-BY-4.0")
    sheet, logs = (out / "DATASHEET.md").read_text("utf-8"), list(out.glob("user*/wifi/*"))
    assert f"| Wi-Fi CSI | 2 | 6 | {sum(f.stat().st_size for f in logs) / 1e6:.2f} |" in sheet
    assert "# Walks \\<b\\>" in sheet and "below 17000 Hz" in sheet
    import mlcroissant

    dataset = mlcroissant.Dataset(out / "croissant.json")
    assert not dataset.metadata.issues.errors
    rows = [(row["trials/trial"], row["trials/user"]) for row in dataset.records("trials")]
    assert rows == [(b"user1-4-1", 1), (b"user2-4-1", 2)]
    for files in dataset.metadata.file_sets:
        assert list(out.glob(files.includes[0]))


def test_verify_notices_any_change_to_an_export(session):
    out, _ = export(session, links="wifi")
    (out / "rig.yaml").write_text(dump_model(LAB))
    (out / "user1/wifi/user1-4-1-r2.dat").unlink()
    (out / "stray.txt").touch()
    (out / ".DS_Store").touch()
    problems = "\n".join(verify(out).problems)
    assert len(problems.splitlines()) == 3
    assert all(name in problems for name in ("rig.yaml", "user1-4-1-r2.dat", "stray.txt"))


def test_what_is_asked_for_is_included_but_never_notes(session):
    out, _ = export(session, included=("video", "hosts", "attributes"))
    assert open_session(out).rig.wifi.receivers["r1"].host == f"lab@{SECRET}-pc"
    assert "height_m: 1.71" in (people := (out / "participants.yaml").read_text())
    assert "3:" not in people and SECRET not in people and not (out / "notes").exists()
    av, clip = import_extra("av", "camera"), "user1/video/user1-4-1.mp4"
    with av.open(out / clip) as ours, av.open(session / clip) as theirs:
        assert (len(ours.streams.audio), len(theirs.streams.audio)) == (0, 1)
        assert [bytes(p) for p in ours.demux(video=0)] == [bytes(p) for p in theirs.demux(video=0)]
    assert not mentions(out / "user1/video", SECRET) and not verify(out).problems

    out, _ = export(session, out=out.with_name("loud"), included=("speech", "video"))
    with av.open(out / clip) as ours:
        assert len(ours.streams.audio) == 1 and not mentions(out, SECRET)
    wav = "user1/acoustic/user1-4-1-r1.wav"
    assert (out / wav).read_bytes() == (session / wav).read_bytes()


def test_an_override_is_shown_and_its_reason_only_on_request(session, tmp_path):
    with SessionWriter(session) as writer:
        take = next(take for take in read_history(session) if take.counts)
        writer.retire(take.trial, "marked_bad", "by mistake")
        accept_take(writer, take.trial, take.take, f"{SECRET} walked well")
    out, _ = export(session, selection=Selection(users=[1]))
    assert not mentions(out, SECRET)
    assert open_study([out])[0]["user1-4-1"].record.override.outcome == "marked_bad"
    assert {file.name for file in mentions(out, "Accepted by the operator:")} == {
        *("DATASHEET.md", "index.csv")
    }
    out, _ = export(session, out=tmp_path / "b", selection=Selection([1]), included=["reasons"])
    assert len(mentions(out, f"{SECRET} walked well")) == 3


def test_a_real_person_needs_a_yes_in_every_session_and_a_no_is_final(session):
    other = shutil.copytree(session, session.with_name("other"))
    set_participants(other, {1: {"consent": "form 12, signed"}, 3: {"share": True}})
    with pytest.raises(XgaitError, match=r"Nobody here has agreed.*--consented"):
        export(session, other)
    out, done = export(session, other, vouched=[2, 3], links="wifi/r1")
    assert users(out) == [2] and done.omitted.keys() == {1, 3}
    assert [room.name for room in open_study([out])] == ["Labor 走 1", "other"]
    assert (verify(out).problems, verify(out).trials) == ([], 2)


def test_the_scenario_file_alone_gives_each_file_its_position(session):
    out, _ = export(session, links="wifi/r1,wifi/r3", selection=Selection(users=[1]))
    published = load_rig(out / "senario_cfg.json")
    assert published.links() == open_session(out).rig.links()
    assert published.wifi.receivers["r2"].position == RIG.wifi.receivers["r3"].position
    log = "user1/wifi/user1-4-1-r{}.dat"
    assert (out / log.format(2)).read_bytes() == (session / log.format(3)).read_bytes()
    timings = [open_session(f)["user1-4-1"].record.streams for f in (out, session)]
    assert timings[0]["wifi/r2"].timing == timings[1]["wifi/r3"].timing
    for number, path in RIG.paths.items():
        np.testing.assert_allclose(published.paths[number].route(), path.route(), atol=1e-4)


def test_trials_recorded_after_a_node_moved_get_a_folder_of_their_own(session):
    moved = RIG.model_dump()
    moved["wifi"]["receivers"]["r1"]["position"] = (2, 0.1, 0.8)
    (session / "rig.v2.yaml").write_text(dump_model(Rig.model_validate(moved)))
    file = session / "user2/trials/user2-4-1.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"rig_version": 2}))
    out, _ = export(session, links="wifi")
    rooms = open_study([out])
    assert [room.name for room in rooms] == [session.name, f"{session.name}-rig2"]
    assert rooms[1]["user2-4-1"].rig.wifi.receivers["r1"].position == (2, 0.1, 0.8)


def test_a_file_that_has_gone_bad_gets_no_new_checksum_and_stops_nothing(session):
    file = session / "user1/wifi/user1-4-1-r3.dat"
    file.write_bytes(file.read_bytes()[::-1])
    out, done = export(session, links="wifi")
    assert "checksum differs" in done.problems[f"{session.name}/user1-4-1"]
    assert users(out) == [2] and not (out / "user1").exists() and not verify(out).problems


@threadpool_limits.wrap(1)  # as in a batch: more threads round sums differently
def test_arrays_are_the_analysis_in_either_format(session):
    out, _ = export(session, formats=("mat", "npz"), directions=24, selection=Selection([1]))
    assert not list(out.glob("user*")) and not verify(out).problems
    analysis = Analysis(open_session(session)["user1-4-1"])
    with np.load(out / "arrays/user1-4-1.npz") as npz:
        for arrays in (npz, loadmat(out / "arrays/user1-4-1.mat", squeeze_me=True)):
            same = np.testing.assert_array_equal
            same(arrays["acoustic_r2_power"], analysis.spectra["acoustic/r2"].power)
            same(arrays["track_positions"], analysis.track().positions)
            same(arrays["ppvp"], analysis.ppvp(directions=24))
            same(arrays["wifi_r2_csi"].squeeze(), analysis.signals["wifi/r2"].values.squeeze())
            same(arrays["wifi_r2_csi_times"], analysis.signals["wifi/r2"].times)
            assert (arrays["label_user"], arrays["label_path"]) == ("user1", "4")
            assert "acoustic_r2_csi" not in arrays
            middle = arrays["ppvp"][len(arrays["ppvp"]) // 2]
            direction, speed = np.unravel_index(middle.argmax(), middle.shape)
            assert arrays["ppvp_directions"][direction] == pytest.approx(np.pi / 2, abs=0.3)
            assert arrays["ppvp_speeds"][speed] == pytest.approx(1.1, abs=0.3)


def test_the_command_exports_other_tools_recordings_with_figures(tmp_path, xgait):
    folder, out = tmp_path / "theirs", tmp_path / "out"
    write_trial(folder, "user5-4-1")
    (folder / layout.RIG_FILE).write_text(dump_model(LAB))
    xgait("export", folder, "--out", out, "--consented", 5, "--format", "Dataset,figures")
    figures = sorted(out.glob("figures/*.pdf"))
    assert len(figures) >= 3 and all(f.read_bytes().startswith(b"%PDF") for f in figures)
    for figure in figures:
        assert len(list(csv.reader(figure.with_suffix(".csv").read_text().splitlines()))) > 1
    assert not mentions(out, str(tmp_path)) and (verify(out).problems, users(out)) == ([], [5])


def test_a_rig_key_that_export_does_not_know_is_withheld_and_named(session):
    options = {"name": SECRET, "rate": 50}
    rig = RIG.model_dump() | {"devices": {"imu": {"kind": "imu", "options": options}}}
    (session / "rig.yaml").write_text(dump_model(Rig.model_validate(rig)))
    out, done = export(session, links="wifi/r1", included=("devices",))
    assert done.withheld == ("devices.imu.options.name",) and not mentions(out, SECRET)
    assert "devices.imu.options.name" in (out / "DATASHEET.md").read_text("utf-8")
    assert open_session(out).rig.devices["imu"].options == {"rate": "50"}


@pytest.mark.parametrize("name", bundled_rigs())
def test_no_key_of_our_own_rigs_is_unknown(name):
    rig, included = load_rig(name), ("video", "hosts")
    published, withheld = public_rig(rig, device_names(rig, "all", included), included)
    assert (withheld, published.room, published.fr3) == ([], rig.room, rig.fr3)


def test_the_frames_of_an_imported_log_are_left_out(tmp_path):
    folder = write_study(tmp_path / "theirs", ["user5-4-1"])
    name = "user5/wifi/user5-4-1-r1.dat"
    records = (folder / name).read_bytes()
    frame = b"\xc1" + bytes(24) + SECRET.encode()
    (folder / name).write_bytes(len(frame).to_bytes(2, "big") + frame + records)
    out, _ = export(folder, vouched=[5], links="wifi")
    assert (out / name).read_bytes() == records
    assert "3 receivers (Intel 5300)" in (out / "DATASHEET.md").read_text("utf-8")


def test_each_microphone_keeps_its_own_channel_of_a_stereo_file(tmp_path):
    folder = write_study(tmp_path / "theirs", ["user5-4-1"])
    rig = LAB.model_dump()
    rig["acoustic"]["receivers"]["r2"]["channel"] = 2
    (folder / "rig.yaml").write_text(dump_model(Rig.model_validate(rig)))
    expected = Analysis(open_session(folder)["user5-4-1"], links="acoustic").track().positions
    first, second, _ = sorted(folder.glob("user5/acoustic/*"))
    both = np.column_stack([soundfile.read(file)[0] for file in (first, second)])
    for file in (first, second):
        soundfile.write(file, both, 48_000, "PCM_16")
    out, _ = export(folder, vouched=[5], links="acoustic")
    found = Analysis(open_session(out)["user5-4-1"]).track().positions
    np.testing.assert_allclose(found, expected, atol=0.003)


def test_a_radio_recording_is_published_without_free_text(tmp_path):
    rig = load_rig("fr3-lab")
    folder = tmp_path / "radio"
    simulate_session(
        rig, Plan(users=[1], activities=["sit"], repetitions=1, duration=0.5), folder, jobs=1
    )
    (folder / layout.SESSION_FILE).unlink()
    shutil.rmtree(folder / "user1/trials")
    [file] = folder.glob("user1/fr3/*.sigmf-meta")
    meta = json.loads(file.read_text())
    meta["global"]["core:author"] = SECRET
    file.write_text(json.dumps(meta))
    out, _ = export(folder, vouched=[1])
    assert not mentions(out, SECRET) and "- FR3 radio: " in (out / "DATASHEET.md").read_text(
        "utf-8"
    )
    published = read_fr3(out / file.relative_to(folder))
    np.testing.assert_array_equal(published.slots, read_fr3(file).slots)


def test_a_full_disk_ends_in_a_plain_message_and_leaves_nothing(session, monkeypatch):
    place = trial_export._Exporter._place

    def on_a_full_disk(exporter, path):
        target = place(exporter, path)
        if target.suffix == ".wav":
            target.symlink_to("/dev/full")
        return target

    monkeypatch.setattr(trial_export._Exporter, "_place", on_a_full_disk)
    with pytest.raises(XgaitError, match=r"no room for .*No space left"):
        export(session)
    assert list(session.parent.iterdir()) == [session] and not remembered()


def test_refusals_write_nothing(session):
    (full := session.with_name("full")).mkdir()
    (full / "thesis.tex").touch()
    for options, message in [
        ({"out": full}, "not empty"),
        ({"out": session / "export"}, "inside the session"),
        ({"links": "wify"}, "Did you mean 'wifi'"),
    ]:
        with pytest.raises(XgaitError, match=message):
            export(session, **options)
    rig = session / layout.RIG_FILE
    rig.write_text(rig.read_text().replace("19000", "6000"))
    with pytest.raises(XgaitError, match="speech cannot be filtered"):
        export(session)
    assert set(session.parent.iterdir()) == {session, full}


@pytest.mark.parametrize(
    ("rate", "subtype", "channels"),
    [(48_000, "PCM_16", 1), (44_100, "FLOAT", 2), (96_000, "PCM_24", 1)],
)
def test_the_filter_removes_the_audible_and_moves_no_echo(tmp_path, rate, subtype, channels):
    times = np.arange(rate) / rate
    wanted = tone(2 * times, rate) * np.hanning(rate)
    voices = sum(0.1 * np.sin(2 * np.pi * hertz * times) for hertz in (120, 3000, 9000, 16_900))
    heard = np.column_stack([0 * times, wanted + voices * np.hanning(rate)])[:, -channels:]
    soundfile.write(tmp_path / "in.wav", heard, rate, subtype)
    find_modality("acoustic").publish(
        tmp_path / "in.wav", tmp_path / "out.wav", "acoustic/r1", LAB, ()
    )
    kept = read_wav(tmp_path / "out.wav")
    assert (kept.rate, len(kept.samples)) == (rate, rate)
    assert max(level_db(kept.samples, hertz, rate) for hertz in (120, 3000, 9000, 16_900)) < -110
    for hertz in (19_000, 19_000 * (1 - 2 / 343)):
        assert level_db(kept.samples - wanted, hertz, rate) < level_db(wanted, hertz, rate) - 50


def test_levels_are_published_with_their_places_which_a_later_plan_cannot_move(tmp_path):
    def plan(**places):
        factors = {"location": places, "orientation": [-90]}
        return Plan(users=[1], activities=["wave"], repetitions=1, duration=0.2, factors=factors)

    rig, folder = Rig(format=1, name="room", wifi=LAB.wifi), tmp_path / "session"
    simulate_session(rig, plan(door=[1.5, 1]), folder, jobs=1)
    with pytest.raises(XgaitError, match=r"location door at \(1.5, 1.0.*name of its own"):
        SessionWriter.start(folder, rig, plan(door=[2, 2]), simulated=True)
    for unrecorded in ([3, 3], [3, 2]):
        SessionWriter.start(folder, rig, plan(window=unrecorded), simulated=True).close()
    out, _ = export(folder, vouched=[1])
    rows = list(csv.reader((out / "factors.csv").read_text("utf-8-sig").splitlines()))
    assert rows[1] == ["location", "door", "1.5", "1.0", ""] and len(rows) == 3
    stance = trial_stance(open_session(out)["user1-wave-1"])
    assert (stance.position[:2], stance.heading_degrees) == ((1.5, 1.0), -90)
    assert "factors.csv" in (out / "DATASHEET.md").read_text() and not verify(out).problems
