"""Telling the rig's packets from other traffic, while the transmitter changes its rate.

A router changes its rate word and its stream count all the time, so neither names a sender. Such
a change may also step the channel, since the streams are mapped to other antennas. Packets that
see one channel form a *state*, and at each moment the packets of one state are used.
"""

import numpy as np

from sessions.formats.csi import CsiLog

FOREIGN = -1
"""The state of a packet that is not used."""

MAX_MODES = 12
"""Only this many of the commonest pairs of rate word and stream count are examined."""
COMPARED_PAIRS = 24
SAME_CHANNEL_FACTOR = 2.5
"""Two modes share a channel if they differ by at most this many times what one mode's packets
differ among themselves."""
NEIGHBOURHOOD_S = 0.1
MIN_NEIGHBOURHOOD_PACKETS = 5
MIN_FLOW_SHARE = 0.4
"""A state carries the link where it has this share of the main state's usual packet rate."""


def own_traffic(log: CsiLog) -> np.ndarray:
    """Return which records come from the rig's transmitter, since other traffic makes CSI too."""
    return channel_states(log) != FOREIGN


def channel_states(log: CsiLog) -> np.ndarray:
    """Return each record's state, which is 0 for the commonest and `FOREIGN` for other traffic."""
    chosen = np.ones(len(log), bool)
    for labels in log.traffic_labels():
        if labels.min() != labels.max():
            chosen &= labels == np.bincount(labels[chosen]).argmax()
    states = np.where(chosen, 0, FOREIGN)
    modes = (log.rate_words.astype(np.int64) << 8 | log.ntx)[chosen]
    if modes.min() != modes.max():
        own = log.select(chosen)
        states[chosen] = _one_state_at_a_time(_group_by_channel(own, modes), own.times)
    return states


def _group_by_channel(log: CsiLog, modes: np.ndarray) -> np.ndarray:
    """Give the same state to modes whose neighbouring packets show the same channel."""
    values, counts = np.unique(modes, return_counts=True)
    states = np.full(len(log), FOREIGN)
    founders: list[np.ndarray] = []
    for mode in values[np.argsort(-counts, kind="stable")[:MAX_MODES]]:
        rows = np.flatnonzero(modes == mode)
        alike = (n for n, founder in enumerate(founders) if _same_channel(log, founder, rows))
        state = next(alike, len(founders))
        states[rows] = state
        if state == len(founders):
            founders.append(rows)
    return states


def _same_channel(log: CsiLog, founder: np.ndarray, rows: np.ndarray) -> bool:
    """Compare a mode's packets with the nearest ones of a commoner mode."""
    if len(founder) < 2:
        return False
    nearest = np.rint(np.interp(rows, founder, np.arange(len(founder)))).astype(int)
    apart = np.abs(founder[nearest] - rows)
    closest = np.flatnonzero(apart <= 2 * apart.min())
    closest = closest[:: len(closest) // COMPARED_PAIRS + 1]
    places = nearest[closest]
    neighbours = np.where(places > 0, places - 1, 1)
    theirs, own, next_own = (
        _shapes(log.select(which))
        for which in (rows[closest], founder[places], founder[neighbours])
    )
    return _distance(theirs, own) <= SAME_CHANNEL_FACTOR * _distance(next_own, own)


def _shapes(log: CsiLog) -> np.ndarray:
    """Return what the card's gain, phase and delay leave unchanged, as (packet, antenna, value).

    That is each subcarrier times its neighbour's conjugate, up to one phase for each antenna.
    """
    csi = np.nan_to_num(log.csi()[..., 0]).transpose(0, 2, 1)
    shapes = csi[..., 1:] * csi[..., :-1].conj()
    return shapes / (np.linalg.norm(shapes, axis=(1, 2), keepdims=True) + 1e-30)


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    similarity = np.abs(np.vecdot(first, second)).sum(1)
    return max(float(np.median(1 - similarity)), 1e-5)


def _one_state_at_a_time(states: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Keep another state's packets only where they take over from the main state's.

    Traffic that runs beside the main state's, or that is much sparser, has another sender.
    """
    if states.max() == 0:
        return states
    times = np.maximum.accumulate(times)
    spacing = np.median(np.diff(times[states == 0])) if np.count_nonzero(states == 0) > 1 else 0
    reach = max(NEIGHBOURHOOD_S, MIN_NEIGHBOURHOOD_PACKETS * spacing)
    first, last = times.searchsorted([times - reach, times + reach])
    ruling = np.zeros(len(states), int)
    for state in range(states.max() + 1):
        so_far = np.concatenate([[0], np.cumsum(states == state)])
        nearby = so_far[last] - so_far[first]
        if state == 0:
            enough = MIN_FLOW_SHARE * np.median(nearby[states == 0])
            most = np.where(nearby >= enough, np.inf, enough)
        else:
            ruling[nearby > most] = state
            most = np.maximum(most, nearby)
    return np.where(states == ruling, states, FOREIGN)
