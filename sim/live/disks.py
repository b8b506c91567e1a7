"""What the simulated hosts still hold of a participant who withdraws."""

from pathlib import Path, PurePosixPath

from acquire.drivers.camera.ledger import read_ledger
from sessions.people.withdrawal import Traces
from sim.live.bench import COORDINATOR, FOLDER, Bench


def held_on_disks(traces: Traces) -> list[Path]:
    """Their spooled takes, those takes' movies on the camera's card, and the last scene."""
    bench, held = Bench(traces.folder / FOLDER, COORDINATOR), []
    for disk in bench.disk.parent.glob("*/"):
        for spool in (path for path in disk.rglob("*/") if path.name in traces.takes):
            held.append(spool)
            ledger = read_ledger(spool)
            for clip in (ledger and ledger.clips) or ():
                name = PurePosixPath(clip.path).name
                # The card reuses names, so the movie may by now be someone else's.
                if (movie := disk / "card" / name).exists() and movie.stat().st_size == clip.size:
                    held += [movie, *disk.glob(f"shots/{name}.*")]
    if (scene := bench.scene()) and scene.take in traces.takes:
        held.append(bench.folder / "scene.json")
    return held
