"""Changes positions in a rig file, and leaves every other byte as its writer typed it."""

import re
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from rigs.design.writing import section_text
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
    if not _reads_as(content, expected):
        raise XgaitError(
            f"{file}: some of the positions to change are shared through YAML anchors "
            "(& and *), so they cannot move separately. Write each one out."
        )
    return content


def filming_text(file: Path, planned: Rig) -> bytes:
    """Return the file's content with another plan of camera and tags.

    Only the numbers of a camera that has a position and an aim change. The list of tags is
    written anew.
    """
    before = load_model(file, Rig)
    raw = file.read_bytes()
    rewritten = [
        name for name in ("camera", "tags") if getattr(before, name) != getattr(planned, name)
    ]
    if before.camera and before.camera.facing and planned.camera and planned.camera.facing:
        position = Spot(("camera", "position"), planned.camera.position)
        raw = moved_text(file, [position, Spot(("camera", "facing"), planned.camera.facing)])
        rewritten = [name for name in rewritten if name != "camera"]
    encoding = yaml.SafeLoader(raw).encoding
    text = raw.decode(encoding)
    for name in rewritten:
        text = _with_section(text, name, section_text(planned, name))
    content = text.encode(encoding)
    if not _reads_as(content, planned):
        raise XgaitError(
            f"{file} cannot be edited safely. Give 'camera' and 'tags' lines of their own, "
            "without YAML anchors (& and *)."
        )
    return content


def _with_section(text: str, name: str, section: str) -> str:
    """Replace a top-level key and its indented lines, or add them at the end."""
    newline = "\r\n" if "\r\n" in text else "\n"
    section = section.replace("\n", newline)
    text = text if text.endswith("\n") else text + newline
    old = re.compile(rf"^{name} *:.*\n(?:(?:#.*\n|\r?\n)*[ \t]+\S.*\n)*", re.M | re.IGNORECASE)
    return old.sub(lambda _: section, text, 1) if old.search(text) else text + newline + section


def _reads_as(content: bytes, expected: Rig) -> bool:
    with TemporaryDirectory() as folder:
        edited = Path(folder, "rig.yaml")
        edited.write_bytes(content)
        try:
            return load_model(edited, Rig) == expected
        except XgaitError:
            return False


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
