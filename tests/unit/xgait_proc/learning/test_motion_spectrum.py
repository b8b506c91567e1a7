import numpy as np
import pytest

from sessions.formats.csi import CsiArray
from xgait_proc.learning.inputs.motion_spectrum import VIEWS, describe_view
from xgait_proc.modalities.wifi.packets import clean_packets
from xgait_proc.modalities.wifi.ripple import RIPPLE_RATE, ripple

HERTZ = np.r_[-26:0, 1:27] * 312_500.0


def capture(*, moving_s=2.0, doppler_hz=8.0, echo=0.1, seed=0, times=None):
    """One antenna hears an echo that moves from 4 s on, through a card's random errors."""
    random = np.random.default_rng(seed)
    times = np.arange(500) / 50 if times is None else times
    turns = doppler_hz * np.clip(times - 4, 0, moving_s)[:, None]
    values = 1 + echo * np.exp(2j * np.pi * (turns - HERTZ * 50e-9))
    values += random.normal(0, 0.003, (*values.shape, 2)) @ [1, 1j]
    gain, phase, delay = random.random((3, len(times), 1))
    values *= 2**gain * np.exp(2j * np.pi * (phase + 100e-9 * delay * HERTZ))
    return ripple(clean_packets(CsiArray(values, times, HERTZ), nominal_rate=None))


@pytest.mark.parametrize("doppler_hz", [8, -15])
def test_the_ripple_turns_at_the_doppler_shift(doppler_hz):
    moving = capture(doppler_hz=doppler_hz).values[200:300]
    power = (np.abs(np.fft.fft(moving - moving.mean(0), axis=0)) ** 2).sum(1)
    assert np.fft.fftfreq(100, 1 / RIPPLE_RATE)[power.argmax()] == doppler_hz


def test_a_gap_is_closed():
    times = np.r_[0:100, 250:500] / 50
    assert len(capture(times=times).values) == pytest.approx(350, abs=1)


def test_the_same_act_elsewhere_is_nearer_than_another_act():
    acts = [{}, {"moving_s": 0.7}, {"moving_s": 4.5}, {"doppler_hz": 20}]
    here = np.array([describe_view(capture(**act), VIEWS[0]) for act in acts])
    there = np.array([describe_view(capture(**act, echo=0.04, seed=1), VIEWS[0]) for act in acts])
    spread = np.vstack([here, there]).std(0) + 1e-3
    distances = np.abs((there[:, None] - here) / spread).sum(2)
    assert distances.argmin(1).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("packets", [20, 500])
def test_every_view_of_a_still_or_short_capture_is_finite(packets):
    still = capture(echo=0, times=np.arange(packets) / 50)
    assert np.isfinite([describe_view(still, view) for view in VIEWS]).all()
