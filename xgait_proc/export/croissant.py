"""Croissant 1.0 metadata, which describes a data set to catalogues and loaders."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from xgait_proc.export.choices import ExportOptions
from xgait_proc.export.inventory import Inventory, titles

INDEX_FILE = "index.csv"

_TERMS = """citeAs column equivalentProperty extract field fileObject fileProperty fileSet format
includes isLiveDataset jsonPath key md5 parentField path recordSet references regex repeated replace
samplingRate separator source subField transform"""
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
} | {term: f"cr:{term}" for term in _TERMS.split()}
_MEDIA_TYPES = {".wav": "audio/wav", ".mp4": "video/mp4", ".json": "application/json"}


def croissant(
    inventory: Inventory, choices: ExportOptions, index_columns: Sequence[str], index_sha256: str
) -> dict[str, Any]:
    """Return the JSON-LD document of an export."""
    index = {
        "@type": "cr:FileObject",
        "@id": INDEX_FILE,
        "name": INDEX_FILE,
        "contentUrl": INDEX_FILE,
        "encodingFormat": "text/csv",
        "sha256": index_sha256,
    }
    file_sets = [
        {
            "@type": "cr:FileSet",
            "@id": _identifier(f"{kind}-{pattern.rpartition('.')[2]}"),
            "name": _identifier(f"{kind}-{pattern.rpartition('.')[2]}"),
            "description": titles().get(kind, kind),
            "encodingFormat": _MEDIA_TYPES.get(
                PurePosixPath(pattern).suffix, "application/octet-stream"
            ),
            "includes": pattern,
        }
        for kind, holding in inventory.holdings.items()
        for pattern in sorted(holding.patterns)
    ]
    trials = {
        "@type": "cr:RecordSet",
        "@id": "trials",
        "name": "trials",
        "key": {"@id": "trials/id"},
        "field": [_field(column) for column in index_columns],
    }
    document = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": choices.name,
        "description": _summary(inventory),
        "version": "1.0.0",
        "datePublished": choices.made.isoformat(),
        "license": choices.licence,
        "url": choices.url,
        "creator": [{"@type": "sc:Person", "name": name} for name in choices.creators],
        "rai:personalSensitiveInformation": "A person's gait can identify them.",
        "distribution": [index, *file_sets],
        "recordSet": [trials],
    }
    return {key: value for key, value in document.items() if value}


def _summary(inventory: Inventory) -> str:
    kinds = ", ".join(titles().get(kind, kind) for kind in inventory.holdings)
    text = f"{len(inventory.trials)} wireless-sensing trials in the XGait layout"
    if inventory.simulated:
        text += f", {inventory.simulated} of them simulated"
    return f"{text}: {kinds}."


def _field(column: str) -> dict[str, Any]:
    return {
        "@type": "cr:Field",
        "@id": f"trials/{_identifier(column)}",
        "name": _identifier(column),
        "dataType": "sc:Integer" if column in ("user", "repetition") else "sc:Text",
        "source": {"fileObject": {"@id": INDEX_FILE}, "extract": {"column": column}},
    }


def _identifier(name: str) -> str:
    """Spell a name in ASCII, as Croissant requires."""
    return re.sub(r"[^\w.-]", lambda match: f"u{ord(match[0]):04x}", name, flags=re.ASCII)
