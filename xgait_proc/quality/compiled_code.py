"""Loading compiled code before the first take, so that its verdict is as quick as the rest."""

import numpy as np

from rigs import Link, Rig
from sessions.formats.intel5300 import encode_csi, parse_csi
from sessions.formats.readers.esp32 import encode_esp32, parse_esp32
from sessions.formats.readers.intel_ax import encode_ax, parse_feitcsi
from xgait_proc.analysis import track_spectra
from xgait_proc.dsp.presence import Span
from xgait_proc.modalities.wifi.phase_jumps import phase_jump_share
from xgait_proc.modalities.wifi.spectrum import wifi_spectrum
from xgait_proc.quality.ridges import contradicted_shares
from xgait_proc.quality.route_fit import RouteFitter
from xgait_proc.tracking.scoring import path_error


def warm_up(rig: Rig) -> None:
    """Run a second of made-up signal through every stage that this rig's trials need."""
    times = np.arange(400) / 400
    csi = np.full((len(times), 30, 3, 1), 30, np.complex64)
    csi[:, :, 0, 0] += 8 * np.exp(2j * np.pi * 20 * times * (times > 0.3))[:, None]
    link = Link("wifi", "r1", (0, 0), (4, 0), 0.056)
    spectrum = wifi_spectrum(parse_csi(encode_csi(csi, times * 1e6)), link, packet_rate=400)
    phase_jump_share(parse_csi(encode_csi(csi[:2], times[:2] * 1e6)))
    if rig.wifi and rig.wifi.recording_card != "intel5300":
        values = np.repeat(csi[:, :1], 64, axis=1)
        lines = encode_esp32(values[..., 0, 0], times * 1e6)
        for log in parse_esp32(lines), parse_feitcsi(encode_ax(values[:, :56, :2], times * 1e6)):
            wifi_spectrum(log, link, packet_rate=400)
    if len(rig.links()) > 1 or rig.paths:
        RouteFitter([spectrum], Span(0, 1)).fit(np.array([[1.0, 1], [1, 2]]))
        track_spectra([spectrum, spectrum], (1, 1))
        track = track_spectra([spectrum, spectrum])
        contradicted_shares([spectrum], track)
        path_error(track.positions, track.positions)
