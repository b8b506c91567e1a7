"""`xgait import`."""

from pathlib import Path
from typing import Annotated

import typer

from xgait_cli import options
from xgait_cli.progress import progress_if_slow

app = typer.Typer()


@app.command("import")
def import_folder(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A folder of recordings.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new folder. Without it, only a preview.")
    ] = None,
    pattern: Annotated[
        list[str] | None,
        typer.Option(
            "--pattern",
            metavar="PATTERN",
            help="Such as '{user}/{activity}_{repetition}_rx{receiver}'. Repeatable. "
            "Default: one is proposed.",
        ),
    ] = None,
    rig: Annotated[
        str | None,
        typer.Option("--rig", metavar="RIG", help="Makes it a session. Default: SOURCE's own."),
    ] = None,
    copy: Annotated[
        bool, typer.Option("--copy", help="Copy the recordings, and do not refer to them.")
    ] = False,
    everything: Annotated[bool, typer.Option("--list", help="List every file.")] = False,
    rate: options.Rate = None,
    channels: options.Channels = None,
    sample_format: options.SampleFormat = None,
) -> None:
    """Make a session or a labelled set of any folder, which is left unchanged."""
    from rigs import load_rig
    from sessions.formats.wav import raw_layout
    from sessions.importing.advice import free_place, import_line
    from sessions.importing.plan import plan_import
    from sessions.importing.preview import preview_lines
    from sessions.importing.writing import check_destination, write_import
    from xgait_proc.derived.folder import check_not_recordings
    from xgait_proc.derived.imports import record_import

    raw = raw_layout(rate, channels, sample_format)
    if out:
        check_destination(source, out)
        check_not_recordings(out.resolve().parent)
    with progress_if_slow("Looking at files") as progress:
        loaded = load_rig(rig) if rig else None
        plan = plan_import(source, pattern or (), rig=loaded, raw=raw, progress=progress)
    for line in preview_lines(plan, everything=everything):
        print(line)
    if not out:
        given = {
            "--rig": rig,
            "--rate": rate,
            "--channels": channels,
            "--sample-format": sample_format,
        }
        words = [word for name, value in given.items() if value for word in (name, str(value))]
        if copy:
            words.append("--copy")
        print("\nNothing was written. To import it so, run:")
        print(f"  {import_line(source, free_place(source), plan.patterns, *words)}")
        return
    with progress_if_slow("Importing") as progress:
        write_import(plan, out, copy=copy, progress=progress)
    record_import(out, source, plan.trials)
    kind = "session" if plan.rig else "labelled set"
    print(f"\nWrote the {kind} {out}.")
    if not copy:
        print(f"It refers to the recordings in {source}, so keep them there, or use --copy.")
    if not plan.rig:
        print("It can be evaluated as it is. To track walks too, import it with --rig.")
