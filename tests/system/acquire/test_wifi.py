"""The Wi-Fi drivers, over real SSH, against the stand-in CSI Tool."""

import dataclasses
import hashlib
import os
import platform
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from acquire.clocks.clock import Clock
from acquire.device import DeviceError
from acquire.drivers.wifi import commands, driver, remote
from acquire.drivers.wifi.kind import KIND
from rigs import XgaitError, load_rig
from sessions.formats.intel5300 import parse_csi
from sim.standins.wifi import card_folder
from tests.support.minipcs import mini_pcs
from tests.support.openssh import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="mini-PCs run Linux")

RX, TX = "wifi/r1", "wifi/tx"


@pytest.fixture
def lab(tmp_path):
    with mini_pcs(tmp_path / "a lab") as machines:
        yield machines


@pytest.fixture
def transmitter(lab):
    (device := lab.device(TX, lab.edge(TX))).open()
    return device


def python2():
    program = os.environ.get("XGAIT_PYTHON2") or shutil.which("python2.7") or "false"
    asked = subprocess.run(
        [program, "-c", "import sys; print(sys.executable)"], capture_output=True
    )
    if asked.returncode:
        pytest.skip("needs Python 2.7: put python2.7 on the PATH or set XGAIT_PYTHON2")
    return asked.stdout.decode().strip()


def start(lab, edge):
    (device := lab.device(RX, edge)).open()
    wait_until(lambda: device.status().readings.get("packet_rate"))
    return device


def download(device, take, capture):
    (file,) = capture.files
    data = b"".join(device.fetch(take, ".dat", at, 50_000) for at in range(0, file.size, 50_000))
    assert hashlib.sha256(data).hexdigest() == file.sha256
    log = parse_csi(data)
    assert (log.damage.tail_bytes, log.damage.skipped_bytes) == (0, 0)
    assert (np.diff(log.headers["bfee_count"]) == 1).all()
    return log


def true_times(log, bench, clock):
    card = bench.own_clock("card")
    wraps = round((card.now() * 1e6 - log.timestamp_low[0]) / 2**32)
    return card.convert((int(log.timestamp_low[0]) + wraps * 2**32) * 1e-6 + log.times, clock)


def checks(capture):
    return [finding.check for finding in capture.findings]


@pytest.mark.parametrize("stack", ["sim", "openssh", "python2"])
def test_a_take_is_whole_and_placed_on_the_hosts_clock(lab, transmitter, stack):
    bench = lab.bench(RX)
    host, tools = (Clock(), {"python": python2()}) if stack == "python2" else (bench.host_clock, {})
    receiver = start(lab, lab.edge(RX) if stack == "sim" else lab.openssh_edge(RX, **tools))
    before, reading, after = host.now(), receiver.read_clock(), host.now()
    assert before <= reading <= after

    for device in (transmitter, receiver):
        device.arm("take-1")
    until = host.now() + 1.2
    capture = receiver.stop("take-1", until)
    assert not capture.findings
    assert not transmitter.stop("take-1", until).findings
    assert receiver.stop("take-1") == capture
    assert capture.settings["tuned"] == "channel 64 HT20"
    assert (capture.settings["python"] == platform.python_version()) == (stack != "python2")

    log = download(receiver, "take-1", capture)
    placed = capture.timing.start_s + capture.timing.scale * log.times
    true = true_times(log, bench, host)
    # The logger holds a record back for 10 ms on average; none of that may show.
    assert np.abs(placed - true).max() < 0.002 + capture.timing.uncertainty_s
    assert placed[-1] > until - 0.002 - capture.timing.uncertainty_s

    assert receiver.held() == ["take-1"]
    receiver.release("take-1")
    receiver.release("take-1")
    assert receiver.held() == []
    assert not receiver.stop("take-1").files
    receiver.close()
    assert not lab.processes(RX, "log_to_file")


def test_receivers_that_log_different_packets_are_matched_by_time(lab, transmitter):
    names, placed, error = (RX, "wifi/r2"), [], 0.002
    receivers = [lab.device(name, lab.edge(name)) for name in names]
    for receiver in receivers:
        receiver.open()
        receiver.arm("take")
    for name, receiver in zip(names, receivers, strict=True):
        capture, bench = receiver.stop("take", receiver.read_clock() + 0.8), lab.bench(name)
        log, timing = download(receiver, "take", capture), capture.timing
        common = bench.host_clock.convert(timing.start_s + timing.scale * log.times, Clock())
        placed.append((true_times(log, bench, Clock()), common))
        error += timing.uncertainty_s
    (true_a, common_a), (true_b, common_b) = placed
    a, b = np.nonzero(np.abs(true_a[:, None] - true_b) < 5e-6)
    assert len(a) > 300
    assert (a != b).any()
    assert np.abs(common_a[a] - common_b[b]).max() < error


