"""A digest of the code that computes results, so that no cache outlives a change to it."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGES = ("rigs", "sessions", "xgait_proc")
"""Processing, and every package that it may import."""
LIBRARIES = ("numba", "numpy", "scipy", "soundfile")


@cache
def code_digest() -> str:
    """Return a digest of every source file of these packages, and of the libraries' versions."""
    root = Path(__file__).parents[1]
    digest = hashlib.blake2b()
    for package in PACKAGES:
        for file in sorted((root / package).rglob("*.py")):
            digest.update(file.read_bytes())
    for library in LIBRARIES:
        digest.update(version(library).encode())
    return digest.hexdigest()
