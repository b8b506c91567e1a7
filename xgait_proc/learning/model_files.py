"""A trained model on disk: JSON and safetensors, so that opening one never runs code.

model.json            what it recognises and from which input, and checksums of the rest
weights.safetensors
exemplars/            features of some training captures, which `train --from` rehearses

A model is made to be passed on, so none of its files holds a path. A user's own model also needs
the code that `model.json` names, which is imported from the working folder.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from safetensors import SafetensorError
from safetensors.numpy import load_file

from rigs import Format, StrictModel, XgaitError
from rigs.document import read_json_document
from sessions.storage.atomic import checksum
from xgait_proc.derived.folder import DerivedFolder
from xgait_proc.learning.data.feature_files import StoredFeatures, only_parts, read_stored
from xgait_proc.learning.data.samples import Samples, windows_of
from xgait_proc.learning.evaluation.fold_jobs import encode_state
from xgait_proc.learning.inputs.spec import InputSpec
from xgait_proc.learning.models.base import Classifier, OwnClassifier
from xgait_proc.learning.models.catalogue import build, build_estimator, build_own, check_model
from xgait_proc.learning.models.own.maker import ModelMaker
from xgait_proc.learning.models.own.saved import PROBE, OwnCode, computes_the_same, find_maker
from xgait_proc.learning.open_set import Clusters
from xgait_proc.learning.request import CARD, check_is_model

WEIGHTS = "weights.safetensors"
EXEMPLARS = "exemplars"
MAX_EXEMPLARS_PER_CLASS = 300
MAX_EXEMPLAR_BYTES = 64 << 20


class ModelCard(StrictModel):
    format: Format = 1
    model: str
    own_code: OwnCode | None = None
    task: str
    classes: tuple[str, ...] = Field(min_length=2)
    input: InputSpec
    shapes: dict[str, tuple[Annotated[int, Field(ge=1, le=100_000)], ...]]
    limit: float | None
    """A capture further than this from every class is unknown."""
    limit_from: Literal["validation", "strangers"] = "validation"
    """Whether the limit lets in most validation captures, or keeps out most held-out people."""
    captures: int
    simulated: bool
    seed: int
    validated_by: str | None = None
    validation_accuracy: float | None = None
    """Choices were made on these captures, so it is too high. `xgait evaluate` is not."""
    no_motion_control: float | None = None
    """What the standing channel alone scores on those captures, if the task is about people."""
    converged: bool = True
    adapted_from: str | None = None
    """The name of the source model's folder."""
    weights_sha256: str | None = None
    exemplars_sha256: str | None = None
    """Release 0.1.0 wrote neither checksum."""

    def check_layout(self, stored: StoredFeatures) -> None:
        """Refuse features that lack a part which the model reads, or have it in another size."""
        expected = {(part, shape[0], shape[-1]) for part, shape in self.shapes.items()}
        if not expected <= set(stored.layout):
            raise XgaitError(
                f"The model reads {sorted(expected)} and these captures give "
                f"{sorted(stored.layout)}. Use the same bands and antennas, or train a model on "
                "this rig's recordings."
            )


@dataclass(frozen=True, eq=False)
class SavedModel:
    card: ModelCard
    model: Classifier
    clusters: Clusters


def save_model(saved: SavedModel, learnt: Samples, folder: DerivedFolder) -> None:
    """Write the card last, so that an interrupted save leaves no model that is half of two."""
    kept = dict(_exemplar_contents(learnt, len(saved.card.classes)))
    state = saved.model.state()
    if isinstance(saved.model, OwnClassifier):
        state[PROBE] = saved.model.probe()
    folder.check_replaceable(kept)
    folder.remove([CARD, *(name for name in folder.entries if name.startswith(f"{EXEMPLARS}/"))])
    clusters = {
        "clusters.centres": saved.clusters.centres,
        "clusters.spread": saved.clusters.spread,
    }
    weights = folder.write(WEIGHTS, encode_state(state | clusters))
    exemplar_files = [folder.write(name, content) for name, content in kept.items()]
    checksums = {
        "weights_sha256": checksum(weights),
        "exemplars_sha256": _joint_checksum(exemplar_files),
    }
    folder.write(CARD, saved.card.model_copy(update=checksums).model_dump_json(indent=1))


