"""A CSI log's Doppler spectrum, amplitude and packet times, at any packet rate."""

from dataclasses import replace

import numpy as np

from rigs import Link
from rigs.geometry.links import SPEED_OF_LIGHT
from rigs.sections.wifi import WifiSetup
from sessions.formats.csi import CsiLog
from xgait_proc.dsp.link_spectrum import LinkSpectrum, UnusableLinkError
from xgait_proc.method import DEFAULT
from xgait_proc.modalities.view import (
    LEAST_DRAWN_RATE,
    Amplitude,
    Given,
    SignalView,
    drawing_parameters,
    folding_note,
)
from xgait_proc.modalities.wifi.packets import (
    USUAL_WAVELENGTH,
    Packets,
    clean_packets,
    least_packet_rate,
    timestamps_advance,
)
from xgait_proc.modalities.wifi.spectrum import packets_spectrum

AMPLITUDE_COLUMNS = 1000
AMPLITUDE_ROWS = 256
GAP_PACKETS = 5
"""The amplitude is blank where no packet is within this many periods."""


def csi_view(
    name: str, log: CsiLog, link: Link, setup: WifiSetup | None, given: Given, card: str
) -> SignalView:
    """Return the view of a log. One too slow to track is drawn as far as its rate allows."""
    carrier_hz = given.carrier_hz or log.carrier_hz or (setup.carrier_hz if setup else None)
    link = replace(link, wavelength=SPEED_OF_LIGHT / carrier_hz if carrier_hz else USUAL_WAVELENGTH)
    nominal_rate = given.rate or (setup.packet_rate if setup else None)
    if len(log) > 1 and not nominal_rate and not timestamps_advance(log.times):
        problem = "its timestamps do not advance; give its packets a second with --rate"
        return SignalView(name, card, problem=problem)
    try:
        packets = clean_packets(log, nominal_rate=nominal_rate)
    except UnusableLinkError as error:
        return _unclean_view(SignalView(name, card, problem=str(error)), log)
    antennas = int(packets.log.nrx.min())
    facts = [
        card,
        f"{packets.rate:.0f} packets/s",
        "1 antenna" if antennas == 1 else f"{antennas} antennas",
    ]
    if carrier_hz:
        facts.insert(1, f"{carrier_hz / 1e9:.3f} GHz")
    view = SignalView(
        name,
        ", ".join(facts),
        notes=_notes(log, packets, link, is_carrier_known=bool(carrier_hz)),
        is_speed_assumed=not carrier_hz,
        amplitude=_amplitude(packets),
        packet_times=packets.times,
    )
    try:
        return replace(view, spectrum=_spectrum(packets, link))
    except UnusableLinkError as error:
        return replace(view, problem=str(error))


def _unclean_view(view: SignalView, log: CsiLog) -> SignalView:
    """Add the amplitude and the times of every record, where too few are fit for a spectrum."""
    times = np.maximum.accumulate(log.times)
    if len(log) < 2 or not times[-1] > 0:
        return view
    packets = Packets(log, times, (len(log) - 1) / times[-1], [])
    facts = f"{view.facts}, {len(log)} records"
    return replace(view, facts=facts, amplitude=_amplitude(packets), packet_times=times)


def _spectrum(packets: Packets, link: Link) -> LinkSpectrum:
    if packets.rate < LEAST_DRAWN_RATE:
        raise UnusableLinkError(f"it has {packets.rate:.1f} packets/s, too few to show Doppler")
    duration_s = float(packets.times[-1] - packets.times[0])
    grid = drawing_parameters(DEFAULT.wifi.spectrogram, duration_s, packets.rate, link.wavelength)
    return packets_spectrum(packets, link, replace(DEFAULT.wifi, spectrogram=grid))


def _notes(log: CsiLog, packets: Packets, link: Link, *, is_carrier_known: bool) -> list[str]:
    notes = []
    if not is_carrier_known:
        assumed = SPEED_OF_LIGHT / link.wavelength / 1e9
        notes.append(
            f"The log states no carrier, so m/s assumes {assumed:.1f} GHz. Give --carrier."
        )
    if round(packets.rate) < round(least_packet_rate(link.wavelength)):
        notes.append(folding_note(packets.rate, "packets"))
    if packets.has_one_antenna:
        notes.append("With one antenna, each shift also shows as a mirror image.")
    if left_out := len(log) - len(packets.log):
        notes.append(
            f"{left_out} of {len(log)} records are left out, for their sender, layout or time."
        )
    return notes


def _amplitude(packets: Packets) -> Amplitude | None:
    times = packets.times
    ticks, step = np.linspace(times[0], times[-1], AMPLITUDE_COLUMNS, retstep=True)
    nearest = np.interp(ticks, times, np.arange(len(times))).round().astype(int)
    log = packets.log.select(nearest)
    antenna = np.where(log.present.all(0), log.rssi.mean(0), -np.inf).argmax()
    amplitude = np.abs(log.scaled_csi()[:, :, antenna, 0])
    decibels = 20 * np.log10(np.where(amplitude > 0, amplitude, np.nan))
    decibels[np.abs(times[nearest] - ticks) > max(GAP_PACKETS / packets.rate, step)] = np.nan
    measured = np.flatnonzero(np.isfinite(decibels).any(0))
    if not measured.size:
        return None
    band = slice(measured[0], measured[-1] + 1)  # frames may be narrower than the card's band
    decibels = decibels[:, band] - np.nanmedian(decibels)
    # Cards report subcarriers at uneven steps.
    megahertz = log.subcarrier_hz[band] / 1e6
    rows = np.linspace(megahertz[0], megahertz[-1], max(AMPLITUDE_ROWS, len(megahertz)))
    columns = np.interp(rows, megahertz, np.arange(len(megahertz))).round().astype(int)
    return Amplitude(decibels[:, columns], (times[0], times[-1]), (megahertz[0], megahertz[-1]))
