import csiread
import numpy as np
import pytest

from sessions.formats.intel5300 import parse_csi
from sim.hardware.clock import DeviceClock
from sim.hardware.intel5300 import Intel5300
from tests.support.worlds import cued


@pytest.mark.parametrize("streams", [1, 3])
def test_csiread_reads_the_log_as_we_do(tmp_path, streams):
    log = Intel5300(cued("user1-1-1"), "r1", streams=streams).receive(1, 1.3).log
    (file := tmp_path / "a.dat").write_bytes(log)
    theirs, ours = csiread.Intel(str(file), 3, streams, 0, if_report=False), parse_csi(log)
    theirs.read()
    assert theirs.count == len(ours) > 280
    assert (theirs.csi == ours.csi()).all()
    assert (theirs.timestamp_low == ours.timestamp_low).all()
    np.testing.assert_allclose(theirs.get_scaled_csi(), ours.scaled_csi(), rtol=1e-4)


def test_the_card_has_its_flaws_and_its_own_clock():
    clock = DeviceClock(2**32 * 1e-6 - 1, 80)
    card = Intel5300(cued("user1-empty-1"), "r1", clock)
    blocks = [card.receive(start, start + 0.5) for start in np.arange(0, 4, 0.5)]
    times, log = (
        np.concatenate([b.times for b in blocks]),
        parse_csi(b"".join(b.log for b in blocks)),
    )
    assert (log.timestamp_low == np.floor(clock.read(times) * 1e6) % 2**32).all()
    assert log.timestamp_low[-1] < log.timestamp_low[0]
    assert 3950 < len(log) < 3999
    assert 10e-6 < np.median(abs(np.diff(times) - 1e-3)) < 50e-6
    csi = log.csi()[..., 0]
    assert abs(np.exp(1j * np.angle(csi[:, 5, 0])).mean()) < 0.05
    assert abs(np.exp(1j * np.angle(csi[:, 5, 0] * csi[:, 5, 1].conj())).mean()) > 0.95
    assert 0.03 < np.log(np.linalg.norm(csi, axis=(1, 2))).std() < 0.1
    assert b"".join(blocks[0].records()) == blocks[0].log

    card.loss, card.antenna_gains_db[1] = 0.5, -40
    damaged = parse_csi(card.receive(4, 5).log)
    assert 420 < len(damaged) < 580
    assert damaged.rssi[:, 1].mean() < damaged.rssi[:, 0].mean() - 25
