"""What the simulated hosts still hold of a participant who withdraws."""

from pathlib import Path, PurePosixPath

from acquire.drivers.camera.ledger import read_ledger
from sessions.people.withdrawal import Traces
from sim.live.bench import COORDINATOR, FOLDER, Bench


def held_on_disks(traces: Traces) -> list[Path]:
    """List their spooled takes, those takes' movies on the camera's card, and the last scene."""
    bench = Bench(traces.folder / FOLDER, COORDINATOR)
    held = []
    for disk in bench.disk.parent.glob("*/"):
        for spool in disk.rglob("*/"):
            if spool.name in traces.takes:
                held += [spool, *_movies_of(spool, disk)]
    scene = bench.scene()
    if scene and scene.take in traces.takes:
        held.append(bench.folder / "scene.json")
    return held


def _movies_of(spool: Path, disk: Path) -> list[Path]:
    ledger = read_ledger(spool)
    if not (ledger and ledger.clips):
        return []
    movies = []
    for clip in ledger.clips:
        name = PurePosixPath(clip.path).name
        movie = disk / "card" / name
        # The card reuses names, so a movie of another size is someone else's.
        if movie.exists() and movie.stat().st_size == clip.size:
            movies += [movie, *disk.glob(f"shots/{name}.*")]
    return movies
