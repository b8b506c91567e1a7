"""The Doppler spectrum of each band of an FR3 capture."""

from dataclasses import replace
from pathlib import Path

from rigs import Link
from rigs.geometry.links import SPEED_OF_LIGHT
from sessions.formats.sigmf import Fr3Capture, read_fr3
from xgait_proc.dsp.link_spectrum import UnusableLinkError
from xgait_proc.method import DEFAULT
from xgait_proc.modalities.fr3.spectrum import radio_spectrum
from xgait_proc.modalities.view import (
    LEAST_DRAWN_RATE,
    SignalView,
    drawing_parameters,
    folding_note,
)
from xgait_proc.modalities.wifi.packets import least_packet_rate


def band_views(file: Path, link: Link) -> list[SignalView]:
    """Return a view of each band, the lowest first."""
    capture = read_fr3(file)
    bands = sorted(range(len(capture.bands_hz)), key=lambda band: capture.bands_hz[band])
    return [_view(file.name, capture, band, link) for band in bands]


def _view(name: str, capture: Fr3Capture, band: int, link: Link) -> SignalView:
    hertz = capture.bands_hz[band]
    link = replace(link, wavelength=SPEED_OF_LIGHT / hertz)
    rate = capture.frame_rate
    view = SignalView(f"{name}, {hertz / 1e9:g} GHz", f"FR3 radio, {rate:.0f} frames/s")
    if rate < least_packet_rate(link.wavelength):
        view.notes.append(folding_note(rate, "frames"))
    grid = drawing_parameters(DEFAULT.wifi.spectrogram, capture.duration_s, rate, link.wavelength)
    try:
        parameters = replace(DEFAULT.wifi, spectrogram=grid)
        return replace(
            view,
            spectrum=radio_spectrum(
                capture, link, band=band, parameters=parameters, least_rate=LEAST_DRAWN_RATE
            ),
        )
    except UnusableLinkError as error:
        return replace(view, problem=str(error))
