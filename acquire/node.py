"""Runs the agent on this machine. A deployed node calls it as `python -m acquire.node`."""

import signal
import sys
from pathlib import Path

from acquire.network.agent import Agent
from acquire.network.keys import read_keys
from rigs import XgaitError


def run_node(key: Path, spool: Path, address: str, port: int) -> None:
    """Serve until interrupted or terminated, then switch every device off."""
    with Agent(read_keys(key), spool, address, port) as agent:
        for name in ("SIGINT", "SIGTERM", "SIGBREAK" if sys.platform == "win32" else "SIGHUP"):
            if (
                signal.getsignal(number := getattr(signal, name)) != signal.SIG_IGN
                or name == "SIGTERM"
            ):
                signal.signal(number, lambda *_: agent.shut_down())
        print(f"Listening on {address}:{agent.port}. Takes are spooled in {spool}.", flush=True)
        agent.serve()


if __name__ == "__main__":
    try:
        run_node(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
    except XgaitError as error:
        sys.exit(str(error))
