"""The files that say what an export holds: datasheet, index, Croissant and checksums."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

import jinja2

from sessions.storage.atomic import checksum, write_atomically
from sessions.storage.manifest import published_files, write_manifest
from xgait_proc.derived.exports import OPTIONS_FILE
from xgait_proc.export.choices import SENSITIVE, ExportOptions
from xgait_proc.export.croissant import INDEX_FILE, croissant
from xgait_proc.export.inventory import Inventory

DATASHEET_FILE = "DATASHEET.md"
CROISSANT_FILE = "croissant.json"
DESCRIPTION_FILES = (DATASHEET_FILE, INDEX_FILE, CROISSANT_FILE)


def descriptions(inventory: Inventory, choices: ExportOptions) -> dict[str, str]:
    """Return the text of the datasheet, the index and the Croissant metadata, by file name."""
    texts = {DATASHEET_FILE: _datasheet(inventory, choices)}
    if "dataset" in choices.formats:
        index = inventory.index()
        texts[INDEX_FILE] = index.csv_text()
        digest = hashlib.sha256(texts[INDEX_FILE].encode()).hexdigest()
        metadata = croissant(inventory, choices, index.header, digest)
        texts[CROISSANT_FILE] = json.dumps(metadata, indent=1) + "\n"
    return texts


def describe_export(folder: Path, choices: ExportOptions, known: Mapping[Path, str]) -> Inventory:
    """Write the descriptions, the options and the checksums of a new export.

    :param known: the checksums that have been computed already.
    """
    inventory = Inventory(folder)
    write_atomically(folder / OPTIONS_FILE, choices.model_dump_json(indent=1) + "\n")
    for name, text in descriptions(inventory, choices).items():
        write_atomically(folder / name, text)
    digests = {
        name: known.get(folder / name) or checksum(folder / name)
        for name in published_files(folder)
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
        inventory=inventory, choices=choices, sensitive=SENSITIVE
    )


def _as_text(value: object) -> str:
    """Escape a value, so that names and labels do not turn into markup."""
    return re.sub(r"([\\`*<>\[\]|#&])", r"\\\1", " ".join(str(value).split()))
