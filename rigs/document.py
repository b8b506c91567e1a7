"""Reads hand-written YAML into strict models, and ties every complaint to a line."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, TypeVar
from unicodedata import normalize

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from rigs.complaints import causes, explain
from rigs.errors import XgaitError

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
            errors = causes(refusal.errors(), model)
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
        raise XgaitError(_syntax_problem(file, error)) from None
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


def _syntax_problem(file: Path, error: yaml.MarkedYAMLError) -> str:
    """Name the line and the likely slip, in place of the parser's account of its state."""
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    context = error.context or ""
    problem = error.problem or ""
    began = error.context_mark.line + 1 if error.context_mark else line
    if "flow" in context or "quoted" in context:
        line = began
        advice = "A bracket or quote on this line is not closed, or a comma is missing."
    elif "simple key" in context:
        line = began
        advice = "Write 'key: value' with a space after the colon, or start a note with '#'."
    elif r"'\t'" in problem:
        advice = "Indent with spaces, not tabs."
    elif "block" in context:
        advice = "Indent with spaces, and by the same amount for all keys of one section."
    elif "mapping values" in problem:
        advice = (
            "This line is indented too far, its text has a colon and needs quotes, or the line "
            "above is not 'key: value'. Start a title or note with '#'."
        )
    else:
        advice = f"The parser says: {problem}. Write 'key: value', and quote unusual text."
    return (
        f"{file}:{line}: not valid YAML. {advice} "
        "In pasted text, retype no-break spaces and remove code fences."
    )


def _read_small(file: Path) -> bytes:
    if not file.is_file():
        raise XgaitError(f"{file}: no such file. Check the path.")
    if (size := file.stat().st_size) > MAX_BYTES:
        raise XgaitError(f"{file}: {size} bytes is over the limit of {MAX_BYTES}. Check the path.")
    return file.read_bytes()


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
