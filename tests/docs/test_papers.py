"""The commands of the page on published studies. Those in its tables are only checked by name."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from rigs import dump_model, load_rig, path_lengths
from tests.support.pages import run_page
from tests.support.signals import LAB, csi_log, write_trial


def test_a_walk_is_reproduced_and_gestures_are_told_apart_at_a_new_location(tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="needs the train extra")
    monkeypatch.chdir(tmp_path)
    rig = load_rig("widar3")
    folder = Path("CSI/20181109/user1")
    folder.mkdir(parents=True)
    times = np.arange(600) / 1000
    takes = product((1, 2), (1, 5), (1, 3, 5))
    for seed, (gesture, location, orientation) in enumerate(takes):
        # The first gesture moves the hand forwards, and the second to the left.
        angle = np.radians(rig.stances.orientations[orientation] + 90 * (gesture - 1))
        velocity = (0.6 + 0.01 * seed) * np.array([np.cos(angle), np.sin(angle)])
        hand = rig.stances.locations[location] + np.outer(times - 0.3, velocity)
        for number, link in enumerate(rig.links()[::2]):
            lengths = path_lengths(hand, link.ends[None])[:, 0]
            log = csi_log(times, lengths, wavelength=link.wavelength, seed=3 * seed + number)
            name = f"user1-{gesture}-{location}-{orientation}-1-{link.receiver}.dat"
            (folder / name).write_bytes(log)
    write_trial(Path("FusionGait/Laboratory"), "user1-4-1")
    Path("FusionGait/Laboratory/rig.yaml").write_text(dump_model(LAB))
    additions = {"evaluate": "--split location --model logistic --jobs 1"}
    reproduced, *_ = run_page("how-to/repeat-a-study.md", {}, additions)
    assert "Laboratory" in reproduced
    assert json.loads(Path("gestures/results.json").read_text())["accuracy"] > 0.8
