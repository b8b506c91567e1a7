"""Finds a user's own files that Python would import in place of one of xgait's packages."""

import warnings
from importlib.util import find_spec
from pathlib import Path

_NEEDED = ("rigs", "sessions")
_OTHERS = ("acquire", "calibration", "operator_tui", "sim", "xgait_cli")
PACKAGES = (*_NEEDED, *_OTHERS, "xgait_proc")


def report_shadowing() -> None:
    """Raise if a package that processing needs is hidden, and warn if any other is.

    The error is an `ImportError`, because `XgaitError` is in a package that may be hidden.
    """
    if problems := _describe_hidden(_NEEDED):
        raise ImportError(problems)
    if problems := _describe_hidden(_OTHERS):
        warnings.warn(problems, stacklevel=3)


def _describe_hidden(packages: tuple[str, ...]) -> str:
    root = Path(__file__).parents[1]
    lines = []
    for package in packages:
        spec = find_spec(package)
        if spec is None or spec.origin is None:
            continue
        found = Path(spec.origin)
        if found.name == "__init__.py":
            found = found.parent
        if found.resolve() != (root / package).resolve():
            lines.append(f"{found} hides xgait's own '{package}' package. Rename or move it.")
    return "\n".join(lines)
