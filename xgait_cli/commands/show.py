"""`xgait show`."""

from pathlib import Path
from typing import Annotated

import typer

from xgait_cli import options
from xgait_cli.progress import notice_if_slow

app = typer.Typer()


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
    carrier_hz = options.hertz(carrier, "--carrier", least=3e8)
    tone_hz = options.hertz(tone, "--tone", least=1e3)
    with notice_if_slow("Drawing"):
        from xgait_proc.viewing.show import check_picture_name, checked_given, draw
        from xgait_proc.viewing.subject import find_subject

        given = checked_given(carrier_hz, tone_hz, rate, channels, sample_format)
        if out:
            check_picture_name(out)
        subject = find_subject(sources, given)
        if out:
            draw(subject, out)
    if not out:
        from xgait_proc.viewing.terminal import print_subject

        print_subject(subject)
    for note in subject.notes:
        print(note)
    if out:
        print(f"Wrote {out}.")
