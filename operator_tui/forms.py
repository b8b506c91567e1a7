"""Reads what the operator types into the same models that files are read into."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from rigs import XgaitError
from rigs.complaints import explain

MAX_RANGE = 10_000

Model = TypeVar("Model", bound=BaseModel)


def build_model(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Build a model from the fields that are not empty."""
    try:
        return model.model_validate({key: value for key, value in values.items() if value})
    except ValidationError as refusal:
        error = refusal.errors()[0]
        field = "".join(f"{part}: ".replace("_", " ") for part in error["loc"][:1])
        raise XgaitError(field + explain(error, model)) from None


def parse_list(text: str) -> list[str]:
    """Split text such as `1-3, 7` or `sit walk_left` into separate entries."""
    entries = []
    for word in re.findall(r"[^\s,;]+", re.sub(r"\s*-\s*", "-", text)):
        if not (match := re.fullmatch(r"(\d{1,9})-(\d{1,9})", word)):
            entries.append(word)
        elif 0 <= int(match[2]) - int(match[1]) < MAX_RANGE:
            entries += map(str, range(int(match[1]), int(match[2]) + 1))
        else:
            raise XgaitError(f"'{word}' must run upwards, over fewer than {MAX_RANGE} numbers.")
    return entries


def parse_labels(text: str) -> dict[str, str]:
    """Read text such as `bag=none, hat=wool` as labels."""
    labels = {}
    for part in filter(str.strip, text.split(",")):
        key, _, value = (piece.strip() for piece in part.partition("="))
        if not value:
            raise XgaitError(f"Write '{key}' as name=value, such as bag=none.")
        labels[key] = value
    return labels
