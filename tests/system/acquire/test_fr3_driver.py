"""The radio driver. `test_radio_uhd.py` runs this file again with UHD's own types."""

import dataclasses
import json
import time

import numpy as np
import pytest

from acquire.device import DeviceError
from acquire.drivers.fr3.sounder import LEAD, PILOT_RMS, Sounder
from acquire.drivers.fr3.sweep import AHEAD, Sweep
from acquire.drivers.fr3.switching import GpioSwitch, PiRadioSwitch
from acquire.drivers.fr3.usrp import UsrpPair
from sessions.formats.sigmf import read_fr3
from sim.hardware import uhd_types
from tests.support.radio_bench import (
    CABLE,
    REAL_UHD,
    InstantClock,
    cable,
    radio_driver,
    radio_setup,
    x310s,
)


def start_sweep(setup, propagate=cable):
    clock = InstantClock()
    pair, edge = x310s(setup, clock, propagate)
    usrps = UsrpPair(edge.uhd, setup, clock)
    by_gpio = setup.switching == "gpio"
    switch = GpioSwitch(usrps, setup) if by_gpio else PiRadioSwitch(edge.http_get, setup)
    return pair, Sweep(usrps, switch, setup, Sounder(setup))


def run(sweep, steps):
    return [burst for _ in range(steps) for burst in sweep.step()]


def assert_right(setup, bursts):
    """Every burst holds its own band's channel, whole."""
    bands = setup.slots.band(np.array([burst.slot for burst in bursts]))
    estimates = Sounder(setup).estimate(np.stack([burst.samples for burst in bursts]), bands)
    assert estimates.found.all()
    errors = abs(estimates.channel) / PILOT_RMS - abs(CABLE[bands]).reshape(-1, 4, 1)
    assert abs(errors).max() < 0.02


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def opened(tmp_path, monkeypatch):
    monkeypatch.setattr("acquire.drivers.fr3.driver.ARMING_S", 120)
    drivers = []

    def open_one(**settings):
        pair, driver = radio_driver(tmp_path, radio_setup(**settings))
        drivers.append(driver)
        driver.open()
        return pair, driver

    yield open_one
    for driver in drivers:
        driver.close()


def test_it_transmits_only_while_armed_and_stores_both_bands(opened, tmp_path):
    pair, driver = opened(raw_iq=True)
    assert not pair.sent_bursts
    assert driver.status().problem is None
    driver.arm("one")
    until = driver.read_clock() + 0.2
    capture = driver.stop("one", until)

    assert pair.sent_bursts[-1][0] <= pair.now, "a burst is still queued"
    assert [tunings[-1].band for tunings in pair.tunings] == [None, None]
    assert capture.findings == ()
    assert capture.settings["receive"][1] == {
        "rate": 40e6,
        "freq": 3e9,
        "gain": 15,
        "antenna": "RX2",
    }
    assert len(capture.files) == 4
    stored = read_fr3(tmp_path / "one/data.sigmf-meta")
    assert (stored.present == stored.expected).all()
    channel = stored.channel()[1:-1]
    assert channel.shape[1:] == (2, 4, 250)
    assert abs(abs(channel) / PILOT_RMS - abs(CABLE).reshape(2, 4, 1)).max() < 0.02
    began = pair.true_time(stored.sounding.first_slot / 400)
    assert began - 1e-3 < capture.timing.start_s < until
    assert capture.timing.start_s + stored.duration_s >= until - 0.01
    raw = json.loads((tmp_path / "one/data.iq.sigmf-meta").read_text())["captures"]
    assert [burst["core:global_index"] for burst in raw] == (stored.slots * 100_000 - LEAD).tolist()


