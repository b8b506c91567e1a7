"""The node script's record splitting and time pairing, and the stand-in logger that it faces."""

import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from acquire.drivers.wifi.node_script import Feed, Take
from sessions.formats.intel5300 import encode_csi, parse_csi
from sim.standins.wifi import programs
from tests.support.openssh import wait_until

FRAME = b"\x00\x05\xc1\xbb\xbb\xbb\xbb"


def record(stamp, streams=1):
    return encode_csi(np.ones((1, 30, 3, streams)), [stamp])


@given(
    first=st.sampled_from([0, 2**31 - 5000, 2**32 - 5000]),
    kinds=st.lists(st.integers(0, 3), min_size=1, max_size=25),
    cuts=st.lists(st.integers(1, 900), min_size=1, max_size=9),
)
def test_any_split_gives_whole_records_and_pairs_only_what_has_arrived(first, kinds, cuts):
    records = [record(first + 1000 * n, kind) if kind else FRAME for n, kind in enumerate(kinds)]
    data, ends = b"".join(records), np.cumsum([len(each) for each in records])
    feed, out, at = Feed(), b"", 0
    for size in cuts * len(data):
        if at >= len(data):
            break
        piece, at = data[at : at + size], min(at + size, len(data))
        newest = int(np.searchsorted(ends, at))
        block = feed.add(piece, newest * 1e-3)
        out += block.records
        assert len(out) in (0, *ends)
        if block.count:
            assert feed.pair[0] % 2**32 in [(first + 1000 * n) % 2**32 for n in range(newest + 1)]
            assert 0 <= feed.pair[0] - block.card_us <= 25_000
    assert out == data


def test_a_block_is_timed_by_the_record_that_it_ends_in(tmp_path):
    data = FRAME + b"".join(record(2**32 - 7000 + 1000 * n) for n in range(40))
    feed, take = Feed(), Take(str(tmp_path / "take"))
    take.add(feed.add(data[:4096], 5.0), feed.pair)
    take.add(feed.add(data[4096:8192], 5.019), feed.pair)
    since_first = [(us - take.notes["first_us"], at) for us, at in take.notes["pairs"]]
    assert since_first == [(18_000, 5.0), (38_000, 5.019)]  # the first cut hides its timestamp


@pytest.mark.parametrize(
    ("number", "whole", "tail"), [(signal.SIGINT, 100, 0), (signal.SIGTERM, 95, 55)]
)
def test_the_stand_in_logger_loses_its_buffer_as_the_real_one_does(tmp_path, number, whole, tail):
    log, body = tmp_path / "log.dat", record(0)
    with socket.create_server(("127.0.0.1", 0)) as kernel:
        (tmp_path / "netlink").write_text(str(kernel.getsockname()[1]))
        command = [sys.executable, programs.__file__, "log_to_file", log]
        env = {"XGAIT_CARD": str(tmp_path)}
        with (
            subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as logger,
            kernel.accept()[0] as feed,
        ):
            feed.sendall(programs.BATCH.pack(100))
            feed.sendall((programs.PACKET.pack(0, len(body)) + body) * 100)
            wait_until(lambda: log.stat().st_size == 5 * 4096)
            logger.send_signal(number)
            feed.sendall(programs.BATCH.pack(0))
            logger.wait()
    parsed = parse_csi(log.read_bytes())
    assert (len(parsed), parsed.damage.tail_bytes) == (whole, tail)
