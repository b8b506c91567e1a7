import numpy as np
import pytest
import torch

from xgait_proc.learning.models.names import PUBLISHED
from xgait_proc.learning.models.networks.catalogue import ARCHITECTURES
from xgait_proc.learning.models.networks.network import Network

SHAPES = {"wifi": (2, 8, 16), "acoustic": (1, 8, 16)}


@pytest.mark.parametrize("name", PUBLISHED)
def test_gradients_reach_every_layer_and_samples_stay_apart(name):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    network = Network(ARCHITECTURES[name][0](SHAPES), SHAPES, 3).eval()
    batch = {
        part: rng.normal(size=(2, *shape)).astype(np.float32) for part, shape in SHAPES.items()
    }
    logits = network(batch)[0]
    torch.nn.functional.cross_entropy(logits, torch.tensor([0, 1])).backward()
    assert all(each.grad.any() and each.grad.isfinite().all() for each in network.parameters())

    # A sequence that ran along the batch's axis would mix the samples.
    alone = network({part: images[:1] for part, images in batch.items()})[0]
    assert torch.allclose(alone, logits[:1], atol=1e-5)

    # The published M4 gives its frames no positions, so it alone is blind to their order.
    backwards = network({part: images[:, :, ::-1].copy() for part, images in batch.items()})[0]
    assert torch.allclose(backwards, logits, atol=1e-6) == (name == "m4")
