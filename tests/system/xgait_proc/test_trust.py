"""What `process` says about sessions that went wrong."""

import csv
import shutil

import numpy as np
import pytest
import soundfile
import yaml

from rigs import XgaitError, dump_model
from sessions.plan import Plan
from sim.offline import simulate_session
from sim.world import Cue, World
from tests.support.signals import LAB, csi_log, tone, write_trial
from xgait_proc import Analysis, analysis, open_session
from xgait_proc.batch.study import process_study
from xgait_proc.batch.trial import Settings
from xgait_proc.learning.data.captures import find_captures
from xgait_proc.learning.data.features import RunContext, extract
from xgait_proc.learning.inputs.spec import InputSpec
from xgait_proc.quality import judge
from xgait_proc.report.causes import problems
from xgait_proc.report.tables import every_trial
from xgait_proc.report.tracking import headlines

WALKS = ["user1-1-1", "user1-2-1", "user1-4-1"]


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pristine")
    rig = yaml.safe_load(dump_model(LAB))
    rig["wifi"]["packet_rate"] = 500
    del rig["acoustic"]
    (folder / "rig.yaml").write_text(yaml.safe_dump(rig))
    for name in WALKS:
        write_trial(folder, name)
    shutil.rmtree(folder / "user1/acoustic")
    return folder


@pytest.fixture
def session(pristine, tmp_path):
    return shutil.copytree(pristine, tmp_path / "room")


def edit_rig(session, edit):
    rig = yaml.safe_load((session / "rig.yaml").read_text())
    edit(rig)
    (session / "rig.yaml").write_text(yaml.safe_dump(rig))


def process(session):
    return process_study([session], Settings(session.with_name("out")), jobs=1)


def rows_of(results):
    table = csv.DictReader(every_trial(results).csv_text().splitlines())
    return {row["trial"]: row for row in table}


def write_still(session, name):
    times = np.arange(0, 3, 0.002)
    for seed in (1, 2, 3):
        log = csi_log(times, np.full(len(times), 5.0), seed=seed)
        (session / f"user1/wifi/{name}-r{seed}.dat").write_bytes(log)


def nodes(rig):
    return [rig["wifi"]["transmitter"], *rig["wifi"]["receivers"].values()]


def swap_receivers(rig):
    receivers = rig["wifi"]["receivers"]
    receivers["r1"], receivers["r3"] = receivers["r3"], receivers["r1"]


def swap_axes(rig):
    for node in nodes(rig):
        node["position"][:2] = node["position"][1::-1]


def use_centimetres(rig):
    for node in nodes(rig):
        node["position"] = [100 * value for value in node["position"]]


def reverse_paths(rig):
    for path in rig["paths"].values():
        path["points"].reverse()


def test_clean_walks_are_trusted_and_set_beside_the_planned_route(session):
    results = process(session)
    for row in rows_of(results).values():
        assert (row["trusted"], row["problems"]) == ("1", "")
        assert 0 < float(row["end_uncertainty"]) < 0.5
    assert not results.diagnoses
    shown = headlines(results)
    assert "median end error" in shown
    assert shown["planned route with no radio, path / end error"] == "0.000 / 0.000 m"


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (swap_receivers, "wifi/r1 and wifi/r3 look swapped"),
        (swap_axes, "x and y look swapped"),
        (use_centimetres, "the nodes' positions look like centimetres"),
        (reverse_paths, "the paths look written in reverse"),
        (lambda rig: rig["wifi"].update(channel=6, bandwidth="HT20"), "fit the 5 GHz band"),
    ],
)
def test_a_mistake_in_the_rig_is_named_and_its_tracks_are_kept(session, edit, words):
    edit_rig(session, edit)
    results = process(session)
    [diagnosis] = results.diagnoses
    assert words in diagnosis.mistake
    assert sorted(file.stem for file in session.with_name("out").glob("tracks/*")) == WALKS
    row = rows_of(results)[diagnosis.trials[0]]
    assert row["trusted"] == "0"
    assert words in row["problems"]


def test_even_repetitions_walked_forwards_are_mended_by_the_key_that_is_named(xgait, session):
    for file in list(session.glob("user1/*/*")):
        file.rename(file.with_name(file.name[:8] + "2" + file.name[9:]))
    out = session.with_name("out")
    said = xgait("process", session, "--out", out, "--jobs", 1)
    assert "even repetitions look walked forwards" in said.stderr
    assert "'one_way: true'" in (out / "report.html").read_text().replace("&#39;", "'")
    edit_rig(session, lambda rig: [path.update(one_way=True) for path in rig["paths"].values()])
    assert process(session).trusted == len(WALKS)


