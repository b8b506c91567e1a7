"""A digest of the code that computes results, so that no cache outlives a change to it."""

import hashlib
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from sessions.formats.cards import outside_cards

PACKAGES = ("rigs", "sessions", "xgait_proc")
"""Processing, and every package that it may import."""
LIBRARIES = ("numba", "numpy", "scipy", "soundfile")


@cache
def code_digest() -> str:
    """Return a digest of our source, of outside cards' source, and of the libraries' versions."""
    root = Path(__file__).parents[1]
    digest = hashlib.blake2b()
    for package in PACKAGES:
        for file in sorted((root / package).rglob("*")):
            if file.suffix in (".py", ".npz"):
                digest.update(file.read_bytes())
    for card in outside_cards():
        digest.update(card.value.encode())
        for file in _source_files(card.module.partition(".")[0]):
            digest.update(file.read_bytes())
    for library in LIBRARIES:
        digest.update(version(library).encode())
    return digest.hexdigest()


def _source_files(package: str) -> list[Path]:
    """Return the code files of a top-level package or module, without importing it."""
    if not (spec := find_spec(package)):
        return []
    if folders := spec.submodule_search_locations:
        files = (file for folder in folders for file in Path(folder).rglob("*"))
        return sorted(file for file in files if file.suffix in (".py", ".so", ".pyd"))
    return [Path(spec.origin)] if spec.origin else []