@pytest.mark.parametrize(
    ("fault", "settings", "words"),
    [
        ("unlocked", {}, "receiver's X310 is not locked to the 10 MHz"),
        ("no_pps", {}, "transmitter's X310 sees no PPS"),
        ("receiver_no_pps", {}, "times differ"),
        ("lo_unlocked", {}, "daughterboard does not lock"),
        ("gone", {}, "No devices found"),
        (None, {"intermediate_frequency": 7e9}, r"6e\+09 for fr3.intermediate_frequency, not 7e"),
        (None, {"receiver": {"gain": 60}}, "37.5 for fr3.receiver.gain, not 60"),
        (None, {"transmitter": {"port": "RX2"}}, "no port 'RX2'"),
    ],
)
def test_opening_names_what_is_wrong(tmp_path, fault, settings, words):
    pair, driver = radio_driver(tmp_path, radio_setup(**settings), InstantClock())
    pair.faults |= {fault} - {None}
    with pytest.raises(DeviceError, match=words):
        driver.open()
    driver.close()
    assert not pair.sent_bursts


def stream_phases(setup, clock, pair, edge):
    """Open the radios, and give each stream's phase against the first one's as a phasor."""
    usrps = UsrpPair(edge.uhd, setup, clock)
    switch = GpioSwitch(usrps, setup)
    sweep = Sweep(usrps, switch, setup, Sounder(setup))
    burst = next(b for b in run(sweep, 6) + sweep.finish() if setup.slots.band(b.slot) == 0)
    switch.stop()
    streams = Sounder(setup).estimate(burst.samples[None], np.zeros(1, int)).channel[0]
    relative = (streams * streams[0].conj()).sum(1)
    return relative / abs(relative)


def phase_change_on_reopening(pause_s):
    setup, clock = radio_setup(), InstantClock()
    pair, edge = x310s(setup, clock)
    before = stream_phases(setup, clock, pair, edge)
    clock.sleep(pause_s)
    return abs(np.angle(stream_phases(setup, clock, pair, edge) / before)).max()


def test_the_phases_between_antennas_survive_reopening_and_drift_slowly():
    assert phase_change_on_reopening(pause_s=1) < 0.02
    assert phase_change_on_reopening(pause_s=7200) > 0.1


def test_a_tuning_that_misses_its_time_leaves_random_phases_and_is_recorded(monkeypatch):
    setup, clock = radio_setup(), InstantClock()
    assert UsrpPair(x310s(setup, clock)[1].uhd, setup, clock).settings["tuned_together"]
    monkeypatch.setattr("acquire.drivers.fr3.usrp.TUNING_LEAD_S", -1e-6)
    assert phase_change_on_reopening(pause_s=1) > 0.5
    assert not UsrpPair(x310s(setup, clock)[1].uhd, setup, clock).settings["tuned_together"]


def test_a_rate_that_the_device_rounds_is_refused(tmp_path):
    setup = radio_setup().model_copy(update={"sample_rate": 30e6})
    with pytest.raises(DeviceError, match=r"28571428\.6 for fr3\.sample_rate"):
        radio_driver(tmp_path, setup, InstantClock())[1].open()


@pytest.mark.parametrize(
    ("accident", "noted"),
    [
        ("overflow", "overflow"),
        ("dropped_packet", "dropped_packet"),
        ("underflow", "underflow"),
        ("send_timeout", "send_timeout"),
        ("stall", "late"),
        ("stall", "late_burst"),
    ],
)
def test_an_accident_is_recorded_and_leaves_a_gap_but_no_bad_burst(accident, noted):
    setup = radio_setup()
    pair, sweep = start_sweep(setup)
    bursts = run(sweep, 20)
    pair.accidents.append(accident)
    bursts += run(sweep, 60) + sweep.finish()
    assert sweep.errors.counts[noted] >= 1
    steps = np.diff([burst.slot for burst in bursts])
    assert steps.min() == 1 < steps.max()
    assert bursts[-1].slot == sweep.next_slot - 1
    assert_right(setup, bursts)


def test_an_overflow_behind_the_last_good_samples_is_still_recorded():
    pair, sweep = start_sweep(radio_setup())
    run(sweep, 5)
    pair.accidents += ["stall"] * (AHEAD - 2) + ["overflow"]  # no command follows to be late
    sweep.finish()
    assert not pair.accidents
    assert sweep.errors.counts["overflow"] == 1


