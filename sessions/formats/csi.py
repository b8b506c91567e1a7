"""Wi-Fi channel state information (CSI) in one form, whichever card measured it."""

from abc import ABC, abstractmethod
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rigs.errors import XgaitError

WEAK_ANTENNA_DB = 18.0
"""An antenna this far below the best one is suspect. Fading alone seldom does as much."""
MAX_ANTENNAS = 26
"""Messages name antennas by letter."""


@dataclass(frozen=True)
class Damage:
    """What a reader skipped in a file."""

    spans: int = 0
    """The number of places whose bytes were not records."""
    skipped_bytes: int = 0
    """The total size of those places."""
    tail_bytes: int = 0
    """The size of a record that the end of the file cut off."""
    other_records: int = 0
    """The number of intact records that hold no CSI."""


NO_DAMAGE = Damage()


class CsiLog(ABC):
    """One receiver's CSI records. A path that gets shorter turns their phase forwards.

    Most readers return a `CsiArray`. A reader subclasses this to unpack values only on demand.
    """

    card: str
    """The name of the card whose reader made this log."""
    damage: Damage
    carrier_hz: float | None = None
    """The centre frequency, if the file states it."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def select(self, which: np.ndarray | slice) -> Self:
        """Return some of the records. Their `times` count from the first one kept."""

    @property
    @abstractmethod
    def times(self) -> np.ndarray:
        """Seconds since the first record. Wraps are undone, but a backward step stays one."""

    @property
    @abstractmethod
    def subcarrier_hz(self) -> np.ndarray:
        """Each subcarrier's offset from the carrier, ascending."""

    @property
    def clock_start_s(self) -> float | None:
        """The first record's time on the device's own clock, if the log keeps that."""
        return None

    @property
    def usable_subcarriers(self) -> np.ndarray:
        """Whether each subcarrier measures the channel, as nulls and guards do not."""
        return np.ones(len(self.subcarrier_hz), bool)

    @property
    @abstractmethod
    def present(self) -> np.ndarray:
        """Whether each record holds each antenna, as (record, antenna)."""

    @property
    def nrx(self) -> np.ndarray:
        """The number of receive antennas in each record."""
        return self.present.sum(1)

    @property
    @abstractmethod
    def ntx(self) -> np.ndarray:
        """The number of streams in each record."""

    @property
    @abstractmethod
    def rssi(self) -> np.ndarray:
        """Each antenna's level in decibels on the card's own scale, as (record, antenna)."""

    @abstractmethod
    def csi(self) -> np.ndarray:
        """Return complex64 (record, subcarrier, antenna, stream), NaN where there is no value."""

    @abstractmethod
    def scale(self) -> np.ndarray:
        """Return the factor for each record that undoes the card's automatic gain."""

    def scaled_csi(self) -> np.ndarray:
        """Return `csi()` with the card's automatic gain undone."""
        return self.csi() * self.scale().astype(np.float32)[:, None, None, None]

    @abstractmethod
    def power_dbm(self) -> np.ndarray:
        """Return each record's received power. A card that reports none gives zeros."""

    @property
    def rate_words(self) -> np.ndarray:
        """An integer for each record's modulation and coding. It is 0 if the card gives none."""
        return np.zeros(len(self), int)

    @abstractmethod
    def traffic_labels(self) -> list[np.ndarray]:
        """Return ways to tell one transmitter's records from the rest, the broadest first.

        Each is a small non-negative integer for each record: its sender, and then its sender,
        frame type and width together. None depends on the rate word or the stream count.
        """

    def dropped_records(self) -> int:
        """Return how many records the card made and its host lost, if the card counts them."""
        return 0

    def card_facts(self) -> dict[str, Any]:
        """Return what `xgait inspect` shows for this card alone."""
        return {}

    @property
    def duration_s(self) -> float:
        return float(np.ptp(self.times)) if len(self) else 0.0


