"""A trained model on disk: JSON and safetensors, so that opening one never runs code.

model.json            what it recognises and from which input
weights.safetensors
exemplars/            features of some training captures, which `train --from` rehearses
"""

import itertools
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from rigs import Format, StrictModel, XgaitError
from rigs.document import read_json_document
from sessions.storage.atomic import write_atomically
from xgait_proc.learning.data.features import read_stored
from xgait_proc.learning.data.partition import windows_of
from xgait_proc.learning.data.samples import Samples
from xgait_proc.learning.inputs.spec import InputSpec
from xgait_proc.learning.models.base import Classifier
from xgait_proc.learning.models.catalogue import build, check_model
from xgait_proc.learning.open_set import Clusters

CARD, WEIGHTS, EXEMPLARS = "model.json", "weights.safetensors", "exemplars"
MAX_EXEMPLARS = 300
"""For each class."""
MAX_EXEMPLAR_BYTES = 64 << 20


class ModelCard(StrictModel):
    format: Format = 1
    model: str
    task: str
    classes: tuple[str, ...] = Field(min_length=2)
    input: InputSpec
    shapes: dict[str, tuple[Annotated[int, Field(ge=1, le=100_000)], ...]]
    limit: float | None
    """A capture further than this from every class is unknown."""
    captures: int
    simulated: bool
    seed: int
    validated_by: str | None = None
    validation_accuracy: float | None = None
    """Choices were made on these captures, so it flatters; `xgait evaluate` does not."""
    converged: bool = True
    adapted_from: str | None = None


@dataclass(frozen=True, eq=False)
class SavedModel:
    card: ModelCard
    model: Classifier
    clusters: Clusters


def save_model(saved: SavedModel, learnt: Samples, folder: Path) -> None:
    """The card goes last, so that an interrupted save leaves no model that is half of two."""
    (folder / CARD).unlink(missing_ok=True)
    tensors = saved.model.snapshot() | {
        "clusters.centres": torch.tensor(saved.clusters.centres),
        "clusters.spread": torch.tensor(saved.clusters.spread),
    }
    write_atomically(folder / WEIGHTS, save(tensors))
    for stale in _exemplar_files(folder):
        stale.unlink()
    (folder / EXEMPLARS).mkdir(exist_ok=True)
    budget = MAX_EXEMPLAR_BYTES // len(saved.card.classes)
    for target in np.unique(learnt.targets):
        captures = np.unique(learnt.index[learnt.targets == target, 0])
        files = [Path(learnt.files[n]) for n in np.random.default_rng(0).permutation(captures)]
        sizes = itertools.accumulate(file.stat().st_size for file in files[:MAX_EXEMPLARS])
        for number, (file, total) in enumerate(zip(files, sizes, strict=False)):
            if total <= budget or not number:
                shutil.copyfile(file, folder / EXEMPLARS / f"{target}-{number}.safetensors")
    write_atomically(folder / CARD, saved.card.model_dump_json(indent=1))


def load_saved(folder: Path, extra_classes: int = 0) -> SavedModel:
    """:param extra_classes: room to leave for classes that are about to be added."""
    card = read_card(folder)
    check_model(card.model, card.input)
    model = build(card.model, card.input, card.shapes, len(card.classes) + extra_classes, card.seed)
    try:
        tensors = load_file(folder / WEIGHTS)
        clusters = Clusters(*(tensors.pop(f"clusters.{n}").numpy() for n in ("centres", "spread")))
        model.restore(tensors)
    except (SafetensorError, OSError, KeyError, RuntimeError):
        raise XgaitError(
            f"{folder / WEIGHTS} is missing, damaged or not the one that {CARD} describes. "
            "Copy the model's folder again, or train it again."
        ) from None
    return SavedModel(card, model, clusters)


def read_card(folder: Path) -> ModelCard:
    if not (folder / CARD).is_file():
        raise XgaitError(f"{folder} has no {CARD}. Give the --out folder of 'xgait train'.")
    return read_json_document(folder / CARD).validate(ModelCard)


def exemplars(folder: Path, card: ModelCard) -> Samples:
    found = [(file, stored) for file in _exemplar_files(folder) if (stored := read_stored(file))]
    targets = np.array([int(file.name.partition("-")[0]) for file, _ in found], int)
    if set(targets) != set(range(len(card.classes))):
        raise XgaitError(
            f"{folder / EXEMPLARS} lacks some classes, which adapting would forget. "
            "Copy the model's whole folder."
        )
    index = windows_of(np.arange(len(found)), np.array([stored.windows for _, stored in found]))
    return Samples([str(file) for file, _ in found], card.shapes, index, targets[index[:, 0]])


def _exemplar_files(folder: Path) -> list[Path]:
    return sorted((folder / EXEMPLARS).glob("[0-9]*-[0-9]*.safetensors"))