def test_no_burst_lands_in_the_wrong_band_across_1000_overflows():
    def labelling(batch):
        """Each window says in which band and when it was really heard."""
        heard = np.zeros((len(batch.sent), 2, batch.sent.shape[-1]), np.complex64)
        heard[:, 0, 0] = batch.band + 1j * batch.sent.any((1, 2))
        heard[:, 1, 0] = batch.true_times // 1 + 1j * (batch.true_times % 1)
        return heard

    setup, rng, labels = radio_setup(), np.random.default_rng(1), []
    pair, sweep = start_sweep(setup, labelling)
    for count in range(1, 1001):
        pair.accidents.append("overflow")
        labels += [(b.slot, *b.samples[:, 0]) for b in run(sweep, 3 + rng.integers(3))]
        assert sweep.errors.counts["overflow"] == count
    slots, bands, times = np.array(labels, complex).T
    slots = slots.real.astype(int)
    assert len(slots) > 2000
    assert (np.diff(slots) % 2 == 0).sum() > 100, "counting bursts would have swapped the bands"
    assert (bands == setup.slots.band(slots) + 1j).all()
    assert times.real + times.imag == pytest.approx(pair.true_time(slots / 400), abs=1e-5)


def test_commands_run_at_most_a_few_slots_ahead():
    pair, sweep = start_sweep(radio_setup())
    run(sweep, 40)
    assert 0 < pair.sent_bursts[-1][0] - pair.now <= AHEAD / 400


def test_a_receiver_that_times_out_is_given_up():
    pair, sweep = start_sweep(radio_setup())
    pair.faults.add("mute")
    with pytest.raises(DeviceError, match="delivers no samples"):
        run(sweep, 100)
    assert sweep.errors.counts["timeout"] == 5


def test_host_commanded_bands_dwell_and_keep_the_guard():
    setup = radio_setup(
        switching="pi-radio", dwell=0.1, low_lo=1e9, transmitter={"front_end_gain": 40}
    )
    pair, sweep = start_sweep(setup)
    bursts = run(sweep, 90) + sweep.finish()
    slots = np.array([burst.slot for burst in bursts])
    assert_right(setup, bursts)
    assert setup.slots.is_sounded(slots).all()
    assert set(np.diff(slots)) == {1, 21}
    requests = list(pair.front_end_requests)
    assert requests[0] == ("tx.invalid", "/gain?trx=tx&chan=0&v=0")
    assert {path for host, path in requests if host == "rx.invalid"} == {
        "/low_lo?freq=1000000000",
        "/high_lo?freq=7000000000",
        "/high_lo?freq=12000000000",
    }


def test_front_ends_slower_than_the_guard_lose_frames_and_never_mix_bands(monkeypatch):
    monkeypatch.setattr("sim.hardware.multi_usrp.REQUEST_S", 0.06)
    setup = radio_setup(switching="pi-radio", dwell=0.2)
    _, sweep = start_sweep(setup)
    bursts = run(sweep, 90)
    assert_right(setup, bursts)
    assert np.diff([burst.slot for burst in bursts]).max() > 21

    monkeypatch.setattr("sim.hardware.multi_usrp.REQUEST_S", 0.2)
    with pytest.raises(DeviceError, match="longer than a dwell"):
        run(sweep, 200)


@pytest.mark.parametrize("exit_path", ["close", "fault", "full disk", "no pilot"])
def test_every_way_out_of_a_take_silences_the_transmitter(opened, monkeypatch, exit_path):
    pair, driver = opened(switching="pi-radio", transmitter={"front_end_gain": 40})
    if exit_path == "no pilot":
        monkeypatch.setattr("acquire.drivers.fr3.driver.ARMING_S", -0.8)
        pair.faults.add("silent")
        with pytest.raises(DeviceError, match="hears no pilot"):
            driver.arm("one")
    else:
        driver.arm("one")
        assert ("tx.invalid", "/gain?trx=tx&chan=1&v=40") in pair.front_end_requests
    if exit_path == "close":
        driver.close()
    elif exit_path == "fault":
        pair.faults.add("mute")
    elif exit_path == "full disk":

        def refuse(*_):
            raise OSError("No space left on device")

        monkeypatch.setattr("acquire.drivers.fr3.recording.to_samples", refuse)
    wait_for(lambda: pair.front_end_requests[-1] == ("tx.invalid", "/gain?trx=tx&chan=1&v=0"))
    assert pair.sent_bursts[-1][0] <= pair.now + AHEAD / 200
    assert any(finding.fatal for finding in driver.stop("one").findings)


