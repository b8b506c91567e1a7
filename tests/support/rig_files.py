"""A small rig file without problems, and variations of it."""

from rigs.design.check import check_rig

VALID_RIG = """\
format: 1
name: den
wifi:
  channel: 64
  packet_rate: 1000
  transmitter: {position: [0.5, 0.5, 0.8]}  # by the door
  receivers:
    r1: {position: [3, 0.3, 0.8]}
    r2: {position: [0.3, 3, 0.8]}
acoustic:
  tone: 19000
  sample_rate: 48000
  transmitter: {position: [0.5, 4.5, 0.8]}
  receivers:
    r1: {position: [3, 4.7, 0.8]}
room:
  outline: [[0, 0], [6, 0], [6, 5], [0, 5]]
  furniture:
    - {name: desk, corners: [[4.5, 0], [6, 1]], height: 0.75}
paths:
  1: {points: [[1.5, 1.5], [4, 3.5]]}
"""


def problems(tmp_path, *swaps):
    text = VALID_RIG
    for old, new in swaps:
        assert old in text
        text = text.replace(old, new)
    (file := tmp_path / "den.yaml").write_text(text)
    return check_rig(file)
