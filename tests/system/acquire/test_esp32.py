"""The ESP32 driver, through pyserial and a real pseudo-terminal."""

import contextlib
import os
import time

import numpy as np
import pytest
import serial

from acquire.clocks.clock import Clock
from acquire.device import DeviceError
from acquire.drivers.esp32 import health
from acquire.drivers.esp32.kind import KIND
from acquire.drivers.esp32.port import BoardPort
from acquire.kinds import Surroundings
from rigs import XgaitError, load_rig
from sessions.formats.cards import read_csi
from sessions.formats.readers.esp32 import parse_esp32
from sim.live.bench import Bench, BenchSetup
from sim.standins import esp32
from tests.support.openssh import wait_until
from tests.support.worlds import changed

NAME = "wifi/r1"
RIG = load_rig("esp32-lab")


@pytest.fixture
def board(tmp_path, monkeypatch):
    monkeypatch.setattr("acquire.drivers.esp32.stream.SETTLING_LINES", 10)
    bench = Bench(tmp_path, "wifi-r1")
    with contextlib.ExitStack() as stack:

        def plug_in(rig=RIG):
            bench.prepare(BenchSetup(rig=rig, seed=1, true_clock=Clock(-time.perf_counter())))
            spec = KIND.specs(rig)[0]
            edge = esp32.edge(spec, bench)
            stack.callback(edge.args[0].switch_off)
            around = Surroundings(edge, bench.host_clock, bench.disk)
            driver = KIND.build(spec, KIND.read_options(spec), around)
            stack.callback(driver.close)
            driver.open()
            return driver

        plug_in.bench = bench
        yield plug_in


def checks(capture):
    return [finding.check for finding in capture.findings]


def test_a_take_is_whole_lines_on_the_hosts_clock_without_the_stale_one(board):
    driver = board()
    driver.close()
    driver.open()  # This time the board has a stale line to hand over, and restarts again.
    driver.arm("a")
    until = driver.read_clock() + 1
    capture = driver.stop("a", until)
    assert checks(capture) == []
    log = read_csi(driver.spool / "a" / "data.csv")
    assert (log.card, log.damage.spans, log.damage.tail_bytes) == ("esp32", 0, 0)
    assert (np.diff(log.headers["counter"]) > 0).all() and np.diff(log.times).max() < 0.5
    true = esp32.true_time(board.bench, NAME, log.headers["local_timestamp"] * 1e-6)
    true = board.bench.setup.true_clock.convert(true, driver.clock)
    placed = capture.timing.start_s + capture.timing.scale * log.times
    # A line is 9 ms on the wire, none of which may show.
    assert abs(placed - true).max() < 0.004 + capture.timing.uncertainty_s
    assert placed[-1] >= until - 0.005
    signal = wait_until(driver.preview)
    assert len(parse_esp32(signal.samples.tobytes())) == len(signal.times())


def test_a_restart_fails_one_take(board):
    driver = board()
    driver.arm("a")
    board.bench.set_fault(NAME, "restarts")
    capture = driver.stop("a", driver.read_clock() + 30)
    assert checks(capture) == ["counter_restart"]
    assert "powered hub" in capture.findings[0].remedy
    driver.arm("b")
    assert checks(driver.stop("b", driver.read_clock())) == []


def test_an_unplugged_board_keeps_its_data_and_comes_back(board):
    driver = board()
    driver.arm("a")
    board.bench.set_fault(NAME, "unplugged")
    capture = driver.stop("a", driver.read_clock() + 30)
    assert checks(capture) == ["unplugged"] and capture.files[0].size
    driver.close()
    with pytest.raises(DeviceError, match="There is no port"):
        driver.open()
    board.bench.set_fault(NAME, "unplugged", False)
    driver.open()
    driver.arm("b")


@pytest.mark.parametrize(("fault", "words"), [("stalled", "watchdog"), ("wrong_baud", "not text")])
def test_a_board_that_prints_no_csi_says_why(board, monkeypatch, fault, words):
    driver = board()
    monkeypatch.setattr(health, "RECENT_S", 0.4)
    board.bench.set_fault(NAME, fault)
    wait_until(lambda: words in (driver.status().problem or ""))


def test_a_baud_rate_too_low_for_the_packets_is_named_before_any_take(board):
    driver = board(changed(RIG, "wifi", baud=460_800))
    with pytest.raises(DeviceError, match=r"allow 5\d packets/s.*100.*Build the firmware for"):
        driver.arm("a")


def test_a_port_has_one_reader_and_must_be_a_terminal(tmp_path):
    near, far = os.openpty()
    with contextlib.closing(BoardPort(serial.Serial(), os.ttyname(far), 921_600)) as port:
        os.write(near, b"x")
        assert wait_until(port.read) == b"x"
        with pytest.raises(DeviceError, match="Another program"):
            BoardPort(serial.Serial(), os.ttyname(far), 921_600)
    os.close(near)
    os.close(far)
    (file := tmp_path / "notes").write_text("mine")
    with pytest.raises(DeviceError, match="Check that it is a serial port"):
        BoardPort(serial.Serial(), str(file), 921_600)
    assert file.read_text() == "mine"


def test_rigs_that_cannot_record_are_refused():
    with pytest.raises(DeviceError, match="wifi/r1 has no serial_port"):
        KIND.edge(KIND.specs(RIG)[0])
    twins = {name: {"position": (0, 0), "serial_port": "COM5"} for name in ("r1", "r2")}
    with pytest.raises(XgaitError, match="both on COM5"):
        KIND.specs(changed(RIG, "wifi", receivers=twins))
    with pytest.raises(ValueError, match="add 'card: esp32'"):
        changed(load_rig("laboratory"), "wifi", receivers=twins)
