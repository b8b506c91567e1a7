"""Runs the agent on this machine. A deployed node calls it as `python -m acquire.node`."""

import argparse
import signal
import sys
from pathlib import Path

from acquire.network.address import LOOPBACK, format_address, listening_address
from acquire.network.agent import Agent, wait_for_exit
from acquire.network.keys import read_node_keys
from acquire.network.messages import RECORDING_STATUS
from rigs import XgaitError
from sessions.logs.run_log import account_log, current_log, log_thread_crashes


def run_node(key: Path, spool: Path, address: str | None, port: int) -> None:
    """Serve until interrupted or terminated, then switch every device off.

    :param address: Where to listen. Default: where SSH came in, or else loopback.
    """
    host = address or listening_address()
    with Agent(read_node_keys(key), spool, host, port) as agent:
        for name in ("SIGINT", "SIGTERM", "SIGBREAK" if sys.platform == "win32" else "SIGHUP"):
            number = getattr(signal, name)
            # nohup ignores hang-ups, and a shell's background job ignores Ctrl-C.
            if name == "SIGTERM" or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: agent.shut_down())
        where = format_address((host, agent.port))
        print(f"Listening on {where}. Takes are spooled in {spool}.", flush=True)
        if log_file := current_log():
            print(f"The log is {log_file}", flush=True)
        if address is None and host == LOOPBACK:
            print(
                "Only this machine can reach it. For a coordinator elsewhere, give --bind and this "
                "machine's address on the lab's network.",
                flush=True,
            )
        agent.serve()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spool", type=Path)
    parser.add_argument("--key", type=Path)
    parser.add_argument("--bind")
    parser.add_argument("--port", type=int)
    parser.add_argument("--stop", action="store_true", help="Only end the running agent.")
    arguments = parser.parse_args()
    # An earlier agent may still listen on an address that this machine no longer has.
    if not wait_for_exit(arguments.spool):
        print("An agent is running and in use, so it was left alone.", file=sys.stderr)
        sys.exit(RECORDING_STATUS)
    if not arguments.stop:
        log_thread_crashes()
        with account_log("node"):
            run_node(arguments.key, arguments.spool, arguments.bind, arguments.port)


if __name__ == "__main__":
    try:
        main()
    except XgaitError as error:
        sys.exit(str(error))
