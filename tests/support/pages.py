"""Runs the commands that a page of the manual shows, in its order, in the current folder."""

import re
import shlex
from pathlib import Path

from typer.testing import CliRunner

from tests.support.paths import DOCS
from xgait_cli import build_app

# What a bare folder cannot give, and the tests that cover the command instead.
NEEDS_MORE = {
    "xgait console": "a terminal: tests/system/operator_tui",
    "xgait demo": "a process of its own: tests/docs/test_tutorial.py",
    "xgait live": "a sound card or a board: tests/system/acquire/test_live.py",
    "xgait node": "a host: tests/system/acquire/test_deploy.py",
    "--pose-model": "trained weights: tests/unit/calibration/truth/test_keypoints.py",
}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)


def commands(page):
    """Each line as it is typed: with no remark, and none of the options in square brackets."""
    text = (DOCS / page).read_text(encoding="utf-8")
    fenced = re.sub(r"(?ms)^```\w*\n(.*?)^```", lambda m: re.sub("(?m)^", "    ", m[1]), text)
    lines = re.findall(r"^ {4,}(?:\$ )?((?:xgait|printf) .*?)(?: {2,}.*)?$", fenced, re.M)
    return [
        line if line.startswith("printf") else re.sub(r" \[.*?\]|\.\.\.", "", line)
        for line in lines
        if not any(part in line for part in NEEDS_MORE)
    ]


def run_page(page, names=None, additions=None, status=0):
    """Return what each command printed.

    :param names: what to type for each placeholder; a list gives one for each use.
    :param additions: by a word of the command, further arguments, mostly to make it quick.
    :param status: the exit status of every command, or None if it does not matter.
    """
    printed = []
    for line in commands(page):
        words = shlex.split(line)
        words, target = (words[:-2], words[-1]) if ">" in words else (words, None)
        if words[0] == "printf":
            Path(target).write_text(words[1].replace("\\n", "\n"))
            continue
        typed = [(names or {}).get(word, word) for word in words[1:]]
        typed = [word.pop(0) if isinstance(word, list) else word for word in typed]
        typed += [more for word in words for more in (additions or {}).get(word, "").split()]
        result = CliRunner().invoke(build_app(), list(map(str, typed)), catch_exceptions=False)
        assert status in (result.exit_code, None), f"{line}\n{result.output}"
        printed.append(result.stdout)
        if target:
            Path(target).write_text(result.stdout)
    return printed
