"""The manual's commands, as it gives them. Those of the two camera pages are in test_new_room."""

import json
import runpy
import zipfile
from functools import partial
from itertools import product
from pathlib import Path

import pytest
import yaml

from rigs import Rig, dump_model, load_rig
from sessions.plan import Plan, load_plan
from sessions.session import open_session
from sessions.storage.verify import verify
from sim.offline import simulate_session
from tests.support.fault_runs import small_rig
from tests.support.learning_studies import slow_log, write_logs
from tests.support.pages import blocks, run_page
from tests.support.signals import LAB, write_trial
from tests.support.starvation import despite_starvation
from tests.support.study import record_study


@pytest.fixture(autouse=True)
def in_a_bare_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_processing():
    write_trial(Path("session"), "user1-4-1")
    Path("session/rig.yaml").write_text(dump_model(LAB))
    [processed] = run_page("how-to/process-recordings.md")
    assert "tracked: 1" in processed
    section = yaml.safe_load(blocks("how-to/doubt-a-track.md", "yaml")[0])
    assert Rig.model_validate(LAB.model_dump() | section).quality.off_route_m == 0.6


def test_sharing(tmp_path):
    names = {"DIR": record_study(tmp_path), "OUT": ["data", "arrays"]}
    run_page("how-to/export-a-data-set.md", names)
    run_page("how-to/withdraw-a-participant.md", names, {"withdraw": "--confirm user3"})
    assert len(open_session("data")) == len(open_session("session")) == 2
    assert {file.suffix for file in Path("arrays").glob("*/*")} == {".mat", ".npz", ".pdf", ".csv"}


def test_recording_unattended():
    Path("RIG").write_text(dump_model(small_rig(camera=False)))
    Path("PLAN").write_text("users: [1]\nactivities: [stand]\nrepetitions: 1\nduration: 1")
    page = partial(run_page, "how-to/record-unattended.md", additions={"collect": "--sim"})
    _, verified = despite_starvation(page, Path("DIR"))
    assert "OK. Trials: 1" in verified


def test_the_doctor_and_its_bug_report():
    """The doctor takes seconds for each device, so the rigs have no more than the pages need."""
    wifi_only = LAB.model_dump(exclude={"acoustic"})
    del wifi_only["wifi"]["receivers"]["r3"]
    Path("lab.yaml").write_text(dump_model(Rig.model_validate(wifi_only)))
    del wifi_only["wifi"]["receivers"]["r2"]
    Path("RIG").write_text(dump_model(Rig.model_validate(wifi_only)))

    run_page("how-to/report-a-bug.md", additions={"doctor": "--sim"}, status=None)
    with zipfile.ZipFile("report.zip") as report:
        assert "wifi/r1" in report.read("doctor.txt").decode()

    [said] = run_page("how-to/set-up-a-lab.md", {"laboratory": "lab.yaml"}, status=1)
    assert "FAIL  wifi/r2" in said and "Not ready to record: wifi/r2." in said


def test_esp32():
    def page():
        Path("lab.yaml").unlink(missing_ok=True)  # rig new never overwrites
        return run_page("tutorials/record-with-esp32.md", additions={"collect": "--plan one.yaml"})

    Path("one.yaml").write_text("users: [1]\npaths: [4]\nrepetitions: 1")
    *_, processed = despite_starvation(page, Path("study"))
    assert load_plan(Path("plan.yaml"), load_rig("lab.yaml")).size == 2
    [trial] = open_session("study")
    assert "counter_shift_s" in trial.record.streams["wifi/r2"].evidence
    assert not verify(Path("study")).problems
    assert "tracked: 1" in processed