def test_losing_the_reference_fails_the_take_and_the_device_until_it_is_reopened(opened):
    pair, driver = opened()
    driver.arm("one")
    pair.faults.add("unlocked")
    assert "not locked" in driver.stop("one").findings[0].message
    pair.faults.clear()
    assert "not locked" in driver.status().problem
    with pytest.raises(DeviceError, match="not locked"):
        driver.arm("two")
    driver.close()
    driver.open()
    assert driver.status().problem is None


def test_too_much_gain_is_reported_as_clipping(opened):
    _, driver = opened(receiver={"gain": 37})
    driver.arm("one")
    assert [finding.check for finding in driver.stop("one").findings] == ["overload"]


def test_a_take_left_by_a_crash_is_mended(opened, tmp_path):
    _, driver = opened()
    driver.arm("one")
    driver.stop("one")
    whole = read_fr3(tmp_path / "one/data.sigmf-meta")
    for name in ("capture.json", "data.sigmf-meta"):
        (tmp_path / "one" / name).unlink()
    data = tmp_path / "one/data.sigmf-data"
    data.write_bytes(data.read_bytes()[:-1000])
    assert [finding.check for finding in driver.stop("one").findings] == ["interrupted"]
    assert (read_fr3(data).slots == whole.slots[:-1]).all()


if REAL_UHD:

    def test_the_stand_in_types_have_nothing_that_uhd_lacks():
        for ours in (uhd_types.RXMetadata, uhd_types.TXAsyncMetadata):
            real = getattr(REAL_UHD.types, ours.__name__)()
            assert all(hasattr(real, field.name) for field in dataclasses.fields(ours))
        for ours in (uhd_types.RXMetadataErrorCode, uhd_types.TXMetadataEventCode):
            assert set(ours.__members__) <= set(getattr(REAL_UHD.types, ours.__name__).__members__)

    def test_the_signature_check_refuses_wrong_calls():
        usrp = x310s(radio_setup(), InstantClock())[1].uhd.usrp.MultiUSRP(
            "addr0=192.0.2.1,addr1=192.0.2.2,master_clock_rate=200e6"
        )
        for name, arguments in [("set_rx_freq", (3e9, 0)), ("set_command_time", (1.0,))]:
            with pytest.raises(AssertionError):
                getattr(usrp, name)(*arguments)
        with pytest.raises(AttributeError):
            usrp.set_rx_frequency(3e9)


def test_a_front_end_that_takes_another_value_than_asked_is_refused():
    setup = radio_setup(switching="pi-radio", bands=[{"frequency": 8e9, "high_lo": 5e9}])
    with pytest.raises(DeviceError, match=r"did not confirm /high_lo\?freq=5000000000.*6000000000"):
        start_sweep(setup)
    with pytest.raises(DeviceError, match=r"did not confirm.*<html>"):
        PiRadioSwitch(lambda host, path: b"<html>It works!</html>", setup)


def test_a_late_burst_among_timely_ones_is_on_record_and_its_neighbours_are_left_out():
    setup = radio_setup()
    _, sweep = start_sweep(setup)
    bursts = run(sweep, 5)
    late = sweep._pair.receive_stream
    getattr(late, "_stand_in", late)._windows[3].is_late = True
    bursts += run(sweep, 20)
    assert sweep.errors.counts == {"late": 1}
    assert set(np.diff([burst.slot for burst in bursts])) == {1, 4}


def test_pilots_in_the_filters_edge_are_warned_of(opened):
    _, driver = opened(sample_rate=20e6, fft_size=256)
    assert "filters" in driver.status().warning
