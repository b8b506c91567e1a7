"""What a receiver's log says about its card, its antennas and the air."""

from collections.abc import Iterator
from string import ascii_uppercase

import numpy as np

from rigs.sections.quality import USUAL_LIMITS, QualitySetup
from sessions.formats.csi import CsiLog
from sessions.formats.intel5300 import Intel5300Log
from sessions.records import Finding
from xgait_proc.modalities.wifi.packets import MIN_PACKET_RATE, timestamps_advance
from xgait_proc.modalities.wifi.phase_jumps import phase_jump_share
from xgait_proc.modalities.wifi.traffic import own_traffic

GAP_PACKETS = 10
"""At low packet rates a gap must also be this many packets long."""
MISSING_WARNING = 0.02
MISSING_FAILURE = 0.3
CUT_LINES_FAILURE = 0.05
FOREIGN_WARNING = 0.01
JUMP_WARNING = 0.005
SLOW_JUMP_WARNING = 0.3
"""Shares of packets. In a log too slow to follow a body, motion itself can look like a jump."""

_LEVEL_SAMPLE = 200


def check_log(
    log: CsiLog,
    *,
    packet_rate: float | None,
    antennas: int | None = None,
    limits: QualitySetup = USUAL_LIMITS,
) -> list[Finding]:
    """Return everything that is wrong with one receiver's records.

    :param packet_rate: the rig's packets per second. Without it only gaps are judged.
    :param antennas: how many of the card's sockets have an antenna. By default all do.
    """
    if len(log) < 2:
        return [
            Finding(
                check="no_data",
                message=f"The log holds {len(log)} CSI records.",
                remedy="Check that the transmitter is on, on this channel and at an 802.11n rate, "
                "and that the receiver runs its card's CSI driver or firmware.",
            )
        ]
    is_own = own_traffic(log)
    own = log if is_own.all() else log.select(is_own)
    return [
        *_check_bytes(log),
        *_check_foreign(log, own),
        *_check_flow(log, own, packet_rate, limits),
        *_check_antennas(own, antennas, limits),
        *_check_phase(own),
    ]


def _check_bytes(log: CsiLog) -> Iterator[Finding]:
    damage = log.damage
    if damage.skipped_bytes:
        yield Finding(
            check="damage",
            message=f"{damage.skipped_bytes} bytes in {damage.spans} places are not records.",
            remedy="Check that only one logger runs, and its disk. On a serial port, try another "
            "cable.",
            # A serial port loses a line now and then, which costs no more than a lost packet.
            fatal=log.card != "esp32" or damage.spans > CUT_LINES_FAILURE * len(log),
        )
    if damage.tail_bytes:
        message = f"The log ends {damage.tail_bytes} bytes into a record, which is left out."
        yield Finding(check="cut_record", message=message, fatal=False)


def _check_foreign(log: CsiLog, own: CsiLog) -> Iterator[Finding]:
    if (foreign := len(log) - len(own)) > FOREIGN_WARNING * len(log):
        yield Finding(
            check="foreign_traffic",
            message=f"{foreign} of {len(log)} records come from other traffic and are left out.",
            remedy="Choose a channel that nobody else uses.",
            fatal=False,
        )


def _check_flow(
    log: CsiLog, own: CsiLog, nominal_rate: float | None, limits: QualitySetup
) -> Iterator[Finding]:
    times = np.maximum.accumulate(own.times)
    if not timestamps_advance(times):
        yield Finding(
            check="timestamps",
            message="The card's timestamps do not advance, so its packets cannot be placed.",
            remedy="Re-initialise the node; the card must be in monitor mode.",
        )
        return
    steps = np.diff(times)
    rate = len(steps) / steps.sum()
    packet_rate = nominal_rate or rate
    dropped = log.dropped_records()
    missing = packet_rate * steps.sum() - len(steps)
    if dropped > max(missing / 2, 0):
        remedy = f"The mini-PC itself dropped {dropped} records: stop whatever else runs on it."
    else:
        remedy = (
            "Packets are lost on the air. If every receiver says so, choose a quieter channel or "
            "lower packet_rate; if only this one does, check its antennas and what blocks it."
        )
    if rate < limits.packet_rate_warning * packet_rate:
        yield Finding(
            check="packet_rate",
            message=f"Only {rate:.0f} of {packet_rate:g} packets/s arrived.",
            remedy=remedy,
            fatal=rate < limits.packet_rate_failure * packet_rate,
        )
    if (gap := steps.max()) > max(limits.gap_warning_s, GAP_PACKETS / packet_rate):
        yield Finding(
            check="gap",
            message=f"No packet for {gap:.2f} s, {own.times[steps.argmax()]:.1f} s into the log.",
            remedy=remedy,
            fatal=gap > limits.gap_failure_s,
        )


def _check_antennas(own: CsiLog, expected: int | None, limits: QualitySetup) -> Iterator[Finding]:
    """Find faint antennas, and missing ones, since a card leaves out a chain that is too weak."""
    missing = 1 - np.array([np.count_nonzero(column) for column in own.present.T]) / len(own)
    antennas = min(expected or len(missing), len(missing))
    levels = np.median(own.rssi[:: len(own) // _LEVEL_SAMPLE + 1], axis=0)
    for socket in np.lexsort((-levels, missing > MISSING_FAILURE))[:antennas]:
        below = levels.max() - levels[socket]
        if missing[socket] > MISSING_WARNING:
            state = f"is missing from {missing[socket]:.0%} of the packets"
        elif below >= limits.antenna_warning_db:
            state = f"is {below:.0f} dB below the best"
        else:
            continue
        yield Finding(
            check="antenna",
            message=f"Antenna {ascii_uppercase[socket]} {state}.",
            remedy="Tighten it and its pigtail on the card. If that socket is meant to be empty, "
            f"give this receiver 'antennas: {max(antennas - 1, 1)}' in the rig.",
            fatal=missing[socket] > MISSING_FAILURE or below >= limits.antenna_failure_db,
        )


def _check_phase(own: CsiLog) -> Iterator[Finding]:
    if not isinstance(own, Intel5300Log):
        return
    slow = len(own) < MIN_PACKET_RATE * own.duration_s
    if (share := phase_jump_share(own)) > (SLOW_JUMP_WARNING if slow else JUMP_WARNING):
        yield Finding(
            check="phase_jumps",
            message=f"The phase between antennas jumps by quarter turns at {share:.1%} of the "
            "packets. xgait undoes such jumps when it tracks, but other tools may not.",
            remedy="The card does this at 2.4 GHz: use a 5 GHz channel. There, re-initialise it.",
            fatal=False,
        )
