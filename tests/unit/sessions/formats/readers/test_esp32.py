import base64
import json
import re

import numpy as np
import pytest

from rigs import XgaitError
from sessions.formats.cards import publish_csi, read_csi
from sessions.formats.readers.esp32 import CARD, parse_esp32
from sessions.formats.readers.esp32_columns import VARIANTS
from sessions.formats.readers.subcarriers import HE20, HT20, HT40, LEGACY, SPACING_HZ
from tests.support.card_logs import FORMATS, room_channel

STAMPS = 10_000 * np.arange(1, 7)


def text_of(name):
    form = FORMATS[name]
    return form.encode(room_channel(form, STAMPS * 1e-6), STAMPS, counters=np.arange(6) + 70)


def in_base64(text):
    def packed(match):
        return base64.b64encode(np.array(json.loads(match[1]), np.int8).tobytes())

    return re.sub(rb'"(\[.*\])"', packed, text)


HEADER = VARIANTS["esp-csi"].encode()
SAVED = {
    "crlf": lambda text: text.replace(b"\n", b"\r\r\n"),
    "cr": lambda text: text.replace(b"\n", b"\r"),
    "bom and header": lambda text: b"\xef\xbb\xbf" + HEADER + b"\n\n" + text,
    "utf-16": lambda text: text.decode().encode("utf-16"),
    "semicolons": lambda text: text.replace(b",", b";"),
    "boot log": lambda text: b"\x1b[0;32mI (312) wifi: mode : sta [ok]\x1b[0m\n" * 50 + text,
    "monitor's times": lambda text: text.replace(b"CSI_DATA", b"[12:01:07.331] -> CSI_DATA"),
    "host time": lambda text: text.replace(b"\n", b",1720654847.92\n"),
    "base64": in_base64,
    "a fork with a header": lambda text: (
        HEADER.replace(b"mac,", b"mac,room,") + b"\n" + text.replace(b":00,", b":00,kitchen,")
    ),
    "a fork without one": lambda text: text.replace(b',"[', b',7,8,9,10,"['),
}


@pytest.mark.parametrize("saved", SAVED)
def test_text_as_people_save_it(saved, tmp_path):
    plain = parse_esp32(text_of("esp32-csi"))
    (file := tmp_path / "log").write_bytes(SAVED[saved](text_of("esp32-csi")))
    log = read_csi(file)
    assert np.array_equal(log.csi(), plain.csi(), equal_nan=True)
    assert np.array_equal(log.times, plain.times)
    assert (log.carrier_hz, log.damage.spans) == (5.24e9, 0)


@pytest.mark.parametrize("name", ["esp32-csi", "esp32-c6", "esp32-radar"])
def test_the_senders_counter_is_kept(name):
    assert parse_esp32(text_of(name)).headers["counter"].tolist() == [70, 71, 72, 73, 74, 75]


def field(tones, signal, real):
    """Return pairs whose imaginary part is their subcarrier's number."""
    return [(tone, real) if tone in signal else (0, 0) for tone in tones]


FFT_64, UP_64 = np.r_[0:32, -32:0], np.r_[-32:32]
ORDERS = {
    "HT20": (0, 0, HT20, field(FFT_64, LEGACY, 1) + field(FFT_64, HT20, 90)),
    "HT20 STBC": (0, 0, HT20, field(FFT_64, LEGACY, 1) + 2 * field(FFT_64, HT20, 90)),
    "legacy, secondary above": (1, 0, LEGACY, field(UP_64, LEGACY, 90)),
    "HT20, secondary below": (2, 0, HT20, field(UP_64, LEGACY, 1) + field(UP_64, HT20, 90)),
    "STBC above": (1, 0, HT20, field(UP_64, LEGACY, 1) + 2 * field(UP_64[2:], HT20, 90)),
    "STBC below": (2, 0, HT20, field(UP_64, LEGACY, 1) + 2 * field(UP_64[:-1], HT20, 90)),
    "HT40": (2, 1, HT40, field(UP_64, LEGACY, 1) + field(np.r_[0:64, -64:0], HT40, 90)),
    "HT40 STBC": (1, 1, HT40, field(UP_64, LEGACY, 1) + 2 * field(np.r_[0:61, -60:0], HT40, 90)),
    "a header that misleads": (0, 0, LEGACY, field(UP_64, LEGACY, 90)),
    "C5 legacy": (None, 0, LEGACY, field(np.r_[0:27, -26:0], LEGACY, 90)),
    "C5 HT20 ascending": (None, 0, HT20, field(np.r_[-28:29], HT20, 90)),
    "C5 HT40": (None, 0, HT40, field(np.r_[0:59, -58:0], HT40, 90)),
    "C5 HE20": (None, 0, HE20, field(np.r_[0:123, -122:0], HE20, 90)),
}


@pytest.mark.parametrize("order", ORDERS)
def test_each_pair_gets_its_subcarrier(order):
    secondary, is_wide, signal, pairs = ORDERS[order]
    radio = f"11,1,0,{is_wide},0,0,0,0,0,0,-93,0,6,{secondary},1000,0,47,0"
    if secondary is None:
        radio = "11,-96,16,27,6,1000,47,0"
    numbers = np.ravel(pairs).tolist()
    log = parse_esp32(
        f"CSI_DATA,1,1a:00:00:00:00:00,-40,{radio},{len(numbers)},0,{numbers}".encode()
    )
    usable = log.usable_subcarriers
    spacing = SPACING_HZ / 4 if signal is HE20 else SPACING_HZ
    assert np.array_equal(log.subcarrier_hz[usable], signal * spacing)
    assert np.array_equal(log.csi()[0, usable, 0, 0], 90 + 1j * signal)


def test_junk_in_the_first_word_is_masked():
    log = parse_esp32(re.sub(rb"\[(-?\d+ ){4}", b"[38 96 2 0 ", text_of("esp32-tool")))
    assert log.subcarrier_hz[log.usable_subcarriers].tolist() == [
        tone * SPACING_HZ for tone in LEGACY if tone != 1
    ]


def test_a_spliced_line_is_damage():
    text = text_of("esp32-c6")
    log = parse_esp32(text[:63] + text)
    assert (len(log), log.damage.spans) == (5, 1)


def test_a_line_that_lost_a_field_is_not_read_as_another_firmwares():
    log = parse_esp32(text_of("esp32-tool").replace(b",-96,0,", b",-96,", 1))
    assert (len(log), log.damage.spans) == (5, 1)


def test_a_script_that_names_the_columns_is_no_log():
    assert not CARD.recognises(b'COLUMNS = "' + HEADER + b'"\nif "CSI_DATA" in line: pass')


def test_a_log_of_amplitudes_is_refused_with_the_cause(tmp_path):
    text = re.sub(rb"\[.*\]", b"[" + b"21.4 " * 64 + b"]", text_of("esp32-tool"))
    (file := tmp_path / "log.csv").write_bytes(text)
    with pytest.raises(XgaitError, match="not amplitudes"):
        read_csi(file)


def test_a_published_log_has_no_boot_log_or_label(tmp_path):
    text = b"I (9) wifi: connected with HomeNet\n" + text_of("esp32-radar")
    (file := tmp_path / "log.csv").write_bytes(text.replace(b"unknown", b"maria_walks"))
    publish_csi(file, target := tmp_path / "published.csv")
    assert len(read_csi(target)) == 6
    assert not re.search("HomeNet|maria", target.read_text())
