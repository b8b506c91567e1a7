"""The long-running programs of a simulated mini-PC, as `programs.py NAME ARGUMENTS`.

Each is a process of its own that treats buffers and signals as the real one does. They import
next to nothing, so that dozens start in a moment.
"""

import errno
import fcntl
import os
import signal
import socket
import stat
import struct
import sys
import time

STDIO_BUFFER = 4096
RATE_HT = 0x100
MAX_DESCRIPTORS = 64
BATCH = struct.Struct("=i")
"""Leads what the simulated driver sends: a count of packets, or -1 for an overrun."""
PACKET = struct.Struct("=dH")
"""Leads each packet: when it is due on `time.perf_counter`, and its size."""


def _state(name: str) -> str:
    with open(f"{os.environ['XGAIT_CARD']}/{name}") as file:  # noqa: PTH123 (pathlib loads slowly)
        return file.read().strip()


def log_to_file(name: str) -> None:
    """Write in 4096-byte steps, print a line per packet, and flush on SIGINT alone.

    Packets come ahead of time and it sleeps until the one that fills the buffer is due, which
    looks the same from outside as waking for each.
    """
    out = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o644)
    netlink = socket.socket()
    netlink.connect(("127.0.0.1", int(_state("netlink"))))
    feed = netlink.makefile("rb")
    held = bytearray()
    # Taken only between packets, so that no record is torn.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])

    def leave(message: str, status: int) -> None:
        print(message, file=sys.stderr)
        os.write(out, held)
        sys.exit(status)

    while head := feed.read(BATCH.size):
        if signal.SIGINT in signal.sigpending():
            leave("Caught signal 2", 0)
        if (count := BATCH.unpack(head)[0]) < 0:
            leave("recv: No buffer space available", 255)
        for _ in range(count):
            due, size = PACKET.unpack(feed.read(PACKET.size))
            held += feed.read(size)
            if len(held) > STDIO_BUFFER:
                time.sleep(max(due - time.perf_counter(), 0))
                os.write(out, held[:STDIO_BUFFER])
                del held[:STDIO_BUFFER]
        sys.stdout.write("received 213 bytes: id: 26 val: 1 seq: 0 clen: 213\n" * count)


def random_packets(count: str, length: str, mode: str, delay_us: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if not _state("mon0.up"):
        sys.exit("Error opening LORCON interface")
    _hold_air(f"{_state('channel')},{_state('rate_word') or 0},{mode}")
    end = time.monotonic() + int(count) * int(delay_us) * 1e-6
    while time.monotonic() < end:
        if _has_fault("logger_exits"):
            os.unlink(f"{os.environ['XGAIT_FAULTS']}.logger_exits")  # noqa: PTH108
            sys.exit("Unable to transmit packet: No buffer space available")
        time.sleep(0.1)


def feitcsi(*words: str) -> None:
    """Set the card up, then inject or measure. A failure is printed, and the status is still 0."""
    asked = dict(zip(words[::2], words[1::2], strict=True))
    signal.signal(signal.SIGINT, lambda *_: sys.exit(0))
    card = os.environ["XGAIT_CARD"]
    if _has_fault("gone") or _has_fault("busy"):
        print("command failed:", "No such device" if _has_fault("gone") else "resource busy")
        sys.exit(1)
    if _has_fault("stalled"):
        os.unlink(f"{os.environ['XGAIT_FAULTS']}.stalled")  # noqa: PTH108
    channel = f"{asked['--frequency']} {asked['--channel-width']} {asked['--format']}"
    for name, value in ("channel", channel), ("connector_log", "1"):
        with open(f"{card}/{name}", "w") as file:  # noqa: PTH123
            file.write(value)
    if asked["--mode"] == "inject":
        _hold_air(f"{channel},{RATE_HT},1")
        while not _has_fault("logger_exits"):
            time.sleep(0.1)
        os.unlink(f"{os.environ['XGAIT_FAULTS']}.logger_exits")  # noqa: PTH108
        print("Unable to transmit packet: No buffer space available")
    elif os.access(f"{card}/stock_driver", os.F_OK):
        print("Failed to enable csi measurement. Maybe device not support it.")
    else:
        _append_records(asked["--output-file"])


def _append_records(name: str) -> None:
    """Open the file anew for each record, as FeitCSI does."""
    netlink = socket.socket()
    netlink.connect(("127.0.0.1", int(_state("netlink"))))
    feed = netlink.makefile("rb")
    while (head := feed.read(BATCH.size)) and (count := BATCH.unpack(head)[0]) >= 0:
        for _ in range(count):
            due, size = PACKET.unpack(feed.read(PACKET.size))
            record = feed.read(size)
            time.sleep(max(due - time.perf_counter(), 0))
            out = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
            os.write(out, record)
            os.close(out)
    print("command failed: No buffer space available")


def _hold_air(what: str) -> None:
    """Hold the air, by a lock that any death releases, and say there what is being sent."""
    air = os.open(os.environ["XGAIT_AIR"], os.O_WRONLY | os.O_CREAT, 0o644)
    os.ftruncate(air, 0)
    os.write(air, what.encode())
    fcntl.flock(air, fcntl.LOCK_EX)


def python(code: str) -> None:
    """Run code in this machine's interpreter, with the simulated host's clock and disk."""
    import subprocess
    from typing import Any

    offset, rate = map(float, os.environ["XGAIT_CLOCK"].split())
    write = os.write
    statvfs = os.statvfs
    popen: Any = subprocess.Popen

    def write_unless_full(descriptor: int, data: bytes) -> int:
        if _has_fault("disk_full") and stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(descriptor, data)

    def measure_disk(path: str) -> os.statvfs_result:
        return os.statvfs_result([0] * 10) if _has_fault("disk_full") else statvfs(path)

    def start_as_2_7_3(*arguments: Any, preexec_fn: Any = None, **options: Any) -> Any:
        """Python 2.7.3, as on Ubuntu 12.04, closes inherited terminals before `preexec_fn`."""

        def prepare() -> None:
            for descriptor in filter(os.isatty, range(3, MAX_DESCRIPTORS)):
                os.close(descriptor)
            preexec_fn()

        return popen(*arguments, preexec_fn=preexec_fn and prepare, **options)

    vars(subprocess).update(Popen=start_as_2_7_3)
    vars(time).update(monotonic=lambda: offset + rate * time.perf_counter())
    vars(os).update(write=write_unless_full, statvfs=measure_disk)
    exec(code, {"__name__": "__main__"})


def _has_fault(fault: str) -> bool:
    return os.access(f"{os.environ['XGAIT_FAULTS']}.{fault}", os.F_OK)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
