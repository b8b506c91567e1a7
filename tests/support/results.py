"""A small study from another tool, and the results that release 0.1.0 made of it."""

import shutil

from rigs import dump_model
from tests.support.paths import ROOT
from tests.support.signals import LAB, write_trial

LINKS = ("--links", "wifi/r1,wifi/r2", "--jobs", 1)


def write_study(folder, trials=("user1-4-1", "user2-4-1")):
    for name in trials:
        write_trial(folder, name)
    (folder / "rig.yaml").write_text(dump_model(LAB))
    return folder


def copy_old_results(out):
    """The report's pictures were cut out of the fixture, and most of its figures left out."""
    return shutil.copytree(ROOT / "tests/fixtures/0.1.0/results", out)


def visible(folder):
    """Each file's bytes by its path, without the ledger."""
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*")}
    return {
        name: file.read_bytes()
        for name, file in files.items()
        if file.is_file() and not name.startswith(".xgait")
    }
