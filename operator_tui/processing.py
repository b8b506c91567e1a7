"""Runs `xgait process` on the open session, in a process that gives way to the recording."""

import asyncio
import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from acquire.coordinator.events import Logged

NICENESS = 15


def results_folder(session: Path) -> Path:
    """Return a folder beside the session, since processing writes nothing inside one."""
    session = session.resolve()
    return session.with_name(f"{session.name}-results")


async def process(command: Sequence[str], session: Path) -> Logged:
    """Process a session, and return a line for the log. If cancelled, finished work is kept."""
    out = results_folder(session)
    child = await asyncio.create_subprocess_exec(
        *(*command, "process", str(session.resolve()), "--out", str(out), "--jobs", "1"),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    try:
        if hasattr(os, "setpriority"):
            with contextlib.suppress(ProcessLookupError):
                os.setpriority(os.PRIO_PROCESS, child.pid, NICENESS)
        output, _ = await child.communicate()
    finally:
        if child.returncode is None:
            child.terminate()
            await child.communicate()
    if child.returncode:
        last = output.decode(errors="replace").strip().rpartition("\n")[2]
        return Logged("error", f"Processing failed. {last}")
    return Logged("info", f"Processed. Open {out / 'report.html'}")
