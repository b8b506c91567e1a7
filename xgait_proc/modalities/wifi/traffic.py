"""Telling the rig's packets from other traffic, while the transmitter changes its rate.

A router changes its rate word and its stream count all the time, so neither names a sender. Such
a change may also step the channel, since the streams are mapped to other antennas. Packets that
see one channel form a *state*, and at each moment the packets of one state are used.
"""

import numpy as np

from sessions.formats.csi import CsiLog
from xgait_proc.dsp.filters import quantile

FOREIGN = -1
"""The state of a packet that is not used."""

MAX_MODES = 12
"""Only this many of the commonest pairs of rate word and stream count are examined."""
COMPARED_PAIRS = 24
SAME_CHANNEL_FACTOR = 2.5
"""Two modes share a channel if they differ by at most this many times what one mode's packets
differ among themselves."""
ALIKE_QUANTILE = 0.3
"""Modes are judged by their more alike packets, since a card's phase jumps spoil some."""
MIN_DISTANCE = 1e-5
NEIGHBOURHOOD_S = 0.1
MIN_NEIGHBOURHOOD_PACKETS = 5
MAIN_FLOW_SHARE = 0.5
MIN_FLOW_SHARE = 0.4
"""Shares of the main state's usual packet rate. Where it falls below the first, another state that
reaches the second takes over."""
MIN_FREE_SHARE = 0.25
"""A state takes over only if this share of its packets come while the main state is absent."""


def own_traffic(log: CsiLog) -> np.ndarray:
    """Return which records come from the rig's transmitter, since other traffic makes CSI too."""
    return channel_states(log) != FOREIGN


def channel_states(log: CsiLog) -> np.ndarray:
    """Return each record's state, which is 0 for the commonest and `FOREIGN` for other traffic."""
    chosen = np.ones(len(log), bool)
    for labels in log.traffic_labels():
        if _varies(labels):
            chosen &= labels == np.bincount(labels[chosen]).argmax()
    states = np.where(chosen, 0, FOREIGN)
    if _varies(log.rate_words) or _varies(log.ntx):
        own = log.select(chosen)
        modes = own.rate_words.astype(np.int64) << 8 | own.ntx
        states[chosen] = _one_state_at_a_time(_group_by_channel(own, modes), own.times)
    return states


def _varies(values: np.ndarray) -> bool:
    return bool((values != values[:1]).any())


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
    """Return what the card's gain, phase and delay change only by one phase, as (packet, value).

    That is each antenna's subcarriers times the conjugates of their neighbours on every antenna.
    """
    csi = np.nan_to_num(log.csi()[..., 0])
    shapes = (csi[:, 1:, :, None] * csi[:, :-1, None].conj()).reshape(len(csi), -1)
    return shapes / (np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-30)


def _distance(first: np.ndarray, second: np.ndarray) -> float:
    return max(quantile(1 - np.abs(np.vecdot(first, second)), ALIKE_QUANTILE), MIN_DISTANCE)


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

    def nearby(state: int) -> np.ndarray:
        so_far = np.concatenate([[0], np.cumsum(states == state)])
        return so_far[last] - so_far[first]

    usual = np.median(nearby(0)[states == 0])
    is_free = nearby(0) < MAIN_FLOW_SHARE * usual
    most = np.where(is_free, MIN_FLOW_SHARE * usual, np.inf)
    ruling = np.zeros(len(states), int)
    for state in range(1, states.max() + 1):
        if is_free[states == state].mean() >= MIN_FREE_SHARE:
            ruling[nearby(state) > most] = state
            most = np.maximum(most, nearby(state))
    return np.where(states == ruling, states, FOREIGN)
