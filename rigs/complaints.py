"""Rewords pydantic's complaints for someone who is editing a file."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from rigs.errors import nearest

Key = Sequence[str | int]

_OTHER_WORDS = {
    "acoustic": ("audio", "sound", "microphones"),
    "activities": ("activity", "actions", "gesture", "gestures", "tasks"),
    "camera": ("video",),
    "factors": ("location", "locations", "orientation", "orientations", "conditions"),
    "format": ("version",),
    "host": ("hostname", "ip", "address", "ssh"),
    "outline": ("size", "corners", "dimensions"),
    "packet_rate": ("rate", "sample_rate"),
    "paths": ("routes", "walks"),
    "points": ("route", "waypoints"),
    "position": ("pos", "location", "xyz"),
    "receivers": ("rx", "microphones", "mics"),
    "repetitions": ("reps", "repeat", "repeats", "trials"),
    "sample_rate": ("rate", "fs"),
    "tone": ("frequency", "freq"),
    "transmitter": ("tx", "speaker", "sender"),
    "users": ("participants", "subjects", "people"),
}
"""What people write for some of our keys."""

_BOUNDS = {
    "greater_than": ("gt", "more than {}"),
    "greater_than_equal": ("ge", "{} or more"),
    "less_than": ("lt", "less than {}"),
    "less_than_equal": ("le", "{} or less"),
}
_KINDS = {
    "bool": "true or false",
    "date": "a date such as 2025-03-31",
    "datetime": "a time such as 2025-03-31T14:00:00+01:00",
    "dict": "'key: value' lines",
    "finite": "a number",
    "float": "a number",
    "frozen": "a list such as [a, b]",
    "int": "a whole number",
    "list": "a list such as [a, b]",
    "path": "a file's path",
    "set": "a list such as [a, b]",
    "string": "a word or a line of text",
    "tuple": "a list such as [a, b]",
}
"""What was expected, by the first word of an error's type."""


def explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    """Say what is wrong with a value, and what to write."""
    kind = error["type"]
    context = error.get("ctx", {})
    value = error["input"]
    given = as_written(value)
    match kind:
        case "extra_forbidden":
            return _unknown_key(error["loc"], model)
        case "missing" if isinstance(error["loc"][-1], int):
            return f"{given} is too short; add the missing value."
        case "missing":
            return _missing_key(error["loc"], model)
        case "value_error" | "assertion_error":
            return str(context["error"])
        case "literal_error" | "enum":
            choices = context["expected"].replace("'", "")
            guess = nearest(str(value), re.split(r", | or ", choices))
            return f"{given} is not one of {choices}.{_guess(guess)}"
        case "too_short":
            problem = f"{given} is too short" if value else "this is empty"
            return f"{problem}; list {context['min_length']} or more."
        case "model_type":
            fields = _model_at(model, error["loc"]).model_fields
            keys = [name for name, field in fields.items() if field.is_required()] or list(fields)
            example = ", ".join(f"{name}: ..." for name in keys[:3])
            return f"expected 'key: value' lines such as {{{example}}}, not {given}."
        case "too_long":
            return f"{given} is too long; give {context['max_length']} values at most."
        case "string_too_short":
            return "this is empty; write some text."
        case "string_too_long":
            return f"{given} is too long; keep to {context['max_length']} characters."
        case "string_pattern_mismatch":
            return f"{given} has characters or a length that are not allowed here."
        case "multiple_of":
            return f"{given} is not allowed; give a multiple of {context['multiple_of']}."
        case _ if kind in _BOUNDS:
            name, wanted = _BOUNDS[kind]
            return f"{given} is out of range; give {wanted.format(f'{context[name]:.10g}')}."
    expected = _KINDS.get(kind.partition("_")[0])
    if expected is None:
        return f"{given} is not allowed here."
    if value is None:
        return f"nothing is given; write {expected}."
    return f"expected {expected}, not {given}.{_hint(expected, value)}"


def causes(errors: list[ErrorDetails], model: type[BaseModel]) -> list[ErrorDetails]:
    """Leave out the complaints that only follow from others."""
    # A later format explains every other complaint.
    if about_format := [e for e in errors if e["loc"] == ("format",) and e["type"] != "missing"]:
        return about_format
    containers = {error["loc"][:depth] for error in errors for depth in range(len(error["loc"]))}
    mistyped = {
        (*error["loc"][:-1], _meant(error["loc"], model))
        for error in errors
        if error["type"] == "extra_forbidden"
    }
    return [
        error
        for error in errors
        if not (error["type"] == "too_short" and error["loc"] in containers)
        and not (error["type"] == "missing" and error["loc"] in mistyped)
    ]


