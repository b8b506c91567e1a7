"""Writes a rig as a commented file, and the JSON Schema for editing one, from the models."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

import yaml
from pydantic import BaseModel

from rigs.rig import Rig

SCHEMA_FILE = "rig.schema.json"
WIDTH = 100

_HEADER = f"""\
# yaml-language-server: $schema={SCHEMA_FILE}
# Lengths are metres; x and y lie on the floor and z points up.
# After editing, run 'xgait rig check' on this file, and 'xgait rig show' to see it.
"""


def rig_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Rig.model_json_schema()}
    return json.dumps(schema, indent=1) + "\n"


def rig_text(rig: Rig) -> str:
    """Return YAML with the keys that were set, each explained once, and a list of the others."""
    return _HEADER + "\n".join(_Writer().block(rig, "")) + "\n"


def section_text(rig: Rig, name: str) -> str:
    """Return one section as `rig_text` writes it, from its key on."""
    return "\n".join([f"{name}:", *_Writer().block(getattr(rig, name), "  ")]) + "\n"


class _Writer:
    """Writes a model as lines of YAML, and remembers which keys it has explained."""

    def __init__(self) -> None:
        self.explained: set[tuple[str, str | None]] = set()

    def block(self, model: BaseModel, indent: str) -> Iterator[str]:
        """Yield the lines of one model, and a comment that names its unset keys."""
        fields = type(model).model_fields
        given = [name for name in fields if _is_given(model, name)]
        for name in given:
            value = getattr(model, name)
            entries = _entries(value)
            nested = isinstance(value, BaseModel) and (not indent or _has_parts(value))
            if not indent and (nested or entries):
                yield ""
            about = fields[name].description
            if nested:
                yield from _comment(about or type(value).__doc__, indent)
                yield f"{indent}{name}:"
                yield from self.block(value, indent + "  ")
                continue
            line = f"{indent}{name}:" if entries else f"{indent}{name}: {_flow(value)}"
            with_comment = f"{line}  # {about}"
            if about and len(with_comment) <= WIDTH and "\n" not in about:
                line = with_comment
            else:
                yield from _comment(about, indent)
            if isinstance(value, BaseModel):
                yield from self._explain([value], indent)
            yield line
            yield from self._explain([v for _, v in entries], indent + "  ")
            yield from (f"{indent}  {lead} {_flow(entry)}" for lead, entry in entries)
        if others := [name for name in fields if name not in given]:
            if not indent:
                yield ""
            yield from _comment(f"Optional here: {', '.join(others)}.", indent)

    def _explain(self, models: list[Any], indent: str) -> Iterator[str]:
        """Describe the keys of entries that are written on one line each."""
        if not models or not isinstance(models[0], BaseModel):
            return
        yield from self._once("", type(models[0]).__doc__, indent)
        for name, field in type(models[0]).model_fields.items():
            if field.description:
                yield from self._once(f"  {name}: ", field.description, indent)

    def _once(self, lead: str, text: str | None, indent: str) -> list[str]:
        """Return the comment lines for a text, unless they have been written already."""
        if not text or (lead, text) in self.explained:
            return []
        self.explained.add((lead, text))
        return _comment(f"{lead}{text}", indent)


def _is_given(model: BaseModel, name: str) -> bool:
    return name in model.model_fields_set and getattr(model, name) not in (None, {}, ())


def _has_parts(model: BaseModel) -> bool:
    return any(isinstance(v, BaseModel) or _entries(v) for v in dict(model).values())


def _entries(value: Any) -> list[tuple[str, Any]]:
    """Return the items of a collection that get a line each, with what starts that line."""
    if isinstance(value, dict):
        return [(f"{_flow(key)}:", item) for key, item in value.items()]
    if isinstance(value, tuple) and value and isinstance(value[0], BaseModel):
        return [("-", item) for item in value]
    return []


def _flow(value: Any) -> str:
    # Inside a list, every value comes out on one line and is quoted as it needs.
    text = yaml.safe_dump(
        [_plain(value)], default_flow_style=True, width=1e9, allow_unicode=True, sort_keys=False
    )
    return text.strip()[1:-1]


def _plain(value: Any) -> Any:
    """Return the keys that were set as plain data, with whole numbers as integers."""
    if isinstance(value, BaseModel):
        return {name: _plain(item) for name, item in value if _is_given(value, name)}
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return list(map(_plain, value))
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, int | float | None) else str(value)


def _comment(text: str | None, indent: str) -> list[str]:
    if not text:
        return []
    lead = f"{indent}# "
    hanging = "    " if text.startswith(" ") else ""
    return textwrap.wrap(text, WIDTH, initial_indent=lead, subsequent_indent=lead + hanging)
