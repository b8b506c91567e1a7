"""The channel against what geometry and physics say, and the devices that listen to it."""

import csiread
import numpy as np
import pytest

from acquire.drivers.fr3.sounder import LEAD, PILOT_RMS, Sounder
from rigs import Rig, in_space, load_rig, path_lengths
from sessions.formats.intel5300 import parse_csi
from sim.hardware.clock import DeviceClock
from sim.hardware.frontends import FrontEnds
from sim.hardware.intel5300 import Intel5300
from sim.hardware.soundcard import SoundCard
from sim.hardware.x310 import BurstBatch
from sim.physics.phasors import phasors
from sim.physics.propagation import NodeSources
from sim.physics.surroundings import RoomSurfaces
from sim.world import Cue, World

LABORATORY = load_rig("laboratory")


def cued(trial, rig=LABORATORY, **cue):
    world = World(rig, 0)
    world.cue(Cue(trial=trial, since=-100, **cue))
    return world


def changed(rig, section, **values):
    data = rig.model_dump()
    return Rig.model_validate(data | {section: data[section] | values})


def test_phasors():
    phases = np.linspace(-300, 300, 9999, dtype=np.float32)
    assert abs(phasors(phases) - np.exp(1j * phases)).max() < 1e-4


@pytest.mark.parametrize("name", ["wifi/r3", "acoustic/r3"])
@pytest.mark.parametrize("repetition", [1, 2])
def test_the_strongest_echo_has_the_doppler_shift_that_geometry_gives(name, repetition):
    trial = f"user1-3-{repetition}"
    world, times = cued(trial), np.arange(1.8, 3.3, 0.001)
    link = next(link for link in LABORATORY.links() if link.name == name)
    lengths = path_lengths(world.scene(Cue(trial=trial)).floor_track(times), link.ends[None])[:, 0]
    channel = world.response(name, times).reshape(len(times), -1)
    # Undoing the pelvis's own phase leaves the trunk's echo at 0 Hz.
    echo = (channel - channel.mean(0)) * np.exp(2j * np.pi * lengths / link.wavelength)[:, None]
    power = (abs(np.fft.fft(echo, axis=0)) ** 2).sum(1)
    rates = np.fft.fftfreq(len(times), 0.001) * link.wavelength
    near = [power[abs(rates - centre) < 0.2].sum() for centre in np.arange(-25, 26) / 5]
    assert abs(np.argmax(near) - 25) <= 1
    assert abs(lengths[-1] - lengths[0]) > 2.5


@pytest.mark.parametrize("name", ["wifi/r1", "acoustic/r1"])
def test_blocks_of_any_size_and_order_give_one_signal(name):
    times = np.arange(0.5, 2.5, 0.0013)
    whole, world = cued("user1-1-1").response(name, times), cued("user1-1-1")
    blocks = [world.response(name, block) for block in np.array_split(times, 37)[::-1]]
    assert abs(np.concatenate(blocks[::-1]) - whole).max() < 1e-4 * abs(whole).mean()


def test_a_new_take_fades_in_and_an_empty_room_is_still():
    world, times = World(LABORATORY, 0), np.arange(0, 3, 0.001)
    world.cue(Cue(trial="user1-1-1", at=50, since=1))
    channel = world.response("acoustic/r1", times).ravel()
    assert np.ptp(abs(channel[times < 1])) == 0
    assert abs(np.diff(channel)).max() < 0.02 * abs(channel[-1] - channel[0])


def test_furniture_shadows_sound_more_than_radio_and_only_below_its_top():
    box = {"name": "chest", "corners": [(1.5, 1.5), (2, 3)], "height": 1.0}
    rig = changed(LABORATORY, "room", furniture=[box])
    behind = np.array([[3.5, 2.3, 0.4], [3.5, 2.3, 2.6]])
    shares = {}
    for name in ("wifi/r3", "acoustic/r3"):
        physics, rng = World(rig).physics(name), np.random.default_rng(0)
        sources = NodeSources(
            physics.receiver, RoomSurfaces(rig, None), physics.medium, behind, rng
        )
        shares[name] = sources.clearance(behind)[:, 0]
    assert shares["acoustic/r3"][0] < 0.1 < 0.4 < shares["wifi/r3"][0] < 0.6
    assert min(shares["acoustic/r3"][1], shares["wifi/r3"][1]) > 0.95


def test_walls_mirror_a_node_and_the_speaker_is_weak_behind():
    physics, rng = World(LABORATORY).physics("acoustic/r1"), np.random.default_rng(0)
    room, port = RoomSurfaces(LABORATORY, None), physics.transmitter
    sources = NodeSources(port, room, physics.medium, in_space([[3, 2]]), rng)
    images = sources.table["position"][sources.is_image].round(6).tolist()
    assert all(image in images for image in ([0.5, 3.5, -0.8], [-2.9, 3.5, 0.8], [0.5, 7.3, 0.8]))
    ahead, behind = (sources.strength(side * 2 * port.aim[None])[0] for side in (1, -1))
    assert ahead == pytest.approx(0.5 * 10 ** (-0.96 / 20), rel=0.03)
    assert behind < ahead / 10


