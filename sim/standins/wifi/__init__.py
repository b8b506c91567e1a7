"""A simulated mini-PC: an SSH server, the CSI Tool's programs or FeitCSI, and the card."""

import shutil
import socket
import sys
import threading
from functools import partial
from pathlib import Path

from acquire.drivers.wifi.driver import WifiEdge
from acquire.kinds import DeviceSpec
from acquire.network.ssh import connect
from rigs.sections.wifi import CsiTools
from sim.live.bench import Bench
from sim.live.ssh_server import client_config, make_keys, serve_ssh
from sim.standins.wifi.netlink import air_file, serve_netlink

_HERE = Path(__file__).parent
_PROGRAMS = (
    "sudo xgait-guard modprobe ip iw find cat dmesg python3 log_to_file random_packets feitcsi"
)


def prepare(folder: Path) -> None:
    """Make the keys and the programs that all mini-PCs of one run share."""
    shutil.rmtree(folder / "wifi", ignore_errors=True)
    make_keys(folder / "wifi")
    programs = folder / "wifi" / "bin"
    programs.mkdir()
    for name in _PROGRAMS.split():
        shutil.copyfile(_HERE / "system.sh", programs / name)
        (programs / name).chmod(0o700)


def card_folder(bench: Bench) -> Path:
    """Return the folder that holds the card's state until the next reboot.

    An empty file there breaks the machine as its name says: no_sudo, stock_driver,
    old_stock_driver, stock_firmware, newer_firmware, no_debugfs or ssh_over_card.
    """
    return bench.folder.resolve() / "wifi" / f"{bench.disk.name}.{bench.boot}"


def power_on(spec: DeviceSpec, bench: Bench) -> dict[str, str]:
    """Start the card, and return the environment in which a login finds the stand-ins."""
    card = card_folder(bench)
    card.mkdir(exist_ok=True)
    bench.disk.mkdir(parents=True, exist_ok=True)
    if spec.options["role"] == "receiver":
        netlink = socket.create_server(("127.0.0.1", 0))
        (card / "netlink").write_text(str(netlink.getsockname()[1]))
        arguments = (netlink, spec.name, bench, card)
        threading.Thread(target=serve_netlink, args=arguments, daemon=True).start()
    return {
        "PATH": f"{card.parent / 'bin'}:/usr/bin:/bin",
        "SSH_CONNECTION": "127.0.0.1 0 127.0.0.1 22",
        "XGAIT_AIR": str(air_file(bench)),
        "XGAIT_CARD": str(card),
        "XGAIT_CARD_NAME": str(spec.options["interface"]),
        "XGAIT_CLOCK": f"{bench.host_clock.offset!r} {bench.host_clock.rate!r}",
        "XGAIT_FAULTS": str(bench.fault_file(spec.name, "gone").resolve().with_suffix("")),
        "XGAIT_PROGRAMS": str(_HERE / "programs.py"),
        "XGAIT_PYTHON": sys.executable,
    }


def serve(spec: DeviceSpec, bench: Bench, listener: socket.socket) -> None:
    serve_ssh(listener, bench.folder / "wifi", bench.disk, power_on(spec, bench))


def edge(spec: DeviceSpec, bench: Bench, port: int) -> WifiEdge:
    name = "sim-" + spec.name.replace("/", "-")
    config = client_config(bench.folder / "wifi", name, port)
    # Named in full, so that no accident of the PATH can run this machine's own sudo.
    sudo = str(bench.folder.resolve() / "wifi" / "bin" / "sudo")
    return WifiEdge(partial(connect, name, str(config)), CsiTools(sudo=(sudo, "-n")))
