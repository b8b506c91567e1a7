"""The files that say what an export holds: datasheet, index, Croissant and checksums."""

import json
import re
from collections.abc import Mapping
from pathlib import Path

import jinja2

from sessions.storage.atomic import checksum, write_atomically
from sessions.storage.manifest import published_files, write_manifest
from xgait_proc.export.choices import CHOICES_FILE, SENSITIVE, ExportOptions
from xgait_proc.export.croissant import INDEX_FILE, croissant
from xgait_proc.export.inventory import Inventory
from xgait_proc.export.speech import cutoff_hz

DATASHEET_FILE, CROISSANT_FILE = "DATASHEET.md", "croissant.json"


def describe_export(folder: Path, choices: ExportOptions, known: Mapping[str, str]) -> Inventory:
    """Write them afresh from what the folder holds.

    :param known: checksums by path that need not be worked out again.
    """
    inventory, stale = Inventory(folder), {CHOICES_FILE, INDEX_FILE, DATASHEET_FILE, CROISSANT_FILE}
    write_atomically(folder / CHOICES_FILE, choices.model_dump_json(indent=1) + "\n")
    write_atomically(folder / DATASHEET_FILE, _datasheet(inventory, choices))
    if "dataset" in choices.formats:
        index = inventory.index()
        index.write_csv(folder / INDEX_FILE)
        metadata = croissant(inventory, choices, index.header, checksum(folder / INDEX_FILE))
        write_atomically(folder / CROISSANT_FILE, json.dumps(metadata, indent=1) + "\n")
    digests = {
        path: known[path] if path in known and path not in stale else checksum(folder / path)
        for path in published_files(folder)
    }
    write_manifest(folder, digests)
    return inventory


def _datasheet(inventory: Inventory, choices: ExportOptions) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("xgait_proc.export"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=_as_text,
    )
    return templates.get_template(DATASHEET_FILE).render(
        inventory=inventory, choices=choices, sensitive=SENSITIVE, cutoff_hz=cutoff_hz
    )


def _as_text(value: object) -> str:
    """Names and labels must not turn into markup."""
    return re.sub(r"([\\`*<>\[\]|#&])", r"\\\1", " ".join(str(value).split()))
