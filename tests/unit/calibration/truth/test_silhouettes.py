from itertools import islice

import numpy as np
import pytest

from calibration.pictures import median_image, read_frames, sample_frames
from calibration.truth.silhouettes import find_people


def test_a_shadow_is_not_a_foot_and_the_sole_is_found_between_pixels():
    floor = np.full((300, 400, 3), (120, 130, 140), np.uint8)
    frame = floor.copy()
    frame[190:240, 150:300] = floor[0, 0] * 0.7
    frame[50:200, 180:220] = 20
    # The shoe covers a quarter of this row's light.
    frame[200, 180:220] = (0.25 * 20**2.2 + 0.75 * (floor[0, 0] * 0.7) ** 2.2) ** (1 / 2.2)
    (person,) = find_people(frame, floor)
    assert person.lowest[1] == pytest.approx(199.75, abs=0.1)
    assert np.median(person.spine[:, 0]) == pytest.approx(199.5)


def test_real_pedestrians_feet_are_where_they_are_seen(recordings):
    clip = recordings / "vision/vtest.avi"
    background = median_image(sample_frames(clip, 15))
    _, frame = next(islice(read_frames(clip), 206, None))
    feet = np.array([person.lowest for person in find_people(frame, background)])
    for model_labelled in [(77, 210), (200, 258), (454, 229), (673, 395), (748, 369)]:
        assert np.hypot(*(feet - model_labelled).T).min() < 8
