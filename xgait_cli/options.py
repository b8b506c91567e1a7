"""Arguments and options that several commands share."""

import os
import re
from pathlib import Path
from typing import Annotated

import typer

_UNITS = {"hz": 1.0, "khz": 1e3, "mhz": 1e6, "ghz": 1e9}


def hertz(text: str | None, option: str, least: float) -> float | None:
    """Read a frequency. Without a unit, it takes the smallest that makes it at least `least`."""
    if text is None:
        return None
    match = re.fullmatch(r"(\d+\.?\d*(?:e\+?\d{1,2})?) ?([kmg]?hz)?", text.strip().lower())
    if not match:
        raise typer.BadParameter("write it as 5.825GHz or 20kHz", param_hint=option)
    units = [_UNITS[match[2]]] if match[2] else _UNITS.values()
    values = [float(match[1]) * unit for unit in units]
    return next((value for value in values if value >= least), values[0])


def _use_ssh_config(file: Path | None) -> None:
    # Set for the whole process, since drivers, agents and the sudo rule all look hosts up.
    if file:
        os.environ["XGAIT_SSH_CONFIG"] = str(file.absolute())


SshConfig = Annotated[
    Path | None,
    typer.Option(
        "--ssh-config",
        metavar="FILE",
        callback=_use_ssh_config,
        help="In place of ~/.ssh/config. Default: $XGAIT_SSH_CONFIG.",
    ),
]
Folders = Annotated[
    list[Path], typer.Argument(metavar="DIR...", help="Sessions, or a folder that holds them.")
]
Out = Annotated[Path, typer.Option("--out", metavar="OUT", help="Where the results go.")]
Users = Annotated[
    list[int] | None, typer.Option("--user", metavar="N", help="Only this user. Repeatable.")
]
Paths = Annotated[
    list[str] | None,
    typer.Option("--path", metavar="P", help="Only this path or activity. Repeatable."),
]
Days = Annotated[
    list[str] | None, typer.Option("--day", metavar="TAG", help="Only this day tag. Repeatable.")
]
Links = Annotated[
    str,
    typer.Option("--links", metavar="LINKS", help="all, wifi, acoustic, or as in wifi/r1,wifi/r3."),
]
MethodName = Annotated[
    str, typer.Option("--method", metavar="NAME", help="default, or paper for the published one.")
]
Figures = Annotated[
    bool, typer.Option("--figures", help="Also write each figure as PDF, with its CSV.")
]
Jobs = Annotated[
    int | None, typer.Option("--jobs", min=1, metavar="N", help="Processes. Default: all cores.")
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers."),
]
Rate = Annotated[
    int | None,
    typer.Option(
        "--rate", "--sample-rate", min=1, metavar="N", help="Samples or packets a second."
    ),
]
Channels = Annotated[
    int | None, typer.Option("--channels", min=1, max=64, metavar="N", help="Raw audio: channels.")
]
SampleFormat = Annotated[
    str | None,
    typer.Option(
        "--sample-format", metavar="NAME", help="Raw audio: s16le (the default), s24le, f32le, ..."
    ),
]
