"""`xgait show`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from xgait_cli import options
from xgait_cli.progress import notice_if_slow

app = typer.Typer()

_UNITS = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}


@app.command()
def show(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE|TRIAL",
            help="CSI logs, sound files or FR3 captures, or a trial such as study/user1-4-1.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="PICTURE", help="A .png, .pdf or .svg. Default: the terminal."),
    ] = None,
    carrier: Annotated[
        str | None, typer.Option(metavar="GHZ", help="If the log lacks it, as in 5.825 or 2437MHz.")
    ] = None,
    tone: Annotated[
        str | None, typer.Option(metavar="HZ", help="Default: the strongest above 15 kHz.")
    ] = None,
    rate: options.Rate = None,
    channels: options.Channels = None,
    sample_format: options.SampleFormat = None,
) -> None:
    """Draw the Doppler spectrogram of any recording, or a trial's links and track."""
    carrier_hz = _hertz(carrier, "--carrier", least=3e8)
    tone_hz = _hertz(tone, "--tone", least=1e3)
    with notice_if_slow("Drawing"):
        from xgait_proc.viewing.show import check_picture_name, checked_given
        from xgait_proc.viewing.subject import find_subject

        given = checked_given(carrier_hz, tone_hz, rate, channels, sample_format)
        if out:
            check_picture_name(out)
        subject = find_subject(sources, given)
        if out:
            from xgait_proc.viewing.figure import save_figure, subject_figure

            save_figure(subject_figure(subject), out)
    if not out:
        from xgait_proc.viewing.terminal import print_subject

        print_subject(subject)
    for note in subject.notes:
        print(note)
    if out:
        print(f"Wrote {out}.")


def _hertz(text: str | None, option: str, least: float) -> float | None:
    """Read a frequency. Without a unit, it takes the smallest that makes it at least `least`."""
    if text is None:
        return None
    match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d{1,2})?) ?([kmg]?hz)?", text.strip().lower())
    if not match:
        raise typer.BadParameter("write it as 5.825GHz or 20kHz", param_hint=option)
    units = [_UNITS[match[2]]] if match[2] else _UNITS.values()
    values = [float(match[1]) * unit for unit in units]
    return next((value for value in values if value >= least), values[0])
