"""Simulated recordings that every worker of a test run shares."""

import os
import shutil

from filelock import FileLock


def render_once(tmp_path_factory, name, render):
    """Return the folder that `render(folder)` filled. Tests must leave it as it is."""
    root = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        root = root.parent
    folder = root / name
    finished = root / f"{name}.finished"
    with FileLock(root / f"{name}.lock"):
        if not finished.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            render(folder)
            finished.touch()
    return folder
