"""`xgait doctor`."""

import shutil
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from xgait_cli.options import SshConfig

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
) -> None:
    """Check every device from its data, and name the remedy. Exits 1 unless the rig can record."""
    from acquire.drivers.wifi.sudoers import sudoers_file
    from rigs import load_rig

    if fault and not sim:
        raise typer.BadParameter("--fault needs --sim")
    setup = load_rig(rig)
    if sudoers:
        print(sudoers_file(setup), end="")
        return

    from pydantic_core import to_json

    from acquire.doctor import check_devices, describe
    from xgait_cli.wiring import open_devices
    from xgait_proc.quality import judge_devices

    which = "the simulated rig" if sim else "rig"
    typer.echo(f"Checking {which} '{setup.name}'...", err=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        open_devices(setup, Path(folder), sim) as device_set,
    ):
        for setting in fault or []:
            device, _, name = setting.partition("=")
            device_set.simulator.inject(name, device)
        diagnoses = check_devices(setup, device_set, judge_devices)
    if as_json:
        print(to_json(diagnoses, indent=2).decode())
    else:
        print(describe(diagnoses, shutil.get_terminal_size().columns))
    if not all(diagnosis.works for diagnosis in diagnoses if diagnosis.required):
        raise typer.Exit(1)
