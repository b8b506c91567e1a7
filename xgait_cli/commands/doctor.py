"""`xgait doctor`."""

import logging
import shutil
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from xgait_cli.options import SshConfig
from xgait_cli.progress import notice_if_slow

if TYPE_CHECKING:
    from acquire.coordinator.events import Diagnosis
    from rigs import Rig

REPORT_COLUMNS = 100

app = typer.Typer()


@app.command()
def doctor(
    rig: Annotated[str, typer.Argument(metavar="RIG", help="A rig file or a bundled rig's name.")],
    sim: Annotated[bool, typer.Option("--sim", help="Check the simulated rig.")] = False,
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="DEVICE=FAULT", help="Break a simulated device: wifi/r2=unplugged."),
    ] = None,
    sudoers: Annotated[
        bool, typer.Option("--sudoers", help="Only print the sudo rules that the mini-PCs need.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    ssh_config: SshConfig = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Also write versions, rig, readings and logs for a bug report: a .zip, or text.",
        ),
    ] = None,
    session: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Whose logs the report takes. Default: the last session."),
    ] = None,
) -> None:
    """Check every device from its data, and name the remedy. Exits 1 unless the rig can record."""
    from acquire.drivers.wifi.sudoers import sudoers_file
    from rigs import load_rig
    from sessions.storage.own_files import check_may_replace
    from sessions.storage.writer import read_info

    if fault and not sim:
        raise typer.BadParameter("--fault needs --sim")
    if session and not report:
        raise typer.BadParameter("--session needs --report")
    if report:
        check_may_replace(report, option="--report")
    if session:
        read_info(session)
    setup = load_rig(rig)
    if sudoers:
        print(sudoers_file(setup), end="")
        return

    from pydantic_core import to_json

    from acquire.doctor import describe

    which = "the simulated rig" if sim else "rig"
    typer.echo(f"Checking {which} '{setup.name}'...", err=True)
    try:
        with notice_if_slow("Listening to the devices"):
            diagnoses = _examine(setup, sim, fault or [])
    except Exception as error:
        if report:  # A rig that cannot even be checked needs its report most.
            logging.getLogger(__name__).error("The check-up has failed.", exc_info=error)
            _report(report, setup, {"doctor.txt": f"The check-up failed: {error}\n"}, session)
        raise
    readings = to_json(diagnoses, indent=2).decode()
    print(readings if as_json else describe(diagnoses, shutil.get_terminal_size().columns))
    if report:
        text = describe(diagnoses, REPORT_COLUMNS)
        _report(report, setup, {"doctor.txt": f"{text}\n", "readings.json": readings}, session)
    if not all(diagnosis.works for diagnosis in diagnoses if diagnosis.required):
        raise typer.Exit(1)


def _examine(rig: "Rig", sim: bool, faults: list[str]) -> "list[Diagnosis]":
    from acquire.doctor import check_devices
    from xgait_cli.wiring import open_devices
    from xgait_proc.quality import judge_devices

    with tempfile.TemporaryDirectory() as folder, open_devices(rig, Path(folder), sim) as devices:
        for setting in faults:
            device, _, name = setting.partition("=")
            devices.simulator.inject(name, device)
        return check_devices(rig, devices, judge_devices)


def _report(file: Path, rig: "Rig", readings: dict[str, str], session: Path | None) -> None:
    from sessions import layout
    from sessions.logs.run_log import last_session_logs
    from xgait_cli.bug_report import write_report

    logs = session / layout.LOGS_FOLDER if session else last_session_logs()
    write_report(file, rig, readings, logs)
    whose = f", with the logs of {logs.parent}" if logs else ""
    typer.echo(
        f"Wrote {file}{whose}.\nIt has no recordings, participants' data or keys. "
        "It does name your hosts.",
        err=True,
    )
