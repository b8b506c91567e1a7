"""What results and exports hold of one participant, for a withdrawal."""

import json
from collections.abc import Iterable
from pathlib import Path

from rigs import XgaitError
from rigs.document import read_json_document
from rigs.scenario import SCENARIO_FILE
from sessions import layout
from sessions.people.withdrawal import Traces, is_trial_of, names_user
from sessions.storage.atomic import write_atomically
from sessions.storage.manifest import read_manifest
from xgait_proc.export.choices import ARRAYS_FOLDER, CHOICES_FILE, ExportOptions

_BY_TRIAL = ("tracks", "pinned", "store", ARRAYS_FOLDER, f"*/{ARRAYS_FOLDER}")
_TABLES = ("trials.csv", "ignored.csv", "splits.csv", "predictions.csv", "inputs.csv")
_CACHES = ("features/*/*.safetensors", "features/spectra/*.npz", "fits/*")
"""Filed by digest, so any of them may be anyone's."""
_CARD = "model.json"
_POOLED = (_CARD, "weights.safetensors", "exemplars/*.safetensors", "results.json", "report.html")
"""Made from many people at once: to be rid of one of them, they must be made again."""


def is_export(folder: Path) -> bool:
    return (folder / CHOICES_FILE).is_file()


def find_derived(folder: Path, user: int) -> Traces:
    """Search the OUT of `process`, `evaluate`, `train` or `export`. Changes nothing."""

    def matching(patterns: Iterable[str]) -> list[Path]:
        return [file for pattern in patterns for file in folder.glob(pattern)]

    by_trial = matching(f"{place}/**/user*" for place in _BY_TRIAL)
    tables, caches = matching(_TABLES), matching(_CACHES)
    if (folder / layout.SESSION_FILE).exists():
        raise XgaitError(f"{folder} is a session. Give it as DIR, not as --results.")
    if not (tables or is_export(folder) or matching(["store", "features/spectra", "fits"])):
        raise XgaitError(f"{folder} holds no results of xgait. Give the folder that was --out.")
    found = Traces(folder, [file for file in by_trial if is_trial_of(file, user)])
    is_named = any(names_user(table.read_text("utf-8", "replace"), user) for table in tables)
    # Without a table, as in an export, nothing tells whom the figures show.
    if found.paths or is_named or not tables:
        pairs = [(pdf, pdf.with_suffix(".csv")) for pdf in matching(["figures/*.pdf"])]
        found.paths += [file for pair in pairs if pair[1].exists() for file in pair]
        found.paths += matching(_POOLED) + tables
    elif (folder / _CARD).exists() and read_json_document(folder / _CARD).data.get("adapted_from"):
        found.unreached.append(f"{folder} was adapted from another model. Delete it if that goes.")
    found.paths += caches
    return found


def describe_again(export: Path, user: int) -> None:
    """Bring an export's counts, lists and checksums in line with what is left in it."""
    from xgait_proc.export.description import describe_export  # slow to load, and seldom needed

    known = read_manifest(export)
    for file in [*export.glob(SCENARIO_FILE), *export.glob(f"*/{SCENARIO_FILE}")]:
        scenario = read_json_document(file).data
        scenario["users_list"] = [number for number in scenario["users_list"] if number != user]
        write_atomically(file, json.dumps(scenario) + "\n")
    edited = (SCENARIO_FILE, layout.PARTICIPANTS_FILE)
    known = {path: digest for path, digest in known.items() if not path.endswith(edited)}
    describe_export(
        export, read_json_document(export / CHOICES_FILE).validate(ExportOptions), known
    )
