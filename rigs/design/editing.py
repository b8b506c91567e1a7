"""Changes positions in a rig file, and leaves every other byte as its writer typed it."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from rigs.document import load_model
from rigs.errors import XgaitError
from rigs.geometry.spots import Spot
from rigs.loading import BUNDLED
from rigs.rig import Rig


def moved_rig(rig: Rig, spots: Iterable[Spot]) -> Rig:
    """Return the rig with these positions in it."""
    data = rig.model_dump(exclude_unset=True)
    for key, position in spots:
        data = _replaced(data, key, position)
    return Rig.model_validate(data)


def is_editable(file: Path) -> bool:
    """Return whether xgait may change this file. It never changes a bundled rig or a scenario."""
    return file.suffix.lower() != ".json" and file.resolve().parent != BUNDLED.resolve()


def moved_text(file: Path, spots: list[Spot]) -> bytes:
    """Return the file's content with these positions in it."""
    expected = moved_rig(load_model(file, Rig), spots)
    raw = file.read_bytes()
    encoding = yaml.SafeLoader(raw).encoding
    text = raw.decode(encoding)
    root = yaml.compose(text, yaml.SafeLoader)
    edits: dict[tuple[int, int], str] = {}
    for key, position in spots:
        node = _node_at(root, key) if root else None
        if node:
            # Adding zero turns -0.0 into 0.0.
            edits |= _edits(node, [f"{value + 0.0:.10g}" for value in position], text)
    for (start, end), new in sorted(edits.items(), reverse=True):
        text = text[:start] + new + text[end:]
    content = text.encode(encoding)
    with TemporaryDirectory() as folder:
        edited = Path(folder, file.name)
        edited.write_bytes(content)
        if load_model(edited, Rig) != expected:
            raise XgaitError(
                f"{file}: some of the positions to change are shared through YAML anchors "
                "(& and *), so they cannot move separately. Write each one out."
            )
    return content


def _edits(node: yaml.Node, numbers: list[str], text: str) -> dict[tuple[int, int], str]:
    """Return the new text for each (start, end) of a list's numbers, adding a missing height."""
    spans = [(item.start_mark.index, item.end_mark.index) for item in node.value]
    edits = dict(zip(spans, numbers, strict=False))
    if len(numbers) > len(spans):
        start = spans[-1][0]
        newline = "\r\n" if "\r\n" in text else "\n"
        if getattr(node, "flow_style", True):
            separator = ", "
        else:
            line_start = text.rfind("\n", 0, start) + 1
            separator = newline + text[line_start:start]
        edits[spans[-1]] += separator + numbers[-1]
    return edits


def _node_at(node: yaml.Node, key: tuple[str | int, ...]) -> yaml.Node | None:
    """Return the YAML node at a key, whatever its letter case and leading zeros."""
    for part in key:
        if isinstance(node, yaml.SequenceNode):
            node = node.value[int(part)]
            continue
        children = {name.value.lower().lstrip("0"): value for name, value in node.value}
        if not (child := children.get(str(part).lstrip("0"))):
            return None
        node = child
    return node


def _replaced(data: Any, key: tuple[str | int, ...], value: Any) -> Any:
    """Return a copy of nested data with the value at a key replaced."""
    if not key:
        return value
    copy: Any = dict(data) if isinstance(data, dict) else list(data)
    copy[key[0]] = _replaced(copy[key[0]], key[1:], value)
    return copy