def test_live_rate_strength_and_preview(lab, transmitter):
    receiver = start(lab, lab.edge(RX))
    status = wait_until(lambda: (s := receiver.status()).readings["packet_rate"] > 950 and s)
    assert status.readings["packet_rate"] < 1100
    assert all(-80 < status.readings[f"rssi_{socket}"] < -30 for socket in "abc")
    assert status.free_bytes > 0
    signal = wait_until(receiver.preview)
    assert len(parse_csi(signal.samples.tobytes())) == len(signal.times())
    assert signal.times()[-1] <= receiver.read_clock()

    lab.bench(RX).set_fault(RX, "unplugged")
    wait_until(lambda: "Antenna C is" in (receiver.status().warning or ""))


@pytest.mark.parametrize("end", ["link drops", "script is killed"])
def test_a_lost_link_leaves_no_logger_and_loses_no_data(lab, transmitter, end):
    edge, links = lab.openssh_edge(RX, python=python2()), []
    kept = dataclasses.replace(edge, connect=lambda: links.append(edge.connect()) or links[-1])
    receiver = start(lab, kept)
    receiver.arm("done")
    done = receiver.stop("done", receiver.read_clock() + 0.1)
    receiver.arm("cut")
    spooled = (lab.bench(RX).disk / ".xgait/spool/wifi-r1/cut/data.dat").read_bytes()
    assert lab.processes(RX, "log_to_file")
    if end == "link drops":
        links[0].transport.close()
    else:
        (script,) = lab.processes(RX, "os.fdopen")
        os.kill(script, signal.SIGKILL)
    wait_until(lambda: not lab.processes(RX, "log_to_file") + lab.processes(RX, "os.fdopen"))
    with pytest.raises(DeviceError, match="SSH link to lab broke"):
        receiver.status()

    receiver.close()
    receiver.open()
    assert receiver.held() == ["cut", "done"]
    assert receiver.stop("done") == done
    cut = receiver.stop("cut")
    assert checks(cut) == ["interrupted"]
    assert len(download(receiver, "cut", cut)) >= len(parse_csi(spooled)) > 0


def test_a_link_that_falls_silent_ends_the_logger_but_a_live_one_keeps_the_card(
    lab, transmitter, monkeypatch
):
    impatient = lab.folder / "script.py"
    impatient.write_text(remote.SCRIPT.read_text().replace("LEASE_S = 10.0", "LEASE_S = 1.5"))
    edge = lab.edge(RX)
    first = start(lab, edge)
    monkeypatch.setattr(remote, "SCRIPT", impatient)
    monkeypatch.setattr(remote, "HEARTBEAT_S", 0.1)
    with pytest.raises(DeviceError, match="Another xgait is using this card"):
        lab.device(RX, edge).open()
    first.arm("undisturbed")
    first.close()

    monkeypatch.setattr(remote, "HEARTBEAT_S", 600)
    lab.device(RX, edge).open()
    wait_until(lambda: not lab.processes(RX, "log_to_file") + lab.processes(RX, "os.fdopen"))


def test_a_logger_that_exits_is_noticed_and_its_words_and_data_are_kept(lab, transmitter):
    receiver = start(lab, lab.edge(RX))
    receiver.arm("take")
    lab.bench(RX).set_fault(RX, "logger_exits")
    assert "status 255" in wait_until(lambda: receiver.status().problem)
    capture = receiver.stop("take", receiver.read_clock() + 1000)
    assert checks(capture) == ["logger_exit"]
    assert "No buffer space available" in capture.findings[0].message
    assert "lower packet_rate" in capture.findings[0].remedy
    assert len(download(receiver, "take", capture))


def test_a_restart_of_the_cards_counter_fails_one_take_and_delays_nothing(lab, transmitter):
    receiver = start(lab, lab.edge(RX))
    receiver.arm("across")
    lab.bench(RX).set_fault(RX, "restarts")
    wait_until(lambda: not lab.bench(RX).has_fault(RX, "restarts"))
    assert checks(receiver.stop("across", receiver.read_clock() + 0.6)) == ["counter_restart"]
    receiver.preview()
    assert receiver.read_clock() - wait_until(receiver.preview).times()[-1] < 30
    receiver.arm("after")
    assert checks(receiver.stop("after")) == []


def test_a_stalled_transmitter_works_again_once_it_is_set_up_anew(lab, transmitter, monkeypatch):
    receiver = start(lab, lab.edge(RX))
    lab.bench(TX).set_fault(TX, "stalled")
    with monkeypatch.context() as patch:
        patch.setattr(driver, "SILENCE_S", 0.3)
        wait_until(lambda: receiver.status().hears_nothing)
    assert transmitter.status().problem is None
    transmitter.close()
    transmitter.open()
    receiver.arm("heard")


def test_a_silent_receiver_is_reinitialised_alone(lab, transmitter, monkeypatch):
    receiver = start(lab, lab.edge(RX))
    (other := lab.device("wifi/r2", lab.edge("wifi/r2"))).open()
    other.arm("meanwhile")
    injector = lab.processes(TX, "random_packets")
    (card_folder(lab.bench(RX)) / "channel").write_text("36 HT20")
    with monkeypatch.context() as patch:
        patch.setattr(driver, "SILENCE_S", 0.3)
        assert "no CSI arrives" in wait_until(lambda: receiver.status().problem)
    receiver.close()
    receiver.open()
    receiver.arm("again")
    assert len(download(receiver, "again", receiver.stop("again")))
    download(other, "meanwhile", other.stop("meanwhile"))
    assert lab.processes(TX, "random_packets") == injector