def as_written(value: Any) -> str:
    """Show a value as YAML has it, and not as Python does."""
    text = _flow(value)
    text = text if len(text) <= 60 else f"{text[:57]}..."
    is_word = isinstance(value, str) and not re.fullmatch(r"[-+]?[\d.]+", value)
    return repr(text) if is_word else text


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_flow, value))}]"
    return "nothing" if value is None else str(value)


def _hint(expected: str, value: Any) -> str:
    """Name the usual slip behind a value of the wrong kind."""
    if isinstance(value, list) and expected == _KINDS["dict"]:
        return " Give each entry a name or number, and a colon."
    if not isinstance(value, str):
        return ""
    if re.fullmatch(r"\w+:\S.*", value):
        return " Put a space after the colon."
    if re.fullmatch(r"\d+ ?(-|\.\.|to) ?\d+", value):
        return " Write a range out, as in [1, 2, 3]."
    if expected == _KINDS["list"] and len(value) < 40:
        return f" Write [{', '.join(re.split(r'[ ,;]+', value))}]."
    if re.fullmatch(r"-?\d+,\d+", value):
        return " Use a decimal point, and no separator for thousands."
    if re.fullmatch(r"-?[\d.]+( \d+)+", value):
        return " Put commas between the numbers."
    if re.fullmatch(r"-?[\d.]+ ?[^\d\s.]+", value):
        return " Leave out the unit: figures are in metres, seconds and hertz."
    return ""


def _guess(word: str | None) -> str:
    return f" Did you mean '{word}'?" if word else ""


def _unknown_key(key: Key, model: type[BaseModel]) -> str:
    *parents, last = key
    word = f"{last!s:.80}"
    here = _model_at(model, parents)
    advice = _guess(_meant(key, model))
    if not advice and re.fullmatch(r"\w+:\S.*", word):
        advice = " Put a space after the colon."
    elif not advice and (homes := _homes_of(word.lower(), model, parents)):
        advice = f" It belongs {' or '.join(homes)}; check its indentation."
    return f"unknown key '{word}'.{advice} Valid: {', '.join(here.model_fields)}."


def _missing_key(key: Key, model: type[BaseModel]) -> str:
    *parents, name = key
    if name == "format":
        return "this key is required; add the line 'format: 1'."
    field = _model_at(model, parents).model_fields.get(str(name))
    about = f" {field.description.splitlines()[0]}" if field and field.description else ""
    return f"this key is required; add it.{about}"


def _meant(key: Key, model: type[BaseModel]) -> str | None:
    """Return the key that an unknown one was most likely meant to be."""
    *parents, last = key
    word = str(last).lower()
    valid = list(_model_at(model, parents).model_fields)
    for name in valid:
        if word in _OTHER_WORDS.get(name, ()):
            return name
    is_misplaced = ":" in word or _homes_of(word, model, parents)
    return None if is_misplaced else nearest(word, valid)


def _homes_of(word: str, model: type[BaseModel], parents: Key) -> list[str]:
    """Say where a key would be valid if it were indented less, or one step more."""
    for depth in reversed(range(len(parents))):
        above = parents[:depth]
        if word in _model_at(model, above).model_fields:
            names = [str(part) for part in above if isinstance(part, str)]
            return [f"under '{names[-1]}'" if names else "at the top level"]
    return [
        f"under '{name}'"
        for name, inner in _sections(_model_at(model, parents))
        if word in inner.model_fields
    ]


def _sections(model: type[BaseModel]) -> Iterator[tuple[str, type[BaseModel]]]:
    for name, field in model.model_fields.items():
        inner = _inner_model(field.annotation)
        if inner and not inner[1]:
            yield name, inner[0]


def _model_at(model: type[BaseModel], parents: Key) -> type[BaseModel]:
    """Return the model that sits at a key, or else the nearest above it."""
    entries = 0
    for part in parents:
        if entries:  # an entry's name or index, which is not a field even if spelt like one
            entries -= 1
        elif field := model.model_fields.get(str(part)):
            inner = _inner_model(field.annotation)
            if inner:
                model, entries = inner
    return model


def _inner_model(annotation: Any) -> tuple[type[BaseModel], int] | None:
    """Return the model inside a type and how many containers wrap it, or None."""
    for argument in get_args(annotation):
        if found := _inner_model(argument):
            model, containers = found
            if get_origin(annotation) in (dict, list, tuple):
                containers += 1
            return model, containers
    is_model = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    return (annotation, 0) if is_model else None
