import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import load_file

from sessions.formats.intel5300 import encode_csi
from sessions.formats.sigmf import read_fr3
from sim.world import Cue, World
from xgait_proc.learning.data.captures import CaptureEntry, captures_at, find_captures
from xgait_proc.learning.data.features import extract
from xgait_proc.learning.evaluation.experiment import Run
from xgait_proc.learning.inputs.shaping import cell_means, window_slices
from xgait_proc.learning.inputs.spec import InputSpec, choose_input
from xgait_proc.learning.inputs.transforms import TRANSFORMS, transform

# The first test to need a simulated study renders it.
pytestmark = pytest.mark.timeout(900)


def features(captures, context, **settings):
    spec = choose_input(Run(task="user", **settings), captures)
    return [
        {part: load_file(stored.file)[part] for part in stored.shapes}
        for stored in extract(captures, spec, context)
    ]


def test_gait_gives_the_walkers_speed_and_cadence_on_every_path(walks, context):
    captures = find_captures([walks / "laboratory"])
    world, errors = World(captures[0].trial.rig, 0), []
    for capture, parts in zip(captures, features(captures, context, input="gait"), strict=True):
        person = world.scene(Cue(trial=capture.name, at=0)).person
        speed, _, cadence = np.exp(parts["gait"][0, 0, :3])
        errors.append([speed / person.speed - 1, cadence * person.cycle_s(person.speed) / 2 - 1])
    assert (np.median(np.abs(errors), axis=0) < [0.06, 0.03]).all()


@pytest.mark.parametrize(
    ("settings", "channels", "bins"),
    [
        ({"method": "paper"}, 3, 201),
        ({"method": "paper", "input": "ppvp"}, 360, 40),
        ({"input": "gbvp"}, 20, 20),
        ({"bins": 32}, 3, 32),
        ({"input": "ppvp"}, 36, 40),
        ({"input": "body-ppvp", "bins": 8}, 36, 8),
    ],
)
def test_images_have_the_published_layout(walks, context, settings, channels, bins):
    [parts] = features(find_captures([walks / "laboratory"])[:1], context, model="m1", **settings)
    assert set(parts) == {"wifi", "acoustic"} and parts["wifi"].shape[1::2] == (channels, bins)
    values = parts["wifi"].astype(float)
    assert (np.nanmean(values), np.nanstd(values)) == pytest.approx((0, 1), abs=0.01)


def test_the_papers_grid_is_kept_from_models_that_learnt_on_the_coarser_one(walks, context):
    captures = find_captures([walks / "laboratory"])[:1]
    spec = choose_input(Run(task="user", model="m1", method="paper"), captures)
    older = InputSpec.model_validate(spec.model_dump(exclude={"paper_grid"}))
    for each, bins in ((spec, [201, 801]), (older, [161, 257])):
        [stored] = extract(captures, each, context)
        assert [stored.shapes[part][-1] for part in ("wifi", "acoustic")] == bins


def test_fused_ppvp_is_one_image_of_all_links(walks, context):
    captures = find_captures([walks / "laboratory"])[:1]
    [fused] = features(captures, context, model="m1", input="fused-ppvp")
    [apart] = features(captures, context, model="m1", input="ppvp")
    assert list(fused) == ["all"] and fused["all"].shape[1::2] == (36, 40)
    # A product of six links leaves fewer likely cells than one of three.
    assert np.mean(fused["all"] > 1) < np.mean(apart["wifi"] > 1)


def test_a_missing_link_is_masked_and_the_others_keep_their_channels(walks, context):
    whole = find_captures([walks / "laboratory"])[0]
    files = {link: file for link, file in whole.files.items() if link != "wifi/r2"}
    lacking = replace(whole, name="lacking", files=files, trial=replace(whole.trial, found=files))
    full, masked = (parts["wifi"][0] for parts in features([whole, lacking], context, model="m1"))
    assert np.isnan(masked[1]).all()
    spectra = (np.nanmean(image[2].astype(float), axis=0) for image in (full, masked))
    assert np.corrcoef(*spectra)[0, 1] > 0.99
    for name in ("gait", "motion"):
        both = features([whole, lacking], context, input=name)
        assert both[0][name].shape == both[1][name].shape and np.isfinite(both[0][name]).all()