def test_a_duplicated_receiver_is_said_once_and_still_scored(session):
    for name in WALKS:
        shutil.copy(session / f"user1/wifi/{name}-r1.dat", session / f"user1/wifi/{name}-r2.dat")
    results = process(session)
    assert (results.trusted, len(results.written)) == (0, len(WALKS))
    [cause] = [str(cause) for cause in problems(results) if "same signal" in cause.message]
    assert cause.startswith("user1-1-1 and 2 more: wifi/r1: It holds the same signal as wifi/r2.")


def test_a_gap_in_an_imported_log_fails_unless_the_rig_allows_it(session):
    file = session / "user1/wifi/user1-1-1-r1.dat"
    data, size = file.read_bytes(), 215
    file.write_bytes(data[: 1000 * size] + data[1200 * size :])
    assert "wifi/r1: No packet for 0.40 s" in Analysis(open_session(session)[WALKS[0]]).reasons[0]
    assert process(session).trusted == len(WALKS) - 1
    for quality in ({"gap_failure_s": 0.5}, {"warn_only": ["gap"]}):
        edit_rig(session, lambda rig, quality=quality: rig.update(quality=quality))
        row = rows_of(process(session))[WALKS[0]]
        assert row["trusted"] == "1"
        assert "No packet" in row["warnings"]
        assert judge(open_session(session)[WALKS[0]]).passed


def test_a_crash_in_the_checks_fails_no_take_and_loses_no_track(session, monkeypatch):
    monkeypatch.setattr(analysis, "assess_walk", lambda *inputs: 1 / 0)
    verdict = judge(open_session(session)[WALKS[0]])
    assert verdict.passed
    assert "ZeroDivisionError" in verdict.findings[-1].message
    results = process(session)
    assert (results.tracked, results.trusted) == (len(WALKS), 0)


def test_a_tone_in_a_still_room_gives_no_track_or_gait(tmp_path):
    (session := tmp_path / "room").mkdir()
    (session / "rig.yaml").write_text(dump_model(LAB.model_copy(update={"wifi": None})))
    for seed in (1, 2, 3):
        samples = tone(np.full(144_000, 5.0), seed=seed)
        soundfile.write(session / f"user1-1-1-r{seed}.wav", samples, 48_000, "PCM_16")
    row = rows_of(process(session))["user1-1-1"]
    assert (row["tracked"], row["trusted"], row["speed"], row["cadence"]) == ("0", "0", "", "")
    assert "no motion" in row["problems"]
    assert not list(tmp_path.glob("out/tracks/*"))
    with pytest.raises(XgaitError, match="no motion"):
        Analysis(open_session(session)["user1-1-1"]).gait()


def test_learning_leaves_out_a_walk_with_no_motion_but_keeps_sitting(session, tmp_path):
    for name in ("user1-3-1", "user1-empty-1", "user1-sit-1", "user1-walk-1"):
        write_still(session, name)
    captures = find_captures([session])
    spec = InputSpec(name="doppler", links=("wifi/r1", "wifi/r2", "wifi/r3"))
    stored = extract(captures, spec, RunContext(tmp_path / "out", jobs=1))
    left_out = {
        str(c.trial.id) for c, each in zip(captures, stored, strict=True) if not each.shapes
    }
    assert left_out == {"user1-3-1", "user1-walk-1"}


def test_a_session_of_activities_is_not_headed_by_a_count_of_tracks(session):
    shutil.rmtree(session / "user1")
    (session / "user1/wifi").mkdir(parents=True)
    write_still(session, "user1-sit-1")
    assert headlines(process(session)) == {"trials": "1", "activities": "1", "trusted": "1"}


def test_a_simulated_second_person_moves_in_the_empty_room_and_delays_a_walk(tmp_path):
    rig = LAB.model_copy(update={"acoustic": None})
    labels = {"second_person": "walker"}
    plan = Plan(users=(1,), activities=("empty",), repetitions=1, duration=2, labels=labels)
    simulate_session(rig, plan, tmp_path / "room", jobs=1)
    [trial] = open_session(tmp_path / "room")
    assert "Something moves" in Analysis(trial).reasons[0]
    scene = World(rig).scene(Cue(trial="user1-4-1", labels={"second_person": "passer-by"}))
    passing = scene.second_person.joints(np.array([0, scene.walk_start_s, 60]))[:, 0, :2]
    assert np.hypot(*(passing[1] - passing[0])) > 0.5
    assert passing[1] == pytest.approx(passing[2], abs=0.1)
    with pytest.raises(XgaitError, match="Did you mean 'walker'"):
        World(rig).scene(Cue(trial="user1-4-1", labels={"second_person": "walkr"}))


def test_real_walks_are_trusted(recordings):
    trials = list(open_session(recordings / "witraj"))[::3]
    assert [Analysis(trial).reasons for trial in trials] == [[]] * len(trials)
