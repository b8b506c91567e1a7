"""Loading compiled code before the first take, so that its verdict is as quick as the rest."""

from collections.abc import Sequence

import numpy as np

from rigs import Link, Rig
from rigs.sections.acoustic import AcousticSetup
from sessions.formats.csi import CsiLog
from sessions.formats.intel5300 import encode_csi, parse_csi
from sessions.formats.readers.esp32 import encode_esp32, parse_esp32
from sessions.formats.readers.intel_ax import encode_ax, parse_feitcsi
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.dsp.presence import Span, motion_level
from xgait_proc.modalities.acoustic.demodulation import Sound
from xgait_proc.modalities.acoustic.modality import AcousticRecording
from xgait_proc.modalities.wifi.checks import check_log
from xgait_proc.modalities.wifi.spectrum import wifi_spectrum
from xgait_proc.quality.ridges import contradicted_shares
from xgait_proc.quality.route_fit import RouteFitter
from xgait_proc.trackers import track_spectra
from xgait_proc.tracking.scoring import path_error
from xgait_proc.tracking.track import Track

_PACKET_RATE = 400
_LINKS = [Link("wifi", "r1", (0, 0), end, 0.056) for end in ((4, 0), (0, 4), (4, 4))]
_ROUTE = np.array([[1.0, 1], [1, 2]])


def warm_up_live(rig: Rig) -> None:
    """Run a second of made-up signal through what follows a take while it is recorded."""
    if rig.wifi:
        log = _made_up_log(rig.wifi.recording_card)
        wifi_spectrum(log, _LINKS[0], packet_rate=_PACKET_RATE)
    if rig.acoustic:
        _made_up_sound(rig.acoustic).spectrum()
    if rig.links():
        motion_level(_made_up_spectrum(_LINKS[0]))


def warm_up(rig: Rig, *, free_walks: bool = False) -> None:
    """Run a second of made-up signal through every stage that this rig's trials need.

    :param free_walks: whether any trial will have no start marker.
    """
    warm_up_live(rig)
    if rig.wifi:
        check_log(_made_up_log(rig.wifi.recording_card), packet_rate=_PACKET_RATE)
    if rig.acoustic:
        _made_up_sound(rig.acoustic).check()
    links = rig.links()
    spectra = [_made_up_spectrum(link) for link in links]
    if links and rig.paths:
        RouteFitter(spectra, Span(0, 1)).fit(_ROUTE)
        path_error(_ROUTE, _ROUTE)
    if len(links) > 1 and (rig.paths or free_walks):
        contradicted_shares(spectra, warm_up_tracker(links))
        if free_walks:
            track_spectra(spectra)


def warm_up_tracker(links: Sequence[Link] = _LINKS) -> Track:
    """Track a second of made-up spectra from a marker. This needs no card's or sound's kernels."""
    return track_spectra([_made_up_spectrum(link) for link in links], _ROUTE[0])


def _made_up_log(card: str) -> CsiLog:
    times = np.arange(_PACKET_RATE) / _PACKET_RATE
    csi = np.full((len(times), 64, 3, 1), 30, np.complex64)
    csi[:, :, 0, 0] += 8 * np.exp(2j * np.pi * 20 * times * (times > 0.3))[:, None]
    if card == "esp32":
        return parse_esp32(encode_esp32(csi[..., 0, 0], times * 1e6))
    if card == "ax210":
        return parse_feitcsi(encode_ax(csi[:, :56, :2], times * 1e6))
    return parse_csi(encode_csi(csi[:, :30], times * 1e6))


def _made_up_sound(setup: AcousticSetup) -> AcousticRecording:
    turns = setup.tone * np.arange(setup.sample_rate) / setup.sample_rate
    sound = Sound((np.sin(2 * np.pi * turns) / 4).astype(np.float32), setup.sample_rate)
    return AcousticRecording(sound, _LINKS[0], setup.tone)


def _made_up_spectrum(link: Link) -> LinkSpectrum:
    """Return an echo that sets in after a moment of quiet, at a steady rate."""
    times = np.arange(80) / 40
    rates = np.linspace(-5, 5, 101)
    echo = np.outer(times > 0.6, np.exp(-((rates - 1) ** 2) / 0.1))
    return LinkSpectrum(link, times, rates, (1 + 1000 * echo).astype(np.float32))
