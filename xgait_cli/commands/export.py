"""`xgait export` and `xgait withdraw`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from xgait_cli import options
from xgait_cli.progress import notice_if_slow, print_table, progress_bar

app = typer.Typer()


@app.command()
def export(
    folders: options.Folders,
    out: options.Out,
    formats: Annotated[
        list[str] | None,
        typer.Option(
            "--format", metavar="WHAT", help="dataset (the default), mat, npz, figures. Repeatable."
        ),
    ] = None,
    include: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHAT",
            help="What is left out otherwise: video, speech, hosts, attributes, reasons, devices.",
        ),
    ] = None,
    consented: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="This user's yes to sharing is on record elsewhere."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="The data set's title. Default: OUT.")] = None,
    licence: Annotated[
        str | None, typer.Option("--licence", "--license", help="Such as CC-BY-4.0.")
    ] = None,
    creator: Annotated[list[str] | None, typer.Option(help="An author. Repeatable.")] = None,
    url: Annotated[str | None, typer.Option(help="Where it will be published.")] = None,
    method: options.MethodName = "default",
    directions: Annotated[int, typer.Option(min=4, max=720, help="Of each PPVP.")] = 360,
    links: options.Links = "all",
    user: options.Users = None,
    path: options.Paths = None,
    day: options.Days = None,
    jobs: options.Jobs = None,
) -> None:
    """Write a data set that is ready to publish, or arrays and figures for other tools."""
    from datetime import date
    from importlib.metadata import version

    from sessions.selection import Selection
    from xgait_proc.batch.request import open_request
    from xgait_proc.export.choices import FORMATS, SENSITIVE, ExportOptions, chosen_words
    from xgait_proc.method import find_method

    choices = ExportOptions(
        name=name or out.resolve().name or "dataset",
        made=date.today(),
        software=f"xgait {version('xgait')}",
        formats=chosen_words(formats or ["dataset"], FORMATS, "--format"),
        included=chosen_words(include or [], SENSITIVE, "--include"),
        links=links,
        method=method,
        directions=directions,
        licence=licence,
        creators=tuple(creator or ()),
        url=url,
    )
    find_method(method)
    selection = Selection(user or (), path or (), day or ())
    sessions = open_request(folders, out, links, selection)

    from xgait_proc.export.study import export_study

    with progress_bar("Exporting") as progress:
        done = export_study(
            sessions,
            out,
            choices,
            selection=selection,
            vouched=consented or (),
            jobs=jobs,
            progress=progress,
        )
    if done.inventory.holdings:
        table = done.inventory.by_modality()
        print_table(table.header, table.rows)
    for number, reason in done.omitted.items():
        print(f"Left out user {number}: {reason}.")
    for trial, problem in done.problems.items():
        typer.echo(f"Left out {trial}: {problem}", err=True)
    if done.withheld:
        print(f"Left out of rig.yaml, as the text may be private: {', '.join(done.withheld)}.")
    if labels := done.inventory.labels:
        print(f"Labels are published as they were typed: {', '.join(labels)}.")
    print(f"Trials exported to {out}: {done.trials}. Read its DATASHEET.md before publishing.")
    raise typer.Exit(1 if done.problems else 0)


@app.command()
def withdraw(
    folders: options.Folders,
    user: Annotated[int, typer.Option(min=0, metavar="N", help="The participant's number.")],
    results: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="OUT", help="Also clear this folder, which xgait may not remember. Repeatable."
        ),
    ] = None,
    forget: Annotated[
        list[Path] | None,
        typer.Option(metavar="OUT", help="Pass over this folder: it was deleted, or holds others."),
    ] = None,
    confirm: Annotated[
        str | None, typer.Option(metavar="userN", help="Do not ask: for user 3, give user3.")
    ] = None,
) -> None:
    """Delete everything of one participant, for good. It shows what would go and asks first."""
    from rigs import XgaitError
    from sim.live.disks import held_on_disks
    from xgait_proc.withdrawal.study import open_withdrawal

    with ExitStack() as stack:
        with notice_if_slow("Searching"):
            plan = stack.enter_context(
                open_withdrawal(folders, user, results or [], held_on_disks, forget or [])
            )
        for traces in plan.listed:
            print(traces)
        for line in plan.missed:
            print(f"Will stay: {line}")
        if confirm is None and sys.stdin.isatty():
            confirm = typer.prompt(f"This cannot be undone. Type user{user} to delete it all")
        if confirm != f"user{user}":
            raise XgaitError(f"Nothing was deleted. To delete it all, give --confirm user{user}.")
        with notice_if_slow("Deleting"):
            plan.carry_out()
    print(f"Deleted what is listed of user {user}. Out of reach:")
    for line in plan.notes:
        print(f"- {line}")
    if plan.missed:
        lines = [f"- {line}" for line in plan.missed]
        raise XgaitError("\n".join([f"User {user} is not gone yet:", *lines]))
