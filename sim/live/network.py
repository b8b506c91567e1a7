"""The cables of the simulated rig: a TCP relay in front of each host, with delay and cuts."""

import random
import socket
import threading
import time
from contextlib import suppress

from sim.live.bench import Bench

BASE_DELAY_S = 0.2e-3
MEAN_JITTER_S = 1e-3
"""Each chunk of bytes is delayed by the first plus an exponential time of this mean (chosen)."""


def relay(listener: socket.socket, bench: Bench) -> None:
    """Carry every connection on `listener` to the host's own port, for ever."""
    while True:
        outside, _ = listener.accept()
        threading.Thread(target=_connect, args=(outside, bench), daemon=True).start()


def _connect(outside: socket.socket, bench: Bench) -> None:
    """Relay one connection in both directions until it closes."""
    _wait_for_cable(bench)
    with (
        outside,
        suppress(OSError),
        socket.create_connection(("127.0.0.1", bench.port())) as inside,
    ):
        for end in (outside, inside):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        back = threading.Thread(target=_pump, args=(inside, outside, bench), daemon=True)
        back.start()
        _pump(outside, inside, bench)
        back.join()


def _pump(source: socket.socket, target: socket.socket, bench: Bench) -> None:
    """Copy bytes in one direction, with the network's delay, until the source closes."""
    speed = bench.setup.true_clock.rate
    jitter = random.Random()
    buffer = bytearray(1 << 20)
    with suppress(OSError):
        while size := source.recv_into(buffer):
            time.sleep((BASE_DELAY_S + jitter.expovariate(1 / MEAN_JITTER_S)) / speed)
            _wait_for_cable(bench)
            target.sendall(memoryview(buffer)[:size])
    _wait_for_cable(bench)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


def _wait_for_cable(bench: Bench) -> None:
    """Wait while the cable is pulled.

    As with real TCP, the bytes are held and neither end is told.
    """
    while bench.cut_file.exists():
        time.sleep(0.02)
