"""`xgait node`."""

from pathlib import Path
from typing import Annotated

import typer

from acquire.network.address import DEFAULT_PORT, format_address
from xgait_cli.options import SshConfig
from xgait_cli.progress import notice_if_slow

app = typer.Typer(
    name="node",
    help="Run or deploy the agent on an acoustic, camera, ESP32 or FR3 host.",
    no_args_is_help=True,
)

Host = Annotated[str, typer.Argument(metavar="HOST", help="As for ssh: [user@]name[:port].")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="Where the agent listens.")]
Bind = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS",
        help="The node's address to listen on. Default: where SSH came in, or else loopback.",
    ),
]


@app.command()
def run(
    key: Annotated[Path | None, typer.Option(help="The file from 'xgait node key'.")] = None,
    spool: Annotated[Path | None, typer.Option(help="Where takes wait to be fetched.")] = None,
    port: Port = DEFAULT_PORT,
    bind: Bind = None,
) -> None:
    """Serve this machine's devices until Ctrl-C. In the rig, its host is tcp://NAME."""
    from acquire.network.keys import NODE_KEY, data_folder, key_folder
    from acquire.node import run_node

    run_node(key or key_folder() / NODE_KEY, spool or data_folder() / "node-spool", bind, port)


@app.command()
def key(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The key file to write.")],
    host: Annotated[
        str | None,
        typer.Option(help="The node that it is for, as tcp://NAME. Default: the first to use it."),
    ] = None,
) -> None:
    """Make the key for one agent that is started by hand. Run this where you coordinate."""
    from acquire.network.deploy import parse_agent_url
    from acquire.network.keys import issue_node_key

    issue_node_key(file, format_address(parse_agent_url(host)) if host else None)
    print(
        f"Move {file} to one node, keep it private, and run there: "
        f"xgait node run --key {file.name} --bind ADDRESS"
    )


@app.command()
def guard() -> None:
    """Print the script that a Wi-Fi mini-PC's sudo rule runs its programs through."""
    from acquire.drivers.wifi.sudoers import GUARD_SCRIPT

    # Bytes, so that the script has Unix line endings even if it is printed on Windows.
    typer.echo(GUARD_SCRIPT.read_text(encoding="utf-8").encode(), nl=False)


@app.command()
def deploy(
    host: Host,
    extra: Annotated[
        list[str] | None,
        typer.Option(help="audio (default), camera, esp32 or radio. Repeatable."),
    ] = None,
    python: Annotated[str, typer.Option(help="Python 3.11 or later on the host.")] = "python3",
    port: Port = DEFAULT_PORT,
    bind: Bind = None,
    ssh_config: SshConfig = None,
) -> None:
    """Install or update the agent over SSH. Recording then starts it whenever it is needed."""
    from acquire.network.deploy import AgentHost

    with notice_if_slow("Installing"):
        endpoint = AgentHost(host).deploy(extra or ["audio"], python=python, bind=bind, port=port)
    where = format_address(endpoint.address)
    print(f"The agent is running at {where}. In the rig, write host: {host}")


@app.command()
def stop(
    host: Host,
    ssh_config: SshConfig = None,
) -> None:
    """Have an agent exit, unless it is recording."""
    from acquire.network.deploy import AgentHost

    AgentHost(host).stop()
    print(f"No agent is running on {host} now.")
