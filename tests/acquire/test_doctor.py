import json

from acquire.doctor import check_rack, describe
from rigs import dump_model, load_rig
from xgait_cli.wiring import open_rack
from xgait_proc.quality import judge_devices


def small_rig(**changes):
    rig = load_rig("laboratory")
    wifi, acoustic = (
        setup.model_copy(update={"receivers": dict(list(setup.receivers.items())[:2])})
        for setup in (rig.wifi, rig.acoustic)
    )
    return rig.model_copy(update={"wifi": wifi.model_copy(update=changes), "acoustic": acoustic})


def test_a_sound_rig_passes_and_nothing_is_left_on_its_nodes(tmp_path):
    rig = small_rig(channel=6)
    with open_rack(rig, tmp_path, sim=True) as rack:
        diagnoses = {each.device: each for each in check_rack(rig, rack, judge_devices)}
    assert all(each.works for each in diagnoses.values()), diagnoses
    assert diagnoses["wifi/r1"].readings["packet_rate"] > 900
    assert diagnoses["acoustic/r1"].readings["tone_snr_db"] > 40
    assert "2.4 GHz" in diagnoses["wifi/tx"].findings[0].message
    assert describe(list(diagnoses.values()), 80).endswith("\nReady to record.")
    assert not list(tmp_path.rglob("doctor-*"))


def test_each_fault_is_laid_at_the_right_door(xgait, tmp_path):
    (rig := tmp_path / "rig.yaml").write_text(dump_model(small_rig()))
    faults = ["--fault=wifi/r2=unplugged", "--fault=acoustic/tx=gone"]
    report = json.loads(xgait("doctor", rig, "--sim", "--json", *faults, status=1).stdout)
    fatal = {each["device"]: [f for f in each["findings"] if f["fatal"]] for each in report}
    assert not fatal["wifi/tx"] + fatal["wifi/r1"]
    assert fatal["wifi/r2"][0]["message"].startswith("Antenna C is")
    assert "Plug it in" in fatal["acoustic/tx"][0]["remedy"]
    assert "while acoustic/tx is down" in fatal["acoustic/r1"][0]["message"]


def test_a_transmitter_that_nobody_hears_is_blamed(xgait, tmp_path):
    (rig := tmp_path / "rig.yaml").write_text(
        dump_model(small_rig().model_copy(update={"acoustic": None}))
    )
    text = xgait("doctor", rig, "--sim", "--fault", "wifi/tx=silent", status=1).stdout
    assert "every receiver says: The logger runs but no CSI arrives" in " ".join(text.split())
    assert "Not ready to record: wifi/tx" in text


def test_a_rig_without_hosts_is_told_about_sim(xgait):
    assert "or use --sim" in xgait("doctor", "laboratory", status=1).stderr
