"""The `xgait` command: parses, wires packages together and prints."""

import importlib
import io
import logging
import pkgutil
import sys
from typing import Annotated, NoReturn

import typer

from xgait_cli import commands

CRASH_STATUS = 70
"""The exit status after a fault in xgait itself. It is EX_SOFTWARE of sysexits.h."""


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
    debug: Annotated[
        bool, typer.Option("--debug", help="Show the log and any traceback, with any command.")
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
    # Taken out here, the option can stand before or after any command.
    arguments = [word for word in sys.argv[1:] if word != "--debug"]
    command = arguments[0] if arguments else ""
    app = build_app()
    if not (command.isascii() and command.isalpha()) or "--help" in arguments:
        app(arguments, prog_name="xgait")
        return

    # These are imported only now, to keep --help quick.
    from xgait_cli.first_run import compile_notices
    from xgait_cli.logs import logged_run

    with logged_run(command, arguments, debug="--debug" in sys.argv), compile_notices():
        try:
            app(arguments, prog_name="xgait")
        except Exception as error:
            _exit_with(error)


def _exit_with(error: Exception) -> NoReturn:
    from rigs import XgaitError
    from sessions.logs.run_log import describe_crash, where_to_look
    from xgait_cli.messages import describe_os_error, print_message

    logging.getLogger(__name__).error("The command has failed.", exc_info=error)
    if isinstance(error, XgaitError | OSError):
        text = describe_os_error(error) if isinstance(error, OSError) else str(error)
        print_message(f"xgait: {text}", err=True)
        sys.exit(1)
    print(
        f"xgait failed unexpectedly ({describe_crash(error)}).\n{where_to_look()}\n"
        "Please report this. --debug shows the traceback.",
        file=sys.stderr,
    )
    sys.exit(CRASH_STATUS)
