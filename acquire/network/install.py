"""Puts the agent's code and libraries on a Linux or macOS machine over SSH."""

import io
import shlex
import zipfile
from collections.abc import Callable, Sequence
from importlib.metadata import requires, version
from pathlib import Path

from acquire.network.ssh import SshLink
from rigs import XgaitError, suggest

FOLDER = ".xgait-node"
"""In the remote home folder. It holds the code, its environment, the key, the log and the spool."""
PACKAGES = ("acquire", "rigs", "sessions")
LIBRARIES = ("filelock", "numpy", "platformdirs", "pydantic", "pyyaml", "pyzmq", "soundfile")
"""What every node needs: none of the processing stack."""
EXTRAS = {
    "audio": ["sounddevice"],
    "camera": ["av", "gphoto2"],
    "esp32": ["pyserial"],
    "radio": ["scipy", "sigmf"],
}
INSTALL_S = 600.0

_UNPACK = """
import io, shutil, sys, zipfile
archive = zipfile.ZipFile(io.BytesIO(sys.stdin.buffer.read()))
shutil.rmtree(sys.argv[1], ignore_errors=True)
archive.extractall(sys.argv[1])
"""

_SATISFIED = """
import importlib.metadata, re, sys
def numbers(text): return [int(n) for n in re.findall(r"\\d+", text)]
for name, _, least in (wanted.partition(">=") for wanted in sys.argv[1:]):
    if numbers(importlib.metadata.version(name)) < numbers(least): sys.exit(1)
"""


def libraries_for(extras: Sequence[str]) -> list[str]:
    """Return the libraries that a node with these extras needs."""
    libraries = list(LIBRARIES)
    for extra in extras:
        if extra not in EXTRAS:
            raise XgaitError(f"No extra '{extra}'. {suggest(extra, EXTRAS)}")
        libraries += EXTRAS[extra]
    return libraries


def provide_python(
    link: SshLink, python: str, libraries: list[str], say: Callable[[str], None]
) -> str:
    """Return an interpreter that has the libraries: the given one, or an environment of it."""
    if link.run([python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]).status:
        raise XgaitError(
            f"'{python}' on {link.host} is missing or older than 3.11. "
            "Install a newer Python there and name it with --python."
        )
    wanted = requirements(libraries)
    if link.run([python, "-c", _SATISFIED, *wanted]).status == 0:
        return python
    say(f"Installing {', '.join(libraries)} on {link.host}.")
    own_python = f"{FOLDER}/venv/bin/python"
    for command in (
        # The system's packages stay visible, since that is where UHD comes from.
        [python, "-m", "venv", "--system-site-packages", f"{FOLDER}/venv"],
        [own_python, "-m", "pip", "install", "--progress-bar=off", *wanted],
    ):
        result = link.run(command, timeout_s=INSTALL_S)
        if result.status:
            raise XgaitError(
                f"'{shlex.join(command)}' failed on {link.host}:\n{result.output[-1000:]}\n"
                "Give it network access and Python's venv module, or install these by hand "
                "and name that interpreter with --python."
            )
    return own_python


def push_code(link: SshLink, python: str) -> None:
    """Replace the node's copy of the packages, and close its folder to other accounts."""
    result = link.run([python, "-c", _UNPACK, f"{FOLDER}/code"], stdin=code_archive())
    if result.status == 0:
        result = link.run(["chmod", "700", FOLDER])
    if result.status:
        raise XgaitError(
            f"Cannot write {FOLDER} on {link.host}: {result.output[-200:].strip()}. "
            "Check its free disk space."
        )


def requirements(libraries: list[str]) -> list[str]:
    """Return these libraries at the versions that xgait itself asks for."""
    declared = [line.partition(";")[0].strip() for line in requires("xgait") or []]
    return sorted({line for line in declared if line.partition(">=")[0].lower() in libraries})


def code_archive() -> bytes:
    """Return the packages that an agent runs, as a zip file."""
    root = Path(__file__).parents[2]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for package in PACKAGES:
            for file in sorted((root / package).rglob("*")):
                if "__pycache__" not in file.parts:
                    archive.write(file, file.relative_to(root))
        archive.writestr(
            f"xgait-{version('xgait')}.dist-info/METADATA",
            f"Metadata-Version: 2.1\nName: xgait\nVersion: {version('xgait')}\n",
        )
    return buffer.getvalue()
