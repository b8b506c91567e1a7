"""The columns of each firmware's CSI lines, and taking the ones that matter from any line."""

import re

import numpy as np

_RADIO = (
    "rssi,rate,sig_mode,mcs,bandwidth,smoothing,not_sounding,aggregation,stbc,fec_coding,sgi,"
    "noise_floor,ampdu_cnt,channel,secondary_channel,local_timestamp,ant,sig_len,rx_state"
)
VARIANTS = {
    "tool": f"type,role,mac,{_RADIO},real_time_set,real_timestamp,len,CSI_DATA",
    "esp-csi": f"type,id,mac,{_RADIO},len,first_word,data",
    "esp-csi-c6": (
        "type,seq,mac,rssi,rate,noise_floor,fft_gain,agc_gain,channel,local_timestamp,sig_len,"
        "rx_state,len,first_word,data"
    ),
    "esp-radar": (
        f"type,seq,timestamp,taget_seq,taget,mac,{_RADIO},agc_gain,fft_gain,len,first_word,data"
    ),
}
"""The header that each firmware prints at boot. `tool` is ESP32-CSI-Tool."""

UNSTATED = -(1 << 40)
FIELDS = (
    *("counter", "local_timestamp", "rssi", "rate", "sig_mode", "mcs", "bandwidth", "stbc"),
    *("noise_floor", "channel", "secondary_channel", "ant", "sig_len", "rx_state"),
    *("agc_gain", "fft_gain", "len", "first_word"),
)
HEADER = np.dtype([(name, np.int64) for name in FIELDS])
"""What is kept of a line, with `UNSTATED` for what it lacks. `counter` is the sender's own count
of packets when that is esp-csi's `csi_send`, and otherwise the receiver's."""

_SYNONYMS = {
    "id": "counter",
    "seq": "counter",
    "cwb": "bandwidth",
    "channel_primary": "channel",
    "channel_secondary": "secondary_channel",
    "first_word_invalid": "first_word",
    "rx_format": "rx_state",
    "mac_address": "mac",
    "mac_addr": "mac",
}
_DATA_NAMES = ("data", "csi_data", "csi", "csi_raw")
_OTHER_CLOCKS = ("real_timestamp", "timestamp", "time")
_MISSING_FIELD_SHARE = 0.5

Columns = dict[str, int]
"""The place of each named column, counted from the address. `data` is the list of numbers."""


def header_columns(line: str) -> Columns | None:
    """Return the columns that a header names, or None if the line is not a header."""
    names = [name.strip(' "').lower().replace(" ", "_") for name in re.split("[,;\t]", line)]
    names = [_SYNONYMS.get(name, name) for name in names]
    if "mac" not in names:
        return None
    columns = {name: place - names.index("mac") for place, name in enumerate(names)}
    lists = [columns[name] for name in _DATA_NAMES if columns.get(name, 0) > 0]
    return columns | {"data": lists[0]} if lists else None


_KNOWN = [columns for header in VARIANTS.values() if (columns := header_columns(header))]
_SHARED = {name: place for name, place in _KNOWN[0].items() if name in _RADIO.split(",")}


def columns_for(fields_after: int, headers: list[Columns], *, is_usual: bool) -> Columns | None:
    """Return the columns of the lines with this many fields between the address and the list.

    :param headers: those in the file, which win over the known ones.
    :param is_usual: whether these are the commonest lines. They then come from a fork and not from
        damage, and forks add their columns after the radio's.
    """
    for columns in headers + _KNOWN:
        if columns["data"] == fields_after + 1:
            return columns
    return _SHARED if is_usual and fields_after >= len(_SHARED) else None


def named_fields(fields: np.ndarray, address_at: int, columns: Columns) -> tuple[np.ndarray, ...]:
    """Return a `HEADER` for each row of fields, and whether the row has the numbers it should."""
    places = {
        name: address_at + place
        for name, place in columns.items()
        if 0 <= address_at + place < fields.shape[1]
    }
    table = np.full((len(fields), len(FIELDS)), np.nan)
    for column, name in enumerate(FIELDS):
        if name in places:
            table[:, column] = fields[:, places[name]]
    clocks = [places[name] for name in _OTHER_CLOCKS if name in places]
    if "local_timestamp" not in places and clocks:
        clock = fields[:, clocks[0]]
        is_in_seconds = (np.nan_to_num(clock) % 1).any()
        table[:, FIELDS.index("local_timestamp")] = np.rint(clock * 1e6) if is_in_seconds else clock
    is_missing = ~(np.abs(table) < 2.0**62)
    is_expected = is_missing.mean(0) < _MISSING_FIELD_SHARE
    is_expected[FIELDS.index("local_timestamp")] |= "local_timestamp" in places
    is_expected[FIELDS.index("counter")] = False
    table[is_missing] = UNSTATED
    return table.astype(np.int64), ~is_missing[:, is_expected].any(1)
