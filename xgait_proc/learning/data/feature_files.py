"""One capture's feature file: its input and its recordings' fingerprints, with no path in it."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from xgait_proc.dsp.fingerprint import Fingerprint


@dataclass(frozen=True)
class StoredFeatures:
    """What a feature file says of itself."""

    file: str = ""
    shapes: dict[str, list[int]] = field(default_factory=dict)
    """Each part's shape, with the windows first. It is empty if the capture is unusable."""
    digests: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each usable link's recording."""
    problems: dict[str, str] = field(default_factory=dict)
    """Why each link is masked, or under `capture` why the whole is unusable."""

    @property
    def windows(self) -> int:
        return next(iter(self.shapes.values()))[0] if self.shapes else 0

    @property
    def layout(self) -> tuple[tuple[str, int, int], ...]:
        """What captures must share to be learnt together, which is everything but their length."""
        return tuple((part, shape[1], shape[-1]) for part, shape in self.shapes.items())


def encode_features(
    parts: Mapping[str, np.ndarray],
    fingerprints: Mapping[str, Fingerprint],
    digests: Mapping[str, str],
    problems: Mapping[str, str],
) -> bytes:
    arrays = dict(parts)
    for link, fingerprint in fingerprints.items():
        for member in fields(fingerprint):
            arrays[f"{link} {member.name}"] = getattr(fingerprint, member.name)
    shapes = {part: array.shape for part, array in parts.items()}
    facts = json.dumps({"shapes": shapes, "digests": digests, "problems": problems})
    return save({name: np.ascontiguousarray(a) for name, a in arrays.items()}, {"facts": facts})


def only_parts(file: str, parts: Collection[str]) -> bytes:
    """Return a feature file that holds these parts of another, and nothing about its source."""
    with safe_open(file, "numpy") as stored:
        return encode_features({part: stored.get_tensor(part) for part in parts}, {}, {}, {})


def read_stored(file: Path) -> StoredFeatures | None:
    """Describe a feature file, or return None if it is missing or damaged."""
    try:
        with safe_open(file, "numpy") as stored:
            return StoredFeatures(**json.loads(stored.metadata()["facts"]) | {"file": str(file)})
    except (SafetensorError, OSError):
        return None


def read_fingerprint(file: str, link: str) -> Fingerprint:
    with safe_open(file, "numpy") as stored:
        arrays = [stored.get_tensor(f"{link} {member.name}") for member in fields(Fingerprint)]
    return Fingerprint(*arrays)
