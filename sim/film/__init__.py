"""The simulated camera's pictures: the room, its tags and the walker, through a lens."""

from sim.film.clip import write_clip

__all__ = ["write_clip"]
