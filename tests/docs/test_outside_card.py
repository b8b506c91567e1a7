"""Runs the made-up card of the manual as an installed package, with no edit to xgait."""

import csv
import json
import os
import re
import tomllib

import numpy as np
import pytest

from rigs import dump_model
from rigs.geometry.links import path_lengths
from tests.support.paths import DOCS
from tests.support.signals import LAB, walk

PAGE = (DOCS / "how-to/add-a-card.md").read_text().partition("## Write a reader")[2]
BLOCKS = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL))
RIG = LAB.model_copy(update={"acoustic": None})
RECORD = np.dtype([("microseconds", "<u8"), ("sender", "S6"), ("iq", "<i2", (16, 2, 2))])
SENDER = b"secret"
PATHS = (1, 3, 4)


def acme_log(times, lengths, wavelength, rng):
    """A standing channel and one echo, with a new phase in every packet and junk at the guards."""
    standing, echo = rng.normal(size=(2, 16, 2, 2)) @ [1, 1j]
    values = 900 * standing + 200 * echo * np.exp(-2j * np.pi * lengths / wavelength)[:, None, None]
    values *= np.exp(2j * np.pi * rng.random((len(times), 1, 1)))
    values[:, [0, -1]] = 9000
    records = np.zeros(len(times), RECORD)
    records["microseconds"] = times * 1e6
    records["sender"] = SENDER
    records["iq"] = np.stack([values.real, values.imag], -1) + rng.normal(0, 8, (*values.shape, 2))
    return b"ACME" + records.tobytes()


@pytest.fixture(scope="module")
def lab(tmp_path_factory, xgait):
    """Install the card, write a study in its format, and return how to run commands beside it."""
    folder = tmp_path_factory.mktemp("acme")
    (folder / "acme_card.py").write_text(BLOCKS["python"])
    ((group, points),) = tomllib.loads(BLOCKS["toml"])["project"]["entry-points"].items()
    (info := folder / "acme_card-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme-card\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        f"[{group}]\n" + "\n".join(map("=".join, points.items()))
    )
    rng = np.random.default_rng(0)
    for user in (1, 2):
        (logs := folder / "study" / f"user{user}" / "wifi").mkdir(parents=True)
        for path in PATHS:
            positions, duration = walk(RIG.paths[path].route(1))
            times = np.arange(0, duration, 0.002)
            for link in RIG.links():
                lengths = path_lengths(positions(times), link.ends[None])[:, 0]
                log = acme_log(times, lengths, link.wavelength, rng)
                (logs / f"user{user}-{path}-1-{link.receiver}.acme").write_bytes(log)
    (folder / "study" / "rig.yaml").write_text(dump_model(RIG))
    environment = os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{os.getenv('PYTHONPATH', '')}"}

    def run(*arguments):
        return xgait(*arguments, cwd=folder, env=environment).stdout

    run.folder = folder
    return run


def test_inspect_names_the_card(lab):
    facts = json.loads(lab("inspect", "--json", "study/user1/wifi/user1-4-1-r1.acme"))
    assert facts["card"] == "acme" and facts["records"] > 1000


def test_its_walks_are_tracked_and_a_damaged_one_is_judged(lab):
    cut = lab.folder / "study/user2/wifi/user2-3-1-r1.acme"
    whole = cut.read_bytes()
    gap = slice(4 + 800 * RECORD.itemsize, 4 + 1400 * RECORD.itemsize)
    cut.write_bytes(whole[: gap.start] + whole[gap.stop :])
    lab("process", "study", "--out", "results", "--jobs", 1)
    cut.write_bytes(whole)
    with (lab.folder / "results" / "trials.csv").open() as table:
        rows = {row["trial"]: row for row in csv.DictReader(table)}
    assert "No packet for 1.2" in rows["user2-3-1"]["problems"]
    track = np.loadtxt(lab.folder / "results/tracks/user1-4-1.csv", delimiter=",", skiprows=1)
    assert track[-1, 1:3] == pytest.approx((3.25, 3.5), abs=0.3)


def test_it_is_evaluated(lab):
    printed = lab("evaluate", "study", "--task", "path", "--input", "motion", "--out", "scores")
    assert "%" in printed and (lab.folder / "scores" / "report.html").exists()


def test_an_export_keeps_its_values_and_not_its_sender(lab):
    lab("export", "study", "--out", "public", "--consented", 1, "--consented", 2)
    files = sorted((lab.folder / "public").rglob("*-r1.npz"))
    assert len(files) == 2 * len(PATHS)
    with np.load(files[0]) as arrays:
        assert arrays["values"].shape[1:3] == (16, 2)
        assert not any(SENDER in arrays[name].tobytes() for name in arrays)
