"""Arguments and options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer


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
