import numpy as np
import pytest

from rigs import dump_model, load_rig
from rigs.geometry.polyline import at_shares
from rigs.sections.room import WalkPath
from sessions.formats.truth import MisnumberedTruthError, read_truth
from sessions.session import open_session
from tests.support.folders import make_session


def test_truth_is_checked_against_the_repetitions_parity(tmp_path):
    make_session(
        tmp_path,
        *(f"user1/wifi/user1-1-{n}-r1.dat" for n in (1, 2, 3)),
        "user1/track_groundTruth/x",
    )
    forwards = np.linspace([1, 1, 0], [5.5, 3.5, 0], 40)
    np.save(tmp_path / "user1/track_groundTruth/user1-1-1.npy", forwards[:, :2].T)
    np.save(tmp_path / "user1/track_groundTruth/user1-1-2.npy", forwards)
    first, second, third = open_session(tmp_path)
    np.testing.assert_allclose(read_truth(first).positions, forwards[:, :2])
    with pytest.raises(MisnumberedTruthError, match=r"user1-1-2\.npy"):
        read_truth(second)
    assert read_truth(third) is None


@pytest.mark.parametrize("repetition", [1, 2])
@pytest.mark.parametrize("path", load_rig("laboratory").paths)
def test_a_reversed_walk_is_misnumbered_on_every_path_and_a_noisy_one_is_not(
    tmp_path, path, repetition
):
    name = f"user1-{path}-{repetition}"
    file = f"user1/track_groundTruth/{name}.npy"
    [trial] = open_session(make_session(tmp_path, f"user1/wifi/{name}-r1.dat", file))
    walk = at_shares(trial.rig.paths[path].route(repetition), np.linspace(-0.2, 1.2, 200))
    walk += np.random.default_rng(path).normal([0.2, -0.1], 0.05, walk.shape)
    np.save(tmp_path / file, walk)
    np.testing.assert_array_equal(read_truth(trial).positions, walk)
    np.save(tmp_path / file, walk[::-1])
    with pytest.raises(MisnumberedTruthError):
        read_truth(trial)


def test_a_path_that_comes_back_along_itself_is_the_same_in_both_directions(tmp_path):
    file = "user1/track_groundTruth/user1-1-1.npy"
    make_session(tmp_path, "user1/wifi/user1-1-1-r1.dat", file)
    there_and_back = WalkPath(points=[(1, 1), (5, 1), (1, 1.1)])
    rig = load_rig("laboratory").model_copy(update={"paths": {1: there_and_back}})
    (tmp_path / "rig.yaml").write_text(dump_model(rig))
    walk = at_shares(there_and_back.route(2), np.linspace(0, 1, 100))
    np.save(tmp_path / file, walk)
    np.testing.assert_array_equal(read_truth(open_session(tmp_path)["user1-1-1"]).positions, walk)
