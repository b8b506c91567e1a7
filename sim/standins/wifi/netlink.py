"""The kernel's side of a simulated receiver: what the card hears, handed to its logger."""

import fcntl
import socket
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from acquire.clocks.clock import Clock
from rigs.sections.wifi import RATE_HT
from sim.hardware.clock import DeviceClock
from sim.hardware.wifi_card import WifiCard
from sim.hardware.wifi_cards import card_type
from sim.live.bench import Bench
from sim.standins.stage import HostWorld
from sim.standins.wifi.programs import BATCH, PACKET

BLOCK_S = 0.1
"""Rendered up to two blocks ahead, which is less than the notice given of a cue."""
MAX_LAG_S = 3.0
"""Packets that a slow machine renders this late are dropped, as from the driver's full queue."""
UNPLUGGED_DB = -40.0
RESTART_STEP_S = 300.0
"""Firmware that restarts counts from zero again, as if it had run for this long."""


def air_file(bench: Bench) -> Path:
    """Return the file that the injector locks while it runs, and describes its packets in."""
    return bench.folder.resolve() / "wifi" / "air"


def serve_netlink(listener: socket.socket, name: str, bench: Bench, state: Path) -> None:
    """Feed one logger after another."""
    stage = HostWorld(bench)
    clock = DeviceClock.following(bench.own_clock("card"), bench.setup.true_clock)
    card = card_type(bench.setup.rig)(stage.world, name.partition("/")[2], clock=clock)
    while True:
        with listener.accept()[0] as logger, suppress(ConnectionError):
            logger.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _feed(logger, card, stage, name, bench, state)


def _feed(
    logger: socket.socket, card: WifiCard, stage: HostWorld, name: str, bench: Bench, state: Path
) -> None:
    true = bench.setup.true_clock
    real = Clock()
    start = true.now()
    while not bench.has_fault(name, "logger_exits"):
        start = max(start, true.now() - MAX_LAG_S * true.rate)
        if bench.has_fault(name, "restarts"):
            bench.set_fault(name, "restarts", False)
            card.clock = replace(card.clock, offset_s=card.clock.offset_s - RESTART_STEP_S)
        batch = [BATCH.pack(0)]
        if _hears(name, bench, state):
            stage.follow(start)
            card.antenna_gains_db[-1] = UNPLUGGED_DB * bench.has_fault(name, "unplugged")
            packets = card.receive(start, start + BLOCK_S)
            batch = [BATCH.pack(len(packets.times))]
            for at, record in zip(packets.times.tolist(), packets.records(), strict=True):
                batch += PACKET.pack(true.convert(at, real), len(record)), record
        logger.sendall(b"".join(batch))
        time.sleep(max(start - true.now(), 0) / true.rate)
        start += BLOCK_S
    bench.set_fault(name, "logger_exits", False)
    logger.sendall(BATCH.pack(-1))


def _hears(name: str, bench: Bench, state: Path) -> bool:
    """CSI needs the modified driver and firmware, and 802.11n packets to the injection address
    on this very channel."""
    for device in (name, "wifi/tx"):
        if bench.has_fault(device, "silent") or bench.has_fault(device, "stalled"):
            return False
    try:
        logs = int((state / "connector_log").read_text()) & 1
        tuned = (state / "channel").read_text().strip()
        with air_file(bench).open() as air:
            with suppress(BlockingIOError):
                fcntl.flock(air, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return False
            channel, rate_word, mode = air.read().split(",")
    except (FileNotFoundError, ValueError):
        return False
    sent = channel == tuned and mode == "1" and int(rate_word, 0) & RATE_HT
    return bool(logs and sent) and not (state / "stock_firmware").exists()
