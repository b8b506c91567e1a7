"""Recordings of one point that moves as told, so that tests know the right answer."""

import numpy as np
import soundfile

from rigs import load_rig, path_lengths
from rigs.geometry.polyline import distances_along, interpolate
from sessions.formats.intel5300 import SUBCARRIERS_HT20, encode_csi
from xgait_proc.dsp.link_spectrum import LinkSpectrum

LAB = load_rig("laboratory")
WIFI, SOUND = LAB.links()[0], LAB.links()[3]


def csi_values(lengths, wavelength=WIFI.wavelength, seed=0):
    """(packet, 30, 3, 1): a static channel, one echo, and the card's random gain and phase."""
    rng = np.random.default_rng(seed)
    static = np.exp(2j * np.pi * (rng.random(3) + np.outer(SUBCARRIERS_HT20, rng.random(3)) / 90))
    echo = 0.12 * np.exp(2j * np.pi * (rng.random(3) - lengths[:, None, None] / wavelength))
    count = len(lengths)
    turns = rng.random((count, 1)) + rng.normal(0, 0.01, (count, 1)) * SUBCARRIERS_HT20
    card = rng.uniform(35, 50, (count, 1)) * np.exp(2j * np.pi * turns)
    noise = rng.normal(0, 1, (count, 30, 3, 2)).view(complex)[..., 0]
    return ((static + echo) * card[..., None] + noise)[..., None]


def csi_log(times, lengths, **options):
    return encode_csi(csi_values(lengths, **options), np.rint(times * 1e6))


def tone(lengths, rate=48_000, hertz=19_000.0, seed=0):
    """The direct tone, an echo 40 dB below it, and noise."""
    phase = 2 * np.pi * hertz * np.arange(len(lengths)) / rate
    noise = np.random.default_rng(seed).normal(0, 1e-3, len(lengths))
    echo = 0.003 * np.cos(phase - 2 * np.pi * lengths * hertz / 343)
    return (0.3 * np.cos(phase) + echo + noise).astype(np.float32)


def walk(route, speed=1.1, cadence=1.8, lead_s=1.0):
    """A function from times to floor positions, with a surge at each step; and its duration."""
    along = distances_along(route)
    walking_s = along[-1] / speed + 0.5
    t = np.arange(0, walking_s + 2 * lead_s + 1, 0.001)
    pace = np.clip(np.minimum(t - lead_s, lead_s + walking_s - t) / 0.5, 0, 1)
    covered = np.cumsum(pace * (1 + 0.12 * np.sin(2 * np.pi * cadence * t)))

    def positions(times):
        distance = np.interp(times, t, covered / covered[-1] * along[-1])
        return interpolate(distance, along, np.array(route))

    return positions, walking_s + 2 * lead_s


def spectra_of(positions, duration, links=None, seed=0):
    """Each link's ideal spectrum: a speckled ridge over noise, absent while the point stands."""
    rng = np.random.default_rng(seed)
    times, rates = np.arange(0, duration, 0.025), np.arange(-41, 42) * 0.12
    moving = np.hypot(*np.gradient(positions(times), times, axis=0).T) > 0.05
    found = []
    for link in links or LAB.links():
        lag = 0.008 * (link.modality == "acoustic")
        rate = np.gradient(path_lengths(positions(times - lag), link.ends[None])[:, 0], times)
        ridge = 300 * np.exp(-0.5 * ((rates - rate[:, None]) / 0.12) ** 2) * moving[:, None]
        power = (1 + ridge) * rng.gamma(4, 0.25, ridge.shape)
        found.append(LinkSpectrum(link, times, rates, power.astype(np.float32)))
    return found


def write_trial(folder, name):
    """One laboratory walk in the published layout, with its truth."""
    user, path, repetition = name.split("-")[:3]
    positions, duration = walk(LAB.paths[int(path)].route(int(repetition)))
    for kind in ("wifi", "acoustic", "track_groundTruth"):
        (folder / user / kind).mkdir(parents=True, exist_ok=True)
    packets, samples = np.arange(0, duration, 0.002), np.arange(0, duration, 1 / 48_000)
    for seed, link in enumerate(LAB.links()):
        lengths = path_lengths(positions(packets), link.ends[None])[:, 0]
        file = folder / user / link.modality / f"{name}-{link.receiver}"
        if link.modality == "wifi":
            file.with_suffix(".dat").write_bytes(csi_log(packets, lengths, seed=seed))
        else:
            audio = tone(np.interp(samples, packets, lengths), seed=seed)
            soundfile.write(file.with_suffix(".wav"), audio, 48_000, "PCM_16")
    truth = positions(np.arange(0, duration, 1 / 30)).astype(np.float32)
    np.save(folder / user / "track_groundTruth" / f"{name}.npy", truth)


def ridge_of(spectrum, first=0.4, last=-0.4):
    """The PLCR of the strongest bin in each frame away from the ends."""
    inside = (spectrum.times > spectrum.times[0] + first) & (
        spectrum.times < spectrum.times[-1] + last
    )
    return spectrum.rates[spectrum.power[inside].argmax(1)]
