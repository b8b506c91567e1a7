"""Reads hand-written YAML into strict models, and ties every complaint to a line."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin
from unicodedata import normalize

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from rigs.errors import XgaitError, suggest

MAX_BYTES = 1_000_000
MAX_VALUES = 100_000
MAX_DEPTH = 20
MAX_CHARACTERS = 10 * MAX_BYTES
"""The limit on a file's text once its aliases are expanded."""
PROBLEMS_SHOWN = 20

Key = Sequence[str | int]
Model = TypeVar("Model", bound=BaseModel)


def formats_up_to(latest: int) -> AfterValidator:
    """Return the validator of a `format` key that may be anything from 1 to `latest`."""

    def check(version: int) -> int:
        if version > latest:
            raise ValueError(f"format {version} is newer than this xgait reads; upgrade xgait")
        if version < 1:
            raise ValueError(f"there is no format {version}; write 'format: 1'")
        return version

    return AfterValidator(check)


Format = Annotated[int, formats_up_to(1)]
"""The version of a stored file, so that one from a later release is refused and not misread."""


class StrictModel(BaseModel):
    """Immutable data that refuses unknown keys. The letter case of a key does not matter."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _fold_case(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = cls.model_fields
        return {str(k).lower() if str(k).lower() in known else k: v for k, v in data.items()}


@dataclass(frozen=True)
class Document:
    """A YAML file's values and the line of each key.

    Scalars stay text until a model types them, so `no`, `010` and `1:30` never turn into
    something the writer did not mean.
    """

    file: Path
    data: Any
    lines: dict[tuple[str, ...], int]

    def locate(self, key: Key) -> str:
        """Return `file:line: dotted.key`, at the deepest part of the key that the file has."""
        parts = tuple(str(part).lower() for part in key)
        while parts and parts not in self.lines:
            parts = parts[:-1]
        place = str(self.file)
        if parts in self.lines:
            place += f":{self.lines[parts]}"
        dotted = ".".join(f"{part!s:.80}" for part in key if part != "[key]")
        return f"{place}: {dotted}" if dotted else place

    def validate(self, model: type[Model], under: Key = ()) -> Model:
        """Build the model from the whole file or one key of it, reporting every problem at once."""
        data = self.data
        for part in under:
            data = data[part]
        try:
            return model.model_validate(data)
        except ValidationError as refusal:
            errors = refusal.errors()
            # A later format explains every other complaint.
            about_format = [error for error in errors if error["loc"] == ("format",)]
            if about_format:
                errors = about_format
            problems = [
                f"{self.locate([*under, *error['loc']])}: {explain(error, model)}"
                for error in errors[:PROBLEMS_SHOWN]
            ]
            if len(errors) > PROBLEMS_SHOWN:
                problems.append(f"{self.file}: and {len(errors) - PROBLEMS_SHOWN} more problems.")
            raise XgaitError("\n".join(problems)) from None


def read_document(file: Path) -> Document:
    """Parse a YAML file, refusing repeated keys and anything past the size limits."""
    try:
        root = _Composer(file).get_single_node()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise XgaitError(
            f"{file}:{line}: not valid YAML: {error.problem}. "
            "Indent with spaces, write 'key: value', and start a title or note with '#'. "
            "In pasted text, retype no-break spaces and remove code fences."
        ) from None
    except yaml.YAMLError:
        raise XgaitError(f"{file}: not UTF-8 text. Save it again as UTF-8.") from None
    if root is None:
        raise XgaitError(f"{file}: the file is empty. See the docs for an example.")
    builder = _Builder(file)
    return Document(file, builder.build(root, ()), builder.lines)


def read_json_document(file: Path) -> Document:
    """Parse a JSON file. Complaints name keys but no lines."""
    try:
        return Document(file, json.loads(_read_small(file)), {})
    except (ValueError, RecursionError) as error:
        raise XgaitError(f"{file}: not valid JSON: {error}. Correct or restore the file.") from None


def load_model(file: Path, model: type[Model]) -> Model:
    """Read a YAML file into a model."""
    return read_document(file).validate(model)


def dump_model(model: BaseModel) -> str:
    """Return YAML that loads back to an equal model, with its defaults spelt out."""
    data = _plain(model.model_dump(exclude_none=True))
    return yaml.safe_dump(data, sort_keys=False, default_flow_style=None, allow_unicode=True)


def explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    """Reword one of pydantic's complaints for someone who is editing the file."""
    value = error["input"]
    match error["type"]:
        case "extra_forbidden":
            *parents, key = error["loc"]
            key = f"{key!s:.80}"
            return f"unknown key '{key}'. {suggest(key, _keys_at(model, parents))}"
        case "missing":
            return "this key is required; add it."
        case "value_error":
            return error["msg"].removeprefix("Value error, ")
        case "model_type" | "dict_type":
            return f"expected 'key: value' lines here, not {value!r:.60}."
        case "tuple_type" | "list_type":
            return f"expected a list such as [a, b], not {value!r:.60}."
    return f"{error['msg']}, not {value!r:.60}."


