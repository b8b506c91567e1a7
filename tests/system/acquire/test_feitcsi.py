"""The Intel AX210 over real SSH, against the stand-in FeitCSI."""

import sys

import numpy as np
import pytest

from acquire.device import DeviceError
from acquire.drivers.wifi.feitcsi import FeitCsi
from acquire.drivers.wifi.sudoers import sudoers_file
from rigs import load_rig
from sessions.formats.readers.intel_ax import parse_feitcsi
from sim.standins.wifi import card_folder
from tests.support.minipcs import mini_pcs
from tests.support.openssh import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="mini-PCs run Linux")

RX, TX = "wifi/r1", "wifi/tx"


@pytest.fixture
def lab(tmp_path):
    with mini_pcs(tmp_path, card="ax210", channel=36, packet_rate=500) as machines:
        yield machines


@pytest.fixture
def receiver(lab):
    lab.device(TX, lab.edge(TX)).open()
    (device := lab.device(RX, lab.openssh_edge(RX))).open()
    wait_until(lambda: device.status().readings.get("packet_rate"))
    return device


def test_a_take_is_whole_and_placed_on_the_hosts_clock(lab, receiver):
    assert receiver.status().readings.keys() == {"packet_rate", "rssi_a", "rssi_b"}
    receiver.arm("take")
    capture = receiver.stop("take", receiver.read_clock() + 1)
    (file,) = capture.files
    assert (capture.findings, file.suffix, capture.settings["card"]) == ((), ".csi", "ax210")
    log = parse_feitcsi(receiver.fetch("take", file.suffix, 0, file.size))
    assert (log.damage.spans, log.damage.tail_bytes, log.present.shape[1]) == (0, 0, 2)
    bench = lab.bench(RX)
    card = bench.own_clock("card")
    wraps = round((card.now() * 1e6 - int(log.headers["microseconds"][0])) / 2**32)
    stamps = (int(log.headers["microseconds"][0]) + wraps * 2**32) * 1e-6 + log.times
    placed = capture.timing.start_s + capture.timing.scale * log.times
    error = np.abs(placed - card.convert(stamps, bench.host_clock)).max()
    assert error < 0.0005 + capture.timing.uncertainty_s
    signal = wait_until(receiver.preview)
    assert len(parse_feitcsi(signal.samples.tobytes())) == len(signal.times())


def test_the_logger_is_started_anew_before_its_memory_runs_out(lab, receiver, monkeypatch):
    receiver.arm("first")
    logger = lab.processes(RX, "feitcsi")
    monkeypatch.setattr(FeitCsi, "max_records", 1)
    receiver.arm("first")
    assert lab.processes(RX, "feitcsi") == logger
    assert not receiver.stop("first").findings
    receiver.arm("second")
    assert set(lab.processes(RX, "feitcsi")).isdisjoint(logger)
    assert not receiver.stop("second").findings


def test_the_stock_driver_is_named_though_feitcsi_exits_with_0(lab):
    device = lab.device(RX, lab.edge(RX))
    (card_folder(lab.bench(RX)) / "stock_driver").touch()
    device.open()
    assert "Install FeitCSI's iwlwifi" in wait_until(lambda: device.status().remedy)


def test_ssh_over_any_wireless_interface_is_refused(lab):
    device = lab.device(RX, lab.edge(RX))
    (card_folder(lab.bench(RX)) / "ssh_over_card").touch()
    with pytest.raises(DeviceError, match="Ethernet"):
        device.open()


def test_the_sudo_rule_allows_feitcsi_alone():
    rules = sudoers_file(load_rig("ax210-lab"))
    assert "feitcsi --frequency 5180 --channel-width 20 --format HT --mode measure" in rules
    assert "--mode inject --inject-delay 2000" in rules
    assert "modprobe" not in rules
