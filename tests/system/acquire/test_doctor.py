import json
import zipfile

from acquire.doctor import check_devices, describe
from rigs import Rig, dump_model, load_rig
from tests.support.minipcs import mini_pcs
from tests.support.paths import DOCS
from xgait_cli.wiring import open_devices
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
    with open_devices(rig, tmp_path, sim=True) as device_set:
        diagnoses = {each.device: each for each in check_devices(rig, device_set, judge_devices)}
    assert all(each.works for each in diagnoses.values()), diagnoses
    assert diagnoses["wifi/r1"].readings["packet_rate"] > 900
    assert diagnoses["acoustic/r1"].readings["tone_snr_db"] > 40
    assert "2.4 GHz" in diagnoses["wifi/tx"].findings[0].message
    assert describe(list(diagnoses.values()), 80).endswith("\nReady to record.")
    assert not list(tmp_path.rglob("doctor-*"))


def test_each_fault_is_laid_at_the_right_door(xgait, tmp_path):
    (rig := tmp_path / "rig.yaml").write_text(dump_model(small_rig()))
    faults = [
        "--fault=wifi/r2=unplugged",
        "--fault=acoustic/tx=gone",
        "--report",
        tmp_path / "r.zip",
    ]
    report = json.loads(xgait("doctor", rig, "--sim", "--json", *faults, status=1).stdout)
    fatal = {each["device"]: [f for f in each["findings"] if f["fatal"]] for each in report}
    assert not fatal["wifi/tx"] + fatal["wifi/r1"]
    assert fatal["wifi/r2"][0]["message"].startswith("Antenna C is")
    assert "Plug it in" in fatal["acoustic/tx"][0]["remedy"]
    assert "while acoustic/tx is down" in fatal["acoustic/r1"][0]["message"]
    with zipfile.ZipFile(tmp_path / "r.zip") as bundle:
        assert json.loads(bundle.read("readings.json")) == report
        [log] = [name for name in bundle.namelist() if name.startswith("logs/")]
        assert b"acoustic/tx has failed" in bundle.read(log)


def test_over_openssh_a_transmitter_that_nobody_hears_is_blamed(xgait, tmp_path):
    """No --sim: hosts come from --ssh-config, and the stand-ins from the rig's own `tools`."""
    with mini_pcs(tmp_path / "lab") as lab, (tmp_path / "hosts").open("w") as config:
        nodes = {}
        for name in ("tx", "r1", "r2"):
            edge = lab.openssh_edge(f"wifi/{name}")
            nodes[name] = {"position": [0, 0], "host": name, "tools": edge.tools.model_dump()}
            lines = (lab.bench(f"wifi/{name}").disk / "config").read_text()
            print(lines.replace("Host lab", f"Host {name}"), file=config, flush=True)
        wifi = {"channel": 64, "packet_rate": 1000, "transmitter": nodes.pop("tx")}
        rig = Rig(format=1, name="bench", wifi=wifi | {"receivers": nodes})
        (tmp_path / "rig.yaml").write_text(dump_model(rig))
        lab.bench("wifi/tx").set_fault("wifi/tx", "silent")
        text = xgait("doctor", tmp_path / "rig.yaml", "--ssh-config", config.name, status=1).stdout
        assert not lab.processes("wifi/tx", "random_packets")
    assert "every receiver says: The logger runs but no CSI arrives" in " ".join(text.split())
    assert "Not ready to record: wifi/tx" in text


def test_the_manuals_rig_gives_the_manuals_sudo_rule(xgait, tmp_path):
    blocks = (DOCS / "how-to/set-up-intel-5300.md").read_text().split("```")
    rig = next(block for block in blocks if "name: our-lab" in block)
    (tmp_path / "rig.yaml").write_text(rig.removeprefix("yaml"))
    rule = next(block for block in blocks if "NOPASSWD" in block)
    assert rule in xgait("doctor", tmp_path / "rig.yaml", "--sudoers").stdout