def test_files_without_a_rig_give_the_same_spectra(walks, context, tmp_path):
    trial = find_captures([walks / "laboratory"])[0]
    [loose] = captures_at([tmp_path / shutil.copy(f, tmp_path) for f in trial.files.values()])
    with_rig, without = features([trial, loose], context, model="m1", bins=32)
    for modality in ("wifi", "acoustic"):
        spectra = (
            np.nanmean(p[modality].astype(float), axis=2).ravel() for p in (with_rig, without)
        )
        assert np.corrcoef(*spectra)[0, 1] > 0.98


def test_motion_ignores_the_cards_gain_and_phase_and_takes_one_antenna(context, tmp_path):
    rng = np.random.default_rng(0)
    paths = rng.normal(size=(2, 30, 3, 2)).view(complex)
    csi = (
        20 * paths[0] + 8 * paths[1] * np.exp(2j * np.sin(np.arange(200) / 3))[:, None, None, None]
    )
    card = rng.uniform(0.8, 1.2, (200, 1, 1, 1)) * np.exp(7j * rng.random((200, 1, 1, 1)))
    captures = []
    for name, values in {"plain": csi, "card": csi * card, "single": csi[:, :, :1]}.items():
        (tmp_path / name).write_bytes(encode_csi(values, np.arange(200) * 50_000))
        captures.append(CaptureEntry(name, {"wifi/r1": tmp_path / name}, {}))
    plain, disturbed, single = (p["motion"][0, 0, :60] for p in features(captures, context))
    assert np.abs(plain - disturbed).max() < 0.1 and np.isfinite(single).all()


def test_fr3_windows_are_steady_in_phase_and_take_one_band(radio, context):
    empty = [c for c in find_captures([radio]) if c.labels["activity"] == "empty"][:1]
    [both], [upper] = (features(empty, context, model="nano", band=band) for band in (None, 15))
    assert both["fr3"].shape[1:] == (16, 16, 50)
    assert np.array_equal(both["fr3"][:, 8:], upper["fr3"])
    values = both["fr3"].astype(float)
    assert values.std(2).mean() < 0.2 * values.std()


@pytest.mark.parametrize("model", ["nano", "default"])
def test_fr3_inputs_ignore_the_phase_that_an_antenna_takes_at_each_opening(
    radio, context, tmp_path, model
):
    meta = find_captures([radio])[0].files["fr3"]
    sounding = read_fr3(meta).sounding
    samples = np.fromfile(meta.with_suffix(".sigmf-data"), "<i2")
    turned = samples.reshape(-1, sounding.streams, sounding.subcarriers, 2)
    turned[:, 1] = turned[:, 1, :, ::-1] * np.array([-1, 1], "<i2")  # a quarter turn
    turned.tofile(tmp_path / "turned.sigmf-data")
    shutil.copy(meta, tmp_path / "turned.sigmf-meta")
    files = meta, tmp_path / "turned.sigmf-meta"
    captures = [CaptureEntry(file.stem, {"fr3": file}, {"activity": "empty"}) for file in files]
    before, after = (p["fr3"].astype(float) for p in features(captures, context, model=model))
    assert np.abs(after - before).max() < 0.02 * np.abs(before).max()


def test_transforms_of_a_known_echo():
    time, subcarrier = np.arange(16)[:, None], np.arange(8)
    echo = np.exp(2j * np.pi * (3 * time / 16 - 2 * subcarrier / 8))
    csi = np.stack([echo, 0.5j * echo])[None, None]
    found = {name: transform(csi, name)[0] for name in TRANSFORMS}
    assert len(found) == 10
    assert found["doppler"][0, :, 0].argmax() == 8 + 3
    assert found["delay-profile"][0, 0].argmax() == 4 + 2
    assert np.allclose(found["amplitude-ratio"][0], 6, atol=0.05)
    assert np.allclose(found["conjugate-product"][1], -0.5)
    assert np.allclose(found["phase"], 0)
    assert np.allclose(found["temporal-statistics"][4:, 0, 0], [0.5, 0, 0.5, 0.5])
    for name in ("time-difference", "static-removed"):
        assert np.allclose(transform(csi + 3, name)[0], found[name])


def test_pooling_and_windows():
    means = np.array([1.0, 2, 6]) @ cell_means(np.arange(3), np.array([-0.5, 1, 2.5, 9]))
    assert means == pytest.approx([4 / 3, 14 / 3, 0])
    assert window_slices(100, 6) == [slice(first, first + 50) for first in range(0, 51, 10)]
