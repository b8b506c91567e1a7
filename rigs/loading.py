"""Loads the rig that a file name or a bundled name stands for."""

from pathlib import Path

from rigs.document import Document, read_document
from rigs.errors import XgaitError, suggest
from rigs.rig import Rig
from rigs.scenario import read_scenario

BUNDLED = Path(__file__).parent / "bundled"


def bundled_rigs() -> list[str]:
    return sorted(file.stem for file in BUNDLED.glob("*.yaml"))


def rig_file(source: str | Path) -> Path:
    """Return the file behind a path or a bundled name. A file of that name comes first."""
    if Path(source).is_file():
        return Path(source)
    if (name := str(source).lower()) in bundled_rigs():
        return BUNDLED / f"{name}.yaml"
    raise XgaitError(
        f"'{source}' is neither a rig file nor a bundled rig. {suggest(name, bundled_rigs())}"
    )


def load_rig(source: str | Path) -> Rig:
    """Read a rig's YAML file, a `senario_cfg.json` or a bundled rig."""
    file = rig_file(source)
    if file.suffix.lower() == ".json":
        return read_scenario(file)
    return read_rig_document(file).validate(Rig)


def read_rig_document(file: Path) -> Document:
    """Parse a rig's YAML file, and refuse a plan that was given in its place."""
    document = read_document(file)
    if isinstance(document.data, dict) and "users" in document.data and "name" not in document.data:
        raise XgaitError(f"{file} has 'users', so it is a plan and not a rig. Give it as --plan.")
    return document