class CsiArray(CsiLog):
    """CSI that is already in an array: your own, or what a card's reader decoded.

    :param values: complex (record, subcarrier, antenna, stream) in any unit, NaN where a record
        has no value. The last one or two axes may be left out.
    :param times: seconds on any clock, one for each record.
    :param subcarrier_hz: each subcarrier's offset from the carrier, in any order.
    :param usable: whether each subcarrier measures the channel. By default all do.
    :param carrier_hz: the centre frequency, if it is known.
    :param senders: each record's transmitter, such as its address. Only a number for each
        distinct sender is kept.
    :param frame_types: any label that tells frames of different formats or widths apart.
    :param gain_db: the automatic gain that the card applied to each record.
    :param power_dbm: each record's received power.
    :param card: the name that `xgait inspect` shows.

    Example::

        log = CsiArray(values, np.arange(len(values)) / 500, np.arange(-28, 28) * 312_500)
    """

    def __init__(
        self,
        values: ArrayLike,
        times: ArrayLike,
        subcarrier_hz: ArrayLike,
        *,
        usable: ArrayLike | None = None,
        carrier_hz: float | None = None,
        senders: ArrayLike | None = None,
        frame_types: ArrayLike | None = None,
        gain_db: ArrayLike | None = None,
        power_dbm: ArrayLike | None = None,
        damage: Damage = NO_DAMAGE,
        card: str = "array",
    ) -> None:
        self.card = card
        self.damage = damage
        self.carrier_hz = carrier_hz
        array = _four_axes(values)
        records, subcarriers = array.shape[:2]
        offsets = _numbers("subcarrier_hz", subcarrier_hz, subcarriers)
        ascending = np.argsort(offsets)
        self._subcarrier_hz = offsets[ascending]
        mask = _numbers("usable", np.ones(subcarriers) if usable is None else usable, subcarriers)
        self._usable = mask[ascending] != 0
        if not self._usable.any():
            raise XgaitError("'usable' masks every subcarrier. Mark the good ones as True.")
        self._values = array[:, ascending]
        self._values[~np.isfinite(self._values)] = np.nan
        self._values[:, ~self._usable] = np.nan
        self._columns = {
            "times": _numbers("times", times, records),
            "senders": _numbered("senders", senders, records),
            "frame_types": _numbered("frame_types", frame_types, records),
            "gain_db": _numbers("gain_db", gain_db, records),
            "power_dbm": _numbers("power_dbm", power_dbm, records),
        }

    def __len__(self) -> int:
        return len(self._values)

    def select(self, which: np.ndarray | slice) -> Self:
        chosen = copy(self)
        chosen._values = self._values[which]
        chosen._columns = {name: column[which] for name, column in self._columns.items()}
        return chosen

    @property
    def times(self) -> np.ndarray:
        return self._columns["times"] - self._columns["times"][:1]

    @property
    def clock_start_s(self) -> float | None:
        return float(self._columns["times"][0]) if len(self) else None

    @property
    def subcarrier_hz(self) -> np.ndarray:
        return self._subcarrier_hz

    @property
    def usable_subcarriers(self) -> np.ndarray:
        return self._usable

    @property
    def present(self) -> np.ndarray:
        return np.isfinite(self._values[..., 0]).any(1)

    @property
    def ntx(self) -> np.ndarray:
        return np.isfinite(self._values).any((1, 2)).sum(1)

    @property
    def rssi(self) -> np.ndarray:
        power = np.nansum(np.abs(self._values[..., 0]).astype(float) ** 2, axis=1)
        return 10 * np.log10(power / self._usable.sum() + 1e-30)

    def csi(self) -> np.ndarray:
        return self._values.copy()

    def scale(self) -> np.ndarray:
        return 10 ** (-self._columns["gain_db"] / 20)

    def power_dbm(self) -> np.ndarray:
        return self._columns["power_dbm"]

    def traffic_labels(self) -> list[np.ndarray]:
        senders, types = self._columns["senders"], self._columns["frame_types"]
        pairs = senders * (types.max(initial=0) + 1) + types
        return [senders, _numbered("senders", pairs, len(self))]

    def card_facts(self) -> dict[str, Any]:
        return {"senders": len(np.unique(self._columns["senders"]))}


def _four_axes(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values)
    if not np.iscomplexobj(array):
        raise XgaitError(f"CSI values must be complex, not {array.dtype}. Give real + 1j * imag.")
    if not 2 <= array.ndim <= 4 or 0 in array.shape[1:] or array.shape[2:3] > (MAX_ANTENNAS,):
        raise XgaitError(
            f"CSI values cannot have the shape {array.shape}. Arrange them as (record, "
            f"subcarrier, antenna, stream), with at most {MAX_ANTENNAS} antennas."
        )
    return np.expand_dims(array, tuple(range(array.ndim, 4))).astype(np.complex64, copy=False)


def _column(name: str, given: ArrayLike | None, count: int) -> np.ndarray:
    column = np.zeros(count) if given is None else np.asarray(given)
    if column.shape != (count,):
        raise XgaitError(
            f"'{name}' has the shape {column.shape}, and the CSI values need {count} entries. "
            "Arrange the values as (record, subcarrier, antenna, stream)."
        )
    return column


def _numbers(name: str, given: ArrayLike | None, count: int) -> np.ndarray:
    column = _column(name, given, count)
    if column.dtype.kind not in "biuf" or not np.isfinite(column).all():
        raise XgaitError(f"'{name}' must hold finite real numbers. Leave out what has none.")
    return column.astype(float)


def _numbered(name: str, given: ArrayLike | None, count: int) -> np.ndarray:
    """Replace each distinct label by a small integer."""
    return np.unique(_column(name, given, count), return_inverse=True)[1]