def _read_small(file: Path) -> bytes:
    if not file.is_file():
        raise XgaitError(f"{file}: no such file. Check the path.")
    if (size := file.stat().st_size) > MAX_BYTES:
        raise XgaitError(f"{file}: {size} bytes is over the limit of {MAX_BYTES}. Check the path.")
    return file.read_bytes()


def _keys_at(model: type[BaseModel], parents: Key) -> list[str]:
    """Return the field names of the model that sits at a key."""
    entries = 0
    for part in parents:
        if entries:  # an entry's name or index, which is not a field even if spelt like one
            entries -= 1
        elif field := model.model_fields.get(str(part)):
            inner = _inner_model(field.annotation)
            if inner:
                model, entries = inner
    return list(model.model_fields)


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


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, int | float | None) else str(value)


class _Composer(yaml.SafeLoader):
    """Stops parsing as soon as a file is too deep or holds too much."""

    def __init__(self, file: Path) -> None:
        super().__init__(_read_small(file))
        self._file = file
        self._depth = 0
        self._count = 0

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        is_key = isinstance(parent, yaml.MappingNode) and index is None
        if not is_key:
            self._count += 1
        if self._depth > MAX_DEPTH:
            raise XgaitError(f"{self._file}: nested deeper than {MAX_DEPTH} levels. Flatten it.")
        if self._count > MAX_VALUES:
            raise XgaitError(f"{self._file}: more than {MAX_VALUES} values. Check the path.")
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node


class _Builder:
    """Turns YAML nodes into plain values, counting them so that aliases cannot explode."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self.lines: dict[tuple[str, ...], int] = {(): 1}
        self.count = 0
        self.characters = 0

    def build(self, node: yaml.Node, key: tuple[str, ...], depth: int = 0) -> Any:
        """Return a node's value with its scalars as text, and note the line of each key."""
        self.count += 1
        self.characters += len(node.value) + sum(map(len, key[-1:]))
        if self.count > MAX_VALUES or depth > MAX_DEPTH or self.characters > MAX_CHARACTERS:
            raise XgaitError(
                f"{self.file}:{node.start_mark.line + 1}: more than {MAX_VALUES} values, "
                f"{MAX_DEPTH} levels or {MAX_CHARACTERS} characters once aliases are expanded. "
                "Remove the nested aliases."
            )
        self.lines.setdefault(key, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            self._refuse_decimal_commas(node)
            return [
                self.build(item, (*key, str(i)), depth + 1) for i, item in enumerate(node.value)
            ]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, key, depth + 1)
        return None if node.tag.endswith(":null") else normalize("NFC", node.value)

    def _refuse_decimal_commas(self, node: yaml.Node) -> None:
        """Refuse `[4,5, 0]`, which would pass for three numbers though its spacing says two."""
        pairs = [(a, b) for a, b in pairwise(node.value) if isinstance(b, yaml.ScalarNode)]
        tight = [(a, b) for a, b in pairs if b.start_mark.index - a.end_mark.index == 1]
        if len(tight) == len(pairs):  # no comma has a space after it, so the spacing says nothing
            return
        for a, b in tight:
            if str(a.value).lstrip("-").isdecimal() and b.value.isdecimal():
                raise XgaitError(
                    f"{self.file}:{a.start_mark.line + 1}: '{a.value},{b.value}' could be one "
                    "number or two. Use decimal points, and a space after every comma."
                )

    def _mapping(self, node: yaml.Node, key: tuple[str, ...], depth: int) -> dict[str, Any]:
        """Return a mapping with its `<<` merges applied, refusing a repeated key."""
        merged: dict[str, Any] = {}
        values: dict[str, Any] = {}
        seen: dict[str, int] = {}
        for name_node, value_node in node.value:
            name = name_node.value
            line = name_node.start_mark.line + 1
            if not isinstance(name, str):
                raise XgaitError(f"{self.file}:{line}: a key must be a plain word or number.")
            if name == "<<" and isinstance(value_node, yaml.MappingNode):
                merged |= self.build(value_node, key, depth)
                continue
            folded = name.lower()
            if name.isdecimal():
                folded = name.lstrip("0") or "0"
            if folded in seen:
                raise XgaitError(
                    f"{self.file}:{line}: repeated key '{name}', first given on line "
                    f"{seen[folded]}. Remove or rename one."
                )
            seen[folded] = line
            self.lines[*key, folded] = line
            values[normalize("NFC", name)] = self.build(value_node, (*key, folded), depth)
        return merged | values
