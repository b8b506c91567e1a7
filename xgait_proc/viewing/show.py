"""`show`: a picture of any recording in one line."""

from pathlib import Path
from typing import TYPE_CHECKING

from rigs import XgaitError
from rigs.geometry.links import unplaced_link
from sessions.formats.csi import CsiLog
from sessions.formats.wav import raw_layout
from sessions.session import Trial
from sessions.storage.own_files import check_may_replace
from xgait_proc.modalities.view import Given
from xgait_proc.viewing.subject import Subject, checked, find_subject, trial_subject

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PICTURE_SUFFIXES = (".png", ".pdf", ".svg")
CARRIER_RANGE_HZ = (3e8, 3e11)
TONE_RANGE_HZ = (1e3, 4e5)


def show(
    source: str | Path | Trial | CsiLog,
    out: str | Path | None = None,
    *,
    carrier_hz: float | None = None,
    tone_hz: float | None = None,
    rate: int | None = None,
    channels: int | None = None,
    sample_format: str | None = None,
) -> "Figure":
    """Draw the Doppler spectrogram of a recording, or every link and the track of a trial.

    :param source: a CSI log, sound file or FR3 capture, a trial or its `SESSION/NAME`, or CSI that
        is already read. No rig is needed.
    :param out: a .png, .pdf or .svg file to write too. A file of your own is never replaced.
    :param carrier_hz: the Wi-Fi carrier, for logs that do not state it.
    :param tone_hz: the sound's tone. By default it is the strongest above 15 kHz.
    :param rate: samples a second in raw audio, or packets a second in a log without timestamps.
    :param channels: the number of channels in raw audio.
    :param sample_format: that of raw audio, such as `s16le` (the default) or `f32le`.
    :returns: a Matplotlib figure.

    Example::

        show("walk.pcap", "walk.pdf")
    """
    given = checked_given(carrier_hz, tone_hz, rate, channels, sample_format)
    if out:
        check_picture_name(Path(out))
    if isinstance(source, Trial):
        subject = trial_subject(source, given)
    elif isinstance(source, CsiLog):
        subject = _log_subject(source, given)
    else:
        subject = find_subject([Path(source)], given)
    return draw(subject, Path(out) if out else None)


def draw(subject: Subject, out: Path | None) -> "Figure":
    """Return a subject's figure. If it is saved too, a withdrawal will find the file."""
    from xgait_proc.derived.pictures import remember_picture
    from xgait_proc.viewing.figure import save_figure, subject_figure  # Matplotlib loads slowly

    figure = subject_figure(subject)
    if out:
        save_figure(figure, out)
        remember_picture(out, subject.files)
    return figure


def checked_given(
    carrier_hz: float | None,
    tone_hz: float | None,
    rate: int | None,
    channels: int | None,
    sample_format: str | None,
) -> Given:
    """Return what the user says of a file, and refuse what no device could have."""
    if carrier_hz is not None and not CARRIER_RANGE_HZ[0] <= carrier_hz <= CARRIER_RANGE_HZ[1]:
        raise XgaitError(f"{carrier_hz:g} Hz is no carrier. 5.825 GHz is 5.825e9 Hz.")
    if tone_hz is not None and not TONE_RANGE_HZ[0] <= tone_hz <= TONE_RANGE_HZ[1]:
        raise XgaitError(f"{tone_hz:g} Hz is no sensing tone. 20 kHz is 20000 Hz.")
    if rate is not None and rate <= 0:
        raise XgaitError(f"A rate of {rate} is not possible. Give samples or packets a second.")
    raw = raw_layout(rate, channels, sample_format) if channels or sample_format else None
    return Given(carrier_hz, tone_hz, rate, raw)


def check_picture_name(out: Path) -> None:
    if out.suffix.lower() not in PICTURE_SUFFIXES:
        raise XgaitError(f"{out}: end the picture's name with .png, .pdf or .svg.")
    check_may_replace(out)


def _log_subject(log: CsiLog, given: Given) -> Subject:
    from xgait_proc.modalities.wifi.view import csi_view

    view = csi_view("CSI", log, unplaced_link("wifi"), None, given, log.card)
    return checked(Subject(view.name, [view]))
