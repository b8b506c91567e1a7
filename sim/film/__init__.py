"""The simulated camera's pictures: the room, its tags and the walker, through a lens."""

import calibration  # noqa: F401  (first, as it names the missing extra)
from sim.film.clip import write_clip

__all__ = ["write_clip"]