def test_radio():
    Path("short.yaml").write_text(
        "users: [1]\nactivities: [walk_right]\nrepetitions: 1\nduration: 1.5"
    )
    page = partial(
        run_page, "how-to/set-up-the-radio.md", additions={"collect": "--plan short.yaml"}
    )
    despite_starvation(page, Path("radio"))
    assert load_plan(Path("plan.yaml"), load_rig("fr3-lab")).size == 6
    Path("example.py").write_text(blocks("how-to/set-up-the-radio.md", "python")[0])
    assert runpy.run_path("example.py")["capture"].channel().shape[1:] == (2, 4, 250)
    assert Path("radio-report/report.html").exists()


def test_rig_design():
    room = "room: {outline: [[-0.5, -0.5], [6.5, -0.5], [6.5, 4.5], [-0.5, 4.5]]}"
    Path("office.yaml").write_text(blocks("reference/rig-file.md", "yaml")[0] + room)
    run_page("how-to/design-a-rig.md")
    assert Path("laboratory.svg").read_text().rstrip().endswith("</svg>")
    assert load_rig("office.yaml").wifi.receivers["r1"].position != (2.25, 0, 0.8)


def test_simulator():
    Path("short.yaml").write_text("users: [1]\npaths: [4]\nrepetitions: 1")
    run_page("how-to/simulate-a-study.md", additions={"simulate": "--plan short.yaml"})
    assert len(open_session("walks")) == 1 and load_plan(Path("plan.yaml"), LAB).size == 16


def test_learning():
    pytest.importorskip("torch", reason="needs the train extra")
    rig = small_rig(camera=False)
    for folder, users in {"study/lab": (1, 2), "study/hall": (1, 2), "visit": (3,)}.items():
        plan = Plan(users=users, paths=(2,) if "hall" in folder else (4,), repetitions=3)
        room = rig.model_copy(update={"name": Path(folder).name})
        simulate_session(room, plan, Path(folder), jobs=1)
    write_logs(Path("logs"), users=(1,), repetitions=(1, 2))
    names = {"new/user3/wifi/user3-1-7-r1.dat": "visit/user3/wifi/user3-4-1-r1.dat"}
    additions = {"xgait-cross-room": "--epochs 1 --bins 8 --method default"}
    for page in ("how-to/score-recognition.md", "how-to/train-a-model.md"):
        run_page(page, names, {"activity": "--model nearest"})
    run_page("how-to/run-an-experiment.md", additions=additions)
    assert json.loads(Path("scores/results.json").read_text())["split"] == "room"
    assert json.loads(Path("model2/model.json").read_text())["classes"][-1] == "user3"
    assert load_plan(Path("plan.yaml"), LAB).size == 12


def test_keeping_a_failed_take(tmp_path):
    session = record_study(tmp_path)
    names = {
        "DIR": session,
        "TAKE": "user1-4-1",
        "RIG": session / "rig.yaml",
        "TEXT": "It was fine",
    }
    _, judged = run_page("how-to/keep-a-failed-take.md", names, {"judge": "--jobs 1"})
    assert open_session(session)["user1-4-1"].record.override.reason == "It was fine"
    assert "Takes judged" in judged


def test_other_peoples_files():
    for user, name in enumerate(("ann", "bob")):
        Path("data", name).mkdir(parents=True)
        for activity, repetition in product(("sway", "wave"), (1, 2)):
            log = slow_log(user, activity, 1, repetition)
            Path("data", name, f"{activity}_{repetition}.dat").write_bytes(log)
    file = "data/ann/wave_1.dat"
    names = {"FILE": file, "data/ann/walk_1.csv": file, "SOURCE": "data"}
    quick = {"evaluate": "--jobs 1 --model nearest"}
    inspected, _, imported, _ = run_page("tutorials/your-files.md", names, quick)
    assert "recordings: 8" in inspected and Path("walk.png").exists()
    assert "Pattern: {user}/{activity}_{repetition}" in imported
    assert json.loads(Path("scores/results.json").read_text())["split"] == "user"

    _, facts = run_page("how-to/view-a-recording.md", names)
    assert "intel5300" in facts
    run_page("how-to/import-a-folder.md", names)
    assert len(open_session("DIR")) == 8
