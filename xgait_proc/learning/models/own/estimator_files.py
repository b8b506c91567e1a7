"""A fitted estimator as bytes, through skops, which builds only the types that we allow."""

import inspect
import pkgutil
from typing import Any

from rigs import import_extra
from xgait_proc.learning.models.own.reference import OwnModelError, explaining

_NUMERICAL_PACKAGES = {"sklearn", "scipy", "numpy"}
_SCORING_MODULES = ("sklearn.metrics.", "sklearn.feature_selection.")
_ADVICE = (
    "Build it from classes and functions with names, at the top level of a module. "
    "A lambda cannot be saved."
)


def encode_estimator(name: str, fitted: Any, template: Any) -> bytes:
    """Return the estimator as bytes, after checking that they can be read again."""
    with explaining(f"{name} cannot be saved", _ADVICE):
        content = import_extra("skops.io", "learn").dumps(fitted)
    decode_estimator(name, content, template)
    return content


def decode_estimator(name: str, content: bytes, template: Any) -> Any:
    """Rebuild an estimator from the parts of the user's own, and from numerical libraries.

    :param template: the unfitted estimator that the user's code makes, if that is at hand.
    """
    skops = import_extra("skops.io", "learn")
    with explaining(f"{name} cannot be saved and read again", _ADVICE):
        own = set(skops.get_untrusted_types(data=skops.dumps(template)))
        packages = _NUMERICAL_PACKAGES | {each.partition(".")[0] for each in own} - {"builtins"}
        needed = skops.get_untrusted_types(data=content)
        if foreign := [each for each in needed if each not in own and not _is_safe(each, packages)]:
            raise OwnModelError(
                f"The saved {name} holds {foreign[0]}, which is no part of the code at hand. Name "
                "the code that makes it with --model MODULE:NAME, and keep only arrays, numbers "
                "and estimators in a fitted model."
            )
        return skops.loads(content, trusted=needed)


def _is_safe(qualified_name: str, packages: set[str]) -> bool:
    """Allow classes of these packages. A function could be called with any argument."""
    if qualified_name.partition(".")[0] not in packages:
        return False
    return qualified_name.startswith(_SCORING_MODULES) or inspect.isclass(
        pkgutil.resolve_name(qualified_name)
    )
