from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file
from sklearn.ensemble import ExtraTreesClassifier

from xgait_proc.learning.data.samples import Samples, windows_of
from xgait_proc.learning.inputs.spec import InputSpec
from xgait_proc.learning.models.base import TrainingOptions
from xgait_proc.learning.models.catalogue import build
from xgait_proc.learning.models.forest import TREES, Forest
from xgait_proc.learning.models.names import CNN_SIZES, MODELS
from xgait_proc.learning.models.networks import trainer

pytestmark = pytest.mark.usefixtures("context")

SPEC = InputSpec(name="csi", links=())
SINGLE, FUSED = {"wifi": (2, 6, 8)}, {"wifi": (2, 6, 8), "acoustic": (3, 5, 9)}


def stored(folder, name, parts, targets):
    file = folder / f"{name}.safetensors"
    save_file({part: np.asarray(values, np.float32) for part, values in parts.items()}, file)
    index = windows_of(np.array([0]), np.array([len(targets)]))
    return Samples([str(file)], {p: v.shape[1:] for p, v in parts.items()}, index, targets)


def two_levels(folder, shapes, count=8, seed=0):
    """The class raises or lowers the first channel. One sample lacks its last link."""
    rng, targets = np.random.default_rng(seed), np.arange(count) % 2
    parts = {part: rng.normal(size=(count, *shape)) for part, shape in shapes.items()}
    for values in parts.values():
        values[:, 0] += (6 * targets - 3).reshape(-1, *[1] * (values.ndim - 2))
        values[0, -1] = np.nan
    return stored(folder, f"levels{seed}", parts, targets)


def size(model):
    return model.parameter_count


@pytest.mark.parametrize(
    ("name", "shapes"),
    [(name, SINGLE) for name in MODELS[1:]]
    + [(f"m{number}", FUSED) for number in range(1, 6)]
    + [("default", {"gait": (2, 5)})],
)
def test_every_model_learns_and_survives_saving(tmp_path, name, shapes):
    train, test = two_levels(tmp_path, shapes), two_levels(tmp_path, shapes, seed=1)
    model = build(name, SPEC, shapes, 2, seed=0)
    model.fit(
        train,
        train[:0],
        TrainingOptions(
            epochs={"femto": 60, "pico": 60, "m1": 30, "m2": 25, "m5": 10}.get(name, 14)
        ),
    )
    probabilities = model.probabilities(test)
    assert np.mean(probabilities.argmax(1) == test.targets) > 0.85
    again = build(name, SPEC, shapes, 2, seed=1)
    again.restore(model.state())
    assert np.allclose(again.probabilities(test), probabilities)
    assert again.is_plausible()


def test_the_cnn_family_has_the_studys_sizes():
    sizes = {name: size(build(name, SPEC, {"fr3": (16, 16, 50)}, 10, 0)) for name in CNN_SIZES}
    assert len(sizes) == 9 and list(sizes.values()) == sorted(sizes.values())
    for name, published in {"femto": 594, "nano": 7e3, "milli": 74e3, "kilo": 1.2e6}.items():
        assert sizes[name] == pytest.approx(published, rel=0.12)


def test_m1_has_the_published_layers():
    blocks = sum(9 * a * b + 3 * b for a, b in ((2, 32), (32, 64), (64, 128)))
    assert size(build("m1", SPEC, SINGLE, 10, 0)) == blocks + 2048 * 256 + 3 * 256 + 2570


def test_the_forest_votes_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    values, targets = rng.normal(size=(90, 4)).astype(np.float32), rng.choice([0, 1, 3], 90)
    forest = Forest.fit(values[:60], targets[:60], classes=4, seed=3)
    peer = ExtraTreesClassifier(TREES, class_weight="balanced", random_state=3)
    expected = peer.fit(values[:60], targets[:60]).predict_proba(values[60:])
    votes = forest.votes(values[60:, None])
    assert np.allclose(votes[:, [0, 1, 3]], expected, atol=1e-3)


