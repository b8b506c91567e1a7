import numpy as np

from acquire.drivers.fr3.sounder import LEAD, PILOT_RMS, Sounder
from rigs import load_rig
from sim.hardware.frontends import FrontEnds
from sim.hardware.x310 import BurstBatch
from tests.support.worlds import changed, cued


def sound(world, band, times):
    """The estimates of pilots sent through the room, and what they should be."""
    setup = world.rig.fr3
    sounder, front_ends = Sounder(setup), FrontEnds(world, setup)
    burst = np.pad(sounder.bursts[band], ((0, 0), (LEAD, sounder.window)))[:, : sounder.window]
    heard = front_ends(BurstBatch(band, times, np.repeat(burst[None], len(times), 0), 30))
    truth = (
        front_ends.response(band, times, setup.subcarrier_numbers / setup.fft_size)
        * PILOT_RMS
        * 10**1.5
    )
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


def test_by_default_the_outermost_subcarriers_are_clear_of_the_filters_edge():
    def edge_loss_db(**settings):
        world = cued("user1-empty-1", changed(load_rig("fr3-lab"), "fr3", **settings))
        return 20 * np.log10(abs(sound(world, 0, np.array([1.0, 1.1]))[0].channel[..., 0]).mean())

    assert 12 < edge_loss_db() - edge_loss_db(sample_rate=20e6, fft_size=256) < 18