def load_saved(folder: Path, extra_classes: int = 0, maker: ModelMaker | None = None) -> SavedModel:
    """Open a model, and refuse it if its weights are not those that were saved.

    :param extra_classes: room to leave for classes that are about to be added.
    :param maker: the code of a user's own model, if it is not where the model names it.
    """
    card = read_card(folder)
    if card.own_code:
        maker = maker or find_maker(card.model, card.own_code, folder)
    elif maker:
        raise XgaitError(f"{folder} is xgait's own model '{card.model}'. Leave --model out.")
    damaged = XgaitError(
        f"{folder / WEIGHTS} is missing, damaged or not the one that {CARD} describes. "
        "Copy the model's folder again, or train it again."
    )
    model = _untrained(card, maker, len(card.classes) + extra_classes)
    try:
        if card.weights_sha256 and checksum(folder / WEIGHTS) != card.weights_sha256:
            raise damaged
        state = load_file(folder / WEIGHTS)
        clusters = Clusters(state.pop("clusters.centres"), state.pop("clusters.spread"))
        if maker and card.own_code and maker.source_digest != card.own_code.source_sha256:
            _restore_with_changed_code(model, state, folder, maker.name)
        else:
            state.pop(PROBE, None)
            model.restore(state)
        is_intact = bool(card.weights_sha256) or (model.is_plausible() and clusters.is_plausible())
    except (SafetensorError, OSError, LookupError, ValueError):
        raise damaged from None
    if not is_intact or len(clusters.centres) != len(card.classes):
        raise damaged
    return SavedModel(card, model, clusters)


def read_card(folder: Path) -> ModelCard:
    check_is_model(folder)
    return read_json_document(folder / CARD).validate(ModelCard)


def exemplars(folder: Path, card: ModelCard) -> Samples:
    """Return the training captures that a model keeps."""
    files = sorted((folder / EXEMPLARS).glob("[0-9]*-[0-9]*.safetensors"))
    found = [stored for file in files if (stored := read_stored(file))]
    targets = np.array([int(Path(each.file).name.partition("-")[0]) for each in found], int)
    changed = card.exemplars_sha256 not in (None, _joint_checksum(files))
    if changed or set(targets) != set(range(len(card.classes))):
        raise XgaitError(
            f"{folder / EXEMPLARS} is damaged or lacks some classes, which adapting would forget. "
            "Copy the model's whole folder."
        )
    index = windows_of(np.arange(len(found)), np.array([each.windows for each in found]))
    return Samples([each.file for each in found], card.shapes, index, targets[index[:, 0]])


def _untrained(card: ModelCard, maker: ModelMaker | None, classes: int) -> Classifier:
    if not card.own_code:
        check_model(card.model, card.input)
        return build(card.model, card.input, card.shapes, classes, card.seed)
    if not maker:
        return build_estimator(card.model, None, card.shapes, classes)
    made_for = card.own_code.made_for
    return build_own(maker, card.input, card.shapes, classes, card.seed, made_for=made_for)


def _restore_with_changed_code(
    model: Classifier, state: dict[str, np.ndarray], folder: Path, name: str
) -> None:
    """Accept an edit to the user's code only if the model still computes what it did."""
    saved_outputs = state.pop(PROBE)
    with suppress(LookupError, ValueError):
        model.restore(state)
        if isinstance(model, OwnClassifier) and computes_the_same(model, saved_outputs):
            return
    raise XgaitError(
        f"{name} has changed since {folder} was trained, and no longer computes the same. "
        "Go back to the earlier code, or train the model again."
    )


def _exemplar_contents(learnt: Samples, classes: int) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of a random choice of each class's captures, at least one."""
    for target in np.unique(learnt.targets):
        captures = np.random.default_rng(0).permutation(learnt[learnt.targets == target].captures)
        size = 0
        for number, capture in enumerate(captures[:MAX_EXEMPLARS_PER_CLASS]):
            content = only_parts(learnt.files[capture], learnt.shapes)
            size += len(content)
            if number > 0 and size > MAX_EXEMPLAR_BYTES // classes:
                break
            yield f"{EXEMPLARS}/{target}-{number}.safetensors", content


def _joint_checksum(files: Iterable[Path]) -> str:
    lines = sorted(f"{file.name} {checksum(file)}\n" for file in files)
    return hashlib.sha256("".join(lines).encode()).hexdigest()
