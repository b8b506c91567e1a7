"""`python -m xgait_cli`, which behaves as the `xgait` command does."""

import sys
from pathlib import Path

from xgait_cli import main

# `python -m` searches the working folder first, where a user's sessions.py would hide ours.
if not sys.flags.safe_path and Path(sys.path[0]).resolve() != Path(__file__).resolve().parents[1]:
    del sys.path[0]

main()