def test_an_interrupted_run_ends_exactly_as_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr(trainer, "CHECKPOINT_INTERVAL_S", -1)
    train, validation = two_levels(tmp_path, SINGLE), two_levels(tmp_path, SINGLE, seed=1)
    train = replace(train, domains=np.arange(8) // 4)
    training, shares = TrainingOptions(epochs=6, checkpoint=tmp_path / "checkpoint"), []

    def learn(progress):
        model = build("m1", SPEC, SINGLE, 2, seed=0)
        model.fit(train, validation, replace(training, progress=progress))
        return model.state()

    def interrupt(share):
        if share > 0.6:
            raise KeyboardInterrupt

    unbroken = learn(lambda share: None)
    with pytest.raises(KeyboardInterrupt):
        learn(interrupt)
    resumed = learn(shares.append)
    assert len(shares) == 3 and not training.checkpoint.exists()
    assert all(np.array_equal(unbroken[name], resumed[name]) for name in unbroken)


def test_a_run_that_is_out_of_time_says_so(tmp_path):
    train = two_levels(tmp_path, SINGLE)
    history = build("nano", SPEC, SINGLE, 2, 0).fit(train, train, TrainingOptions(minutes=1e-9))
    assert (history.converged, history.epochs) == (False, 1)


def test_a_network_has_converged_only_once_it_has_learnt_and_stopped_gaining(tmp_path):
    train, validation = two_levels(tmp_path, SINGLE), two_levels(tmp_path, SINGLE, seed=1)

    def converged(validation, epochs=None):
        model = build("logistic", SPEC, SINGLE, 2, 0)
        return model.fit(train, validation, TrainingOptions(epochs=epochs)).converged

    assert converged(validation)
    assert not converged(validation, epochs=2)
    assert not converged(validation[:0], epochs=2)
    assert not converged(replace(validation, targets=1 - validation.targets))


def test_adapting_the_head_leaves_the_rest_alone(tmp_path):
    train = two_levels(tmp_path, SINGLE)
    model = build("nano", SPEC, SINGLE, 2, 0)
    model.fit(train, train[:0], TrainingOptions(epochs=10))
    before, swapped = model.state(), replace(train, targets=1 - train.targets)
    model.adapt(swapped, train, TrainingOptions(), head_only=True)
    changed = {name for name, tensor in model.state().items() if (before[name] != tensor).any()}
    assert changed == {"head.weight", "head.bias"}
    assert np.array_equal(model.probabilities(swapped).argmax(1), swapped.targets)


def test_the_adversary_hides_the_domain(tmp_path):
    """The domain is a shortcut to the class, so a plain network keeps it."""
    rng, rows = np.random.default_rng(0), np.arange(64)
    domains = rows % 2
    targets = np.where(rows < 24, domains, rows // 2 % 2)
    images = rng.normal(size=(64, 2, 4, 4)) + np.stack([targets, 3 * domains], 1)[..., None, None]
    train = stored(tmp_path, "domains", {"wifi": images}, targets)

    def gap(samples):
        model = build("pico", SPEC, train.shapes, 2, 0)
        model.fit(samples, train[:0], TrainingOptions(epochs=100))
        points = model.forward(train[24:].load()).embedding
        return np.linalg.norm(points[::2].mean(0) - points[1::2].mean(0)) / points.std(0).sum()

    assert gap(replace(train, domains=domains)) < 0.7 * gap(train)


def test_images_are_padded_with_gaps_and_cut_to_their_middle(tmp_path):
    ramp = stored(tmp_path, "ramp", {"wifi": np.arange(4.0).reshape(1, 1, 4, 1)}, np.array([0]))
    for frames, expected in ((2, [1, 2]), (5, [0, 1, 2, 3, np.nan])):
        loaded = replace(ramp, shapes={"wifi": (1, frames, 1)}).load()["wifi"]
        np.testing.assert_array_equal(loaded.ravel(), expected)