@pytest.mark.parametrize("streams", [1, 3])
def test_csiread_reads_the_log_as_we_do(tmp_path, streams):
    log = Intel5300(cued("user1-1-1"), "r1", streams=streams).receive(1, 1.3).log
    (file := tmp_path / "a.dat").write_bytes(log)
    theirs, ours = csiread.Intel(str(file), 3, streams, 0, if_report=False), parse_csi(log)
    theirs.read()
    assert theirs.count == len(ours) > 280
    assert (theirs.csi == ours.csi()).all()
    assert (theirs.timestamp_low == ours.timestamp_low).all()
    np.testing.assert_allclose(theirs.get_scaled_csi(), ours.scaled_csi(), rtol=1e-4)


def test_the_card_has_its_flaws_and_its_own_clock():
    clock = DeviceClock(2**32 * 1e-6 - 1, 80)
    card = Intel5300(cued("user1-empty-1"), "r1", clock)
    blocks = [card.receive(start, start + 0.5) for start in np.arange(0, 4, 0.5)]
    times, log = (
        np.concatenate([b.times for b in blocks]),
        parse_csi(b"".join(b.log for b in blocks)),
    )
    assert (log.timestamp_low == np.floor(clock.read(times) * 1e6) % 2**32).all()
    assert log.timestamp_low[-1] < log.timestamp_low[0]
    assert 3950 < len(log) < 3999
    assert 10e-6 < np.median(abs(np.diff(times) - 1e-3)) < 50e-6
    csi = log.csi()[..., 0]
    assert abs(np.exp(1j * np.angle(csi[:, 5, 0])).mean()) < 0.05
    assert abs(np.exp(1j * np.angle(csi[:, 5, 0] * csi[:, 5, 1].conj())).mean()) > 0.95
    assert 0.03 < np.log(np.linalg.norm(csi, axis=(1, 2))).std() < 0.1
    assert b"".join(len(r).to_bytes(2) + r for r in blocks[0].records()) == blocks[0].log

    card.loss, card.antenna_gains_db[1] = 0.5, -40
    damaged = parse_csi(card.receive(4, 5).log)
    assert 420 < len(damaged) < 580
    assert damaged.rssi[:, 1].mean() < damaged.rssi[:, 0].mean() - 25


def test_the_tone_shows_both_sound_cards_clock_errors():
    world = cued("user1-empty-1")
    card = SoundCard(world, "r1", 0.0, DeviceClock(0, 100))
    samples = np.concatenate([card.record(first, 1000) for first in range(0, 96_000, 1000)])
    spectrum = abs(np.fft.rfft(samples * np.hanning(len(samples)), 1_920_000))
    heard = 19_000 * world.clock("acoustic/tx").rate / 1.0001
    assert spectrum.argmax() / 40 == pytest.approx(heard, abs=0.05)
    beside = spectrum[(abs(np.arange(len(spectrum)) / 40 - heard) > 20)].max()
    assert beside < spectrum.max() / 20, "blocks do not join"


def test_a_cue_arrives_at_the_speed_of_sound():
    card = SoundCard(cued("user1-empty-1"), "r2", 0.0)
    samples = card.record(0, 4800, level=0, sound=lambda times: 1.0 * (times >= 0.01))
    assert np.argmax(samples > 0.04) / 48_000 - 0.01 == pytest.approx(3.536 / 343, abs=5e-5)


def sound(world, band, times):
    """The estimates of pilots sent through the room, and what they should be."""
    setup = world.rig.fr3
    sounder, front_ends = Sounder(setup), FrontEnds(world, setup)
    burst = np.pad(sounder.bursts[band], ((0, 0), (LEAD, sounder.window)))[:, : sounder.window]
    heard = front_ends(BurstBatch(band, times, np.repeat(burst[None], len(times), 0), 30))
    truth = front_ends.response(band, times, setup.subcarrier_numbers / 256) * PILOT_RMS * 10**1.5
    return sounder.estimate(heard, np.full(len(times), band)), truth.reshape(len(times), 4, 250)


def test_pilots_through_the_room_give_its_channel_with_more_loss_at_15_ghz():
    world, snrs = cued("user1-walk_left-1", load_rig("fr3-lab")), []
    for band in (0, 1):
        estimates, truth = sound(world, band, np.arange(1, 3, 0.05))
        assert abs(abs(estimates.channel) - abs(truth)).mean() < 0.06 * abs(truth).mean()
        snrs.append(10 * np.log10(estimates.snr.mean()))
    assert 3 < snrs[0] - snrs[1] < 12


def test_a_mirrored_band_is_stored_the_right_way_round():
    rig, times, channels = load_rig("fr3-lab"), np.arange(1, 1.2, 0.005), []
    for sideband in ("upper", "lower"):
        bands = [{"frequency": 10e9, "sideband": sideband}]
        channel = sound(cued("user1-walk_left-1", changed(rig, "fr3", bands=bands)), 0, times)[
            0
        ].channel
        ratio = channel[:, 0] / channel[:, 3]
        channels.append(ratio / ratio.mean())
    assert (
        np.median(abs(channels[0] - channels[1]))
        < 0.1
        < np.median(abs(channels[0] - channels[1].conj()))
    )


def test_each_capture_has_a_fingerprint_and_a_layout_changes_more():
    rig, times = load_rig("fr3-lab"), np.array([0.0, 4.0])

    def amplitudes(trial, layout):
        return abs(cued(trial, rig, labels={"layout": layout}).response("fr3/0", times))

    first, *others = (amplitudes(f"user1-sit_left-{n}", "a") for n in range(1, 8))
    within = abs(first[0] - first[1]).mean()
    between = np.mean([abs(first - other).mean() for other in others])
    assert 2 * within < between < abs(first - amplitudes("user1-sit_left-1", "b")).mean()
