"""The `xgait` command: parses, wires packages together and prints."""

import importlib
import io
import pkgutil
import sys
from typing import Annotated

import typer

from xgait_cli import commands


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"xgait {version('xgait')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Record synchronised wireless-sensing trials and turn them into tracks and features."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_root, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main() -> None:
    """Run the command, turning what the user can fix into one plain message."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the locale lacks must not end a run
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build_app()(prog_name="xgait")
    except Exception as error:
        from rigs import XgaitError  # only now, to keep --help quick

        if not isinstance(error, XgaitError | OSError):
            raise
        sys.exit(f"xgait: {error}")
