"""Files and paths as people really have them."""

import json
from datetime import date
from unicodedata import normalize

from rigs import load_rig
from sessions.formats.describe import describe
from sessions.names import TrialId, parse_stream
from sessions.plan import load_plan
from sessions.storage.verify import verify
from sim.offline import simulate_session
from tests.support.study import write_clip
from xgait_proc.batch.study import process_study
from xgait_proc.batch.trial import Settings
from xgait_proc.export.choices import ExportOptions
from xgait_proc.export.study import export_study


def test_spaces_and_other_alphabets_from_simulation_to_an_export(tmp_path):
    (home := tmp_path / "Мои данные [走] 100%").mkdir()
    text = "users: 1\npaths: 4\nrepetitions: 1\nday: Été\nlabels: {обувь: 靴}\n"
    (home / "план 1.YAML").write_text(normalize("NFD", text), "utf-8-sig", newline="\r\n")
    rig, session, shared = load_rig("laboratory"), home / "día 1", home / "公开 数据"
    simulate_session(rig, load_plan(home / "план 1.YAML", rig), session, jobs=1)
    choices = ExportOptions(name="公开", made=date.today(), software="xgait")
    export_study([home], shared, choices, jobs=1)
    for number, folder in enumerate((session, shared)):
        for litter in (".DS_Store", "user1/wifi/._user1-4-1-été-r1.dat"):
            (folder / litter).write_bytes(b"\0\5")
        assert (verify(folder).problems, verify(folder).trials) == ([], 1)
        process_study([folder], Settings(out := home / f"résultats {number}"), jobs=1)
        assert (out / "tracks/user1-4-1-été.csv").exists()
    assert (shared / "index.csv").read_text("utf-8").count("靴") == 1


def test_accents_as_macos_stores_them_name_the_same_trial():
    name = normalize("NFD", "user1-Été-2-r1")
    assert parse_stream(name) == (TrialId(1, "été", 2), "r1")


def test_a_scenario_file_in_another_letter_case(tmp_path):
    line = {"id": 1, "type": "Line", "start": [0, 0], "end": [1, 1]}
    scenario = {"WiFi": {"Tx_pos": [0, 0], "Rx_pos": [[0, 2]]}, "trajectories": [line]}
    (file := tmp_path / "senario_cfg.json").write_text(json.dumps(scenario))
    assert [link.name for link in load_rig(file).links()] == ["wifi/r1"]


def test_inspect_reads_a_clip_named_as_a_camera_names_it(tmp_path):
    write_clip(tmp_path / "clip.mp4")
    facts = describe((tmp_path / "clip.mp4").rename(tmp_path / "MVI 0001.MP4"))
    assert facts | {"width": 32, "height": 16, "frame_rate": 25, "start_cue_s": None} == facts
