"""Whether M2 and M4 can learn at all, on a processor and in minutes.

    python -m benchmarks.networks STUDY [--models m2 m4] [--steps 60] [--every 2] [--rate 0.001]

STUDY holds walks on the laboratory's nine paths. Each network learns four people from pooled
acoustic spectra of paths 2-7, and is then shown the other paths. This looks for faults, and is far
too small to rank models.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from xgait_proc import load_inputs
from xgait_proc.learning.models.networks.catalogue import ARCHITECTURES
from xgait_proc.learning.models.networks.network import Network

PEOPLE = ["1", "2", "3", "4"]
LEARNT_PATHS = list("234567")
BINS = 24
BATCH = 12


def trained(name: str, images: np.ndarray, people: np.ndarray, steps: int, rate: float) -> Network:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    shapes = {"acoustic": images.shape[1:]}
    network = Network(ARCHITECTURES[name][0](shapes), shapes, len(PEOPLE))
    optimiser = torch.optim.Adam(network.parameters(), rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        rows = rng.choice(len(images), BATCH, replace=False)
        optimiser.zero_grad()
        logits, _ = network({"acoustic": images[rows]})
        functional.cross_entropy(logits, torch.from_numpy(people[rows])).backward()
        optimiser.step()
        schedule.step()
    return network.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("--models", nargs="+", default=["m2", "m4"])
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--every", type=int, default=2, help="keep one frame in so many")
    parser.add_argument("--rate", type=float, nargs="+", default=[1e-3], help="learning rates")
    options = parser.parse_args()
    settings = {"input": "doppler", "links": "acoustic", "bins": BINS, "where": {"user": PEOPLE}}
    inputs = load_inputs(options.study, "user", jobs=1, **settings)
    images = np.ascontiguousarray(inputs.x[:, :, :: options.every])
    learnt = np.isin(inputs.labels("path"), LEARNT_PATHS)
    for name in options.models:
        for rate in options.rate:
            network = trained(name, images[learnt], inputs.y[learnt], options.steps, rate)
            with torch.no_grad():
                right = network({"acoustic": images})[0].argmax(1).numpy() == inputs.y
            print(
                f"{name} at a rate of {rate:g}: {right[learnt].mean():.0%} of {learnt.sum()} "
                f"learnt walks, and {right[~learnt].mean():.0%} of {(~learnt).sum()} others",
                flush=True,
            )


if __name__ == "__main__":
    main()
