"""The registry of Wi-Fi cards, and reading a log of any of them under any name."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np

from rigs.errors import XgaitError
from sessions.formats import csi_npz, intel5300
from sessions.formats.card import HEAD_BYTES, Card
from sessions.formats.csi import CsiLog
from sessions.formats.readers import atheros, esp32, intel_ax, nexmon, picoscenes

BUILT_IN: tuple[Card, ...] = (
    nexmon.CARD,
    csi_npz.CARD,
    intel5300.CARD,
    atheros.CARD,
    picoscenes.CARD,
    intel_ax.FEITCSI_CARD,
    intel_ax.IAX_CARD,
    esp32.CARD,
)
ENTRY_POINTS = "xgait.cards"
MAX_LOG_BYTES = 4 << 30

_USUAL_HEAD_BYTES = 1024


@cache
def outside_cards() -> tuple[EntryPoint, ...]:
    """Return the entry points of the cards that other packages add."""
    return tuple(sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name))


def all_cards() -> Iterator[Card]:
    """Yield our cards and then other packages', which are imported only if they are reached."""
    yield from BUILT_IN
    for point in outside_cards():
        advice = f"Repair or uninstall the package that has {point.value}."
        try:
            card = point.load()
        except Exception as error:
            raise XgaitError(f"The card '{point.name}' fails with {error!r}. {advice}") from error
        if not isinstance(card, Card):
            raise XgaitError(f"The card '{point.name}' is not an instance of Card. {advice}")
        yield card


def recognised_card(head: bytes) -> Card | None:
    """Return the card whose logs begin with these bytes."""
    # Readers search a whole head for a first record, which in most logs is at the beginning.
    for cards, part in ((BUILT_IN, head[:_USUAL_HEAD_BYTES]), (all_cards(), head)):
        for card in cards:
            if card.recognises(part):
                return card
    return None


def card_of(file: Path) -> Card:
    """Return the card that reads a file.

    An Intel 5300 log has no signature and may begin with damage, so its reader gets whatever no
    card recognises, and searches all of it.
    """
    with file.open("rb") as stream:
        return recognised_card(stream.read(HEAD_BYTES)) or intel5300.CARD


def read_csi(file: str | Path) -> CsiLog:
    """Read a CSI log of any known card, whatever the file is called.

    :param file: a log of at most 4 GiB. An empty file has no records.
    :returns: a log whose `times` are in seconds, and whose `csi()` is complex (record,
        subcarrier, antenna, stream).
    :raises XgaitError: if the file is of another kind.

    Example::

        log = read_csi("user1-1-1-r1.dat")
        amplitude = abs(log.csi()[:, :, 0, 0])
    """
    file = Path(file)
    with _reading(file) as card:
        log = card.read(file)
    log.card = card.name
    return log


def publish_csi(source: Path, target: Path) -> None:
    """Write a copy of a log that holds its CSI and nothing else."""
    with _reading(source) as card:
        card.publish(source, target)


@contextmanager
def _reading(file: Path) -> Iterator[Card]:
    """Give a file's card, and turn whatever its reader raises into a message about the file."""
    if (size := file.stat().st_size) > MAX_LOG_BYTES:
        raise XgaitError(f"{file}: {size} bytes is over the 4 GiB limit for a log. Split it.")
    card = card_of(file)
    try:
        yield card
    except XgaitError as error:
        raise XgaitError(f"{file}: {error}") from None
    except OSError:
        raise
    except Exception as error:
        raise XgaitError(
            f"{file}: the {card.title} reader fails on it with {error!r}. Restore it from a copy."
        ) from error


def describe_csi(file: Path) -> dict[str, Any]:
    """Return the facts that `xgait inspect` shows."""
    log = read_csi(file)
    facts: dict[str, Any] = {
        "kind": f"{card_of(file).title} CSI log",
        "card": log.card,
        "records": len(log),
        "duration_s": round(log.duration_s, 6),
    }
    if len(log):
        facts |= _record_facts(log) | log.card_facts()
    else:
        cause = "It holds no whole CSI record" if file.stat().st_size else "The file is empty"
        facts["note"] = f"{cause}: the logger got no CSI. Check the channel and the transmitter."
    return facts | {
        "other_records": log.damage.other_records,
        "damaged_spans": log.damage.spans,
        "damaged_bytes": log.damage.skipped_bytes,
        "tail_bytes": log.damage.tail_bytes,
    }


def _record_facts(log: CsiLog) -> dict[str, Any]:
    steps = np.diff(log.times)
    shapes, counts = np.unique(np.column_stack([log.nrx, log.ntx]), axis=0, return_counts=True)
    heard = log.present
    rssi = (log.rssi * heard).sum(0) / np.maximum(heard.sum(0), 1)
    facts = {
        "packet_rate": round(len(steps) / log.duration_s, 2) if log.duration_s else None,
        "longest_gap_s": round(float(steps.max(initial=0)), 6),
        "backward_steps": int((steps < 0).sum()),
        "subcarriers": int(log.usable_subcarriers.sum()),
        "antennas_x_streams": {
            f"{antennas}x{streams}": int(count)
            for (antennas, streams), count in zip(shapes, counts, strict=True)
        },
        "rssi": dict(zip(ascii_uppercase, rssi.round(1).tolist(), strict=False)),
    }
    if log.power_dbm().any():
        facts["power_dbm"] = round(float(np.median(log.power_dbm())), 1)
    if log.carrier_hz:
        facts["carrier_hz"] = float(log.carrier_hz)
    return facts
