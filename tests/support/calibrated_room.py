"""One small simulated room, photographed and calibrated once."""

from dataclasses import dataclass

import numpy as np
import pytest

from calibration.survey.survey import Survey, survey_room
from rigs import Rig
from rigs.design.filming import with_filming
from rigs.sections.tags import TagSetup
from sessions.formats.calibration import Intrinsics
from sim.film.optics import rig_camera
from sim.film.photos import fixed_view, survey_photos

ROOM = {
    "format": 1,
    "name": "den",
    "wifi": {
        "channel": 64,
        "packet_rate": 1000,
        "transmitter": {"position": [0.4, 0.6, 0.8]},
        "receivers": {"r1": {"position": [0.4, 3.2, 0.8]}, "r2": {"position": [2.2, 3.7, 0.9]}},
    },
    "camera": {
        "position": [5.7, 1.2, 1.0],
        "facing": [2, 2, 0.4],
        "field_of_view": 70,
        "resolution": [800, 450],
        "frame_rate": 14.985,
    },
    "room": {"outline": [[0, 0], [6, 0], [6, 4], [0, 4]]},
    "paths": {1: {"points": [[1.3, 1.1], [3.2, 2.8]]}, 2: {"points": [[1.2, 2.2], [3.3, 1.72]]}},
}


@dataclass(frozen=True)
class Den:
    rig: Rig
    lens: Intrinsics
    view: object
    photos: list
    survey: Survey


@pytest.fixture(scope="session")
def den():
    rig = with_filming(Rig.model_validate(ROOM))
    camera = rig_camera(rig)
    matrix = np.diag([*camera.focal, 1])
    matrix[:2, 2] = camera.centre
    lens = Intrinsics(
        resolution=camera.size, camera_matrix=matrix.tolist(), distortion=camera.distortion
    )
    view, photos = fixed_view(rig), list(survey_photos(rig, count=8))
    return Den(rig, lens, view, photos, survey_room(rig, [lens], view, photos))


def retagged(rig, **changes):
    return rig.model_copy(update={"tags": TagSetup(**rig.tags.model_dump() | changes)})


def measured(rig, numbers=(0, 2, 5), **entries):
    """The rig with some of its wall tags' true places given as measurements."""
    placed = rig.tags.model_dump()["placed"]
    placed |= {n: {"position": placed[n]["near"]} for n in numbers}
    return retagged(rig, placed=placed | {int(key[1:]): tag for key, tag in entries.items()})
