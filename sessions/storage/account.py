"""Where xgait keeps what belongs to this account rather than to a session."""

from pathlib import Path

import platformdirs


def state_folder() -> Path:
    """Return the folder of xgait's logs, and of its notes on what it has written."""
    return platformdirs.user_state_path("xgait", appauthor=False)