def test_with_the_transmitter_off_a_running_logger_does_not_arm(lab, monkeypatch):
    monkeypatch.setattr(driver, "SILENCE_S", 0.3)
    (receiver := lab.device(RX, lab.edge(RX))).open()
    with pytest.raises(DeviceError, match=r"logger runs but no CSI.*check the transmitter"):
        receiver.arm("take")
    assert receiver.stop("take").files[0].size == 0


def test_a_take_from_a_newer_release_is_refused_and_kept(lab, transmitter):
    receiver = start(lab, lab.edge(RX))
    (take := lab.bench(RX).disk / ".xgait/spool/wifi-r1/take").mkdir()
    (take / "take.json").write_text('{"format": 2}')
    with pytest.raises(DeviceError, match="newer xgait"):
        receiver.stop("take")
    assert receiver.held() == ["take"]


def test_an_injector_that_exits_fails_the_take(lab, transmitter):
    transmitter.arm("take")
    lab.bench(TX).set_fault(TX, "logger_exits")
    assert "Unable to transmit" in wait_until(lambda: transmitter.status().problem)
    assert "transmit queue" in transmitter.status().remedy
    assert checks(transmitter.stop("take")) == ["injector_exit"]
    with pytest.raises(DeviceError, match="injector exited"):
        transmitter.arm("next")


def test_a_full_disk_fails_the_take_and_keeps_whole_records(lab, transmitter):
    receiver = start(lab, lab.edge(RX))
    receiver.arm("take")
    lab.bench(RX).set_fault(RX, "disk_full")
    assert "No space left" in wait_until(lambda: receiver.status().problem)
    capture = receiver.stop("take")
    assert checks(capture) == ["disk"]
    assert len(download(receiver, "take", capture))


@pytest.mark.parametrize(
    ("name", "flaw", "message"),
    [
        (RX, "stock_driver", "stock iwlwifi driver.*kernel update"),
        (RX, "old_stock_driver", "unknown parameter.*stock driver"),
        (RX, "stock_firmware", "stock firmware 8.24.2.12.*iwlwifi-5000-2.ucode"),
        (RX, "newer_firmware", "stock firmware 8.83.5.1.*iwlwifi-5000-2.ucode"),
        (RX, "no_sudo", "password is required.*--sudoers"),
        (RX, "ssh_over_card", "through wlan0.*Ethernet"),
        (RX, "busy", "set channel 64 HT20.*NetworkManager"),
        (RX, "gone", "Cannot find device.*'interface'"),
        (TX, "no_debugfs", "no monitor_tx_rate.*debugfs"),
    ],
)
def test_set_up_faults_name_cause_and_remedy(lab, monkeypatch, name, flaw, message):
    monkeypatch.setattr(commands, "SETTLE_S", 0.1)
    device = lab.device(name, lab.edge(name))
    (card_folder(lab.bench(name)) / flaw).touch()
    lab.bench(name).set_fault(name, flaw)
    with pytest.raises(DeviceError, match=message):
        device.open()


def test_a_fork_brings_its_own_commands_and_its_words_stay_text(lab, transmitter):
    marker = lab.folder / "it's $(here) 64"
    setup = [
        ["touch", str(lab.folder / "it's $(here) {channel}")],
        ["modprobe", "iwlwifi", "connector_log=0x5"],
        ["iw", "dev", "{interface}", "set", "type", "monitor"],
        ["ip", "link", "set", "dev", "{interface}", "up"],
        ["iw", "dev", "{interface}", "set", "channel", "{channel}", "{bandwidth}"],
    ]
    tools = {"sudo": [], "setup": setup, "teardown": [["rm", str(marker)]]}
    receiver = start(lab, lab.openssh_edge(RX, logger=["log_to_file", "{file}"], **tools))
    assert marker.exists()
    receiver.close()
    assert not marker.exists()


def test_a_missing_python_or_logger_is_named(lab):
    edge = lab.openssh_edge(RX, python="python9")
    with pytest.raises(DeviceError, match=r"python9.*not found.*wifi.tools.python"):
        lab.device(RX, edge).open()
    tools = edge.tools.model_copy(update={"python": None, "logger": ("/opt/fork", "{file}")})
    (receiver := lab.device(RX, dataclasses.replace(edge, tools=tools))).open()
    assert "/opt/fork: command not found" in wait_until(lambda: receiver.status().problem)


def test_rigs_that_cannot_record_are_refused():
    rig = load_rig("laboratory")
    with pytest.raises(XgaitError, match="wifi/tx has no host"):
        KIND.edge(KIND.specs(rig)[0])
    twins = {k: v.model_copy(update={"host": "pc"}) for k, v in rig.wifi.receivers.items()}
    with pytest.raises(XgaitError, match="wifi/r1 and wifi/r2 are both on pc"):
        KIND.specs(
            rig.model_copy(update={"wifi": rig.wifi.model_copy(update={"receivers": twins})})
        )
