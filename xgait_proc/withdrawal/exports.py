"""What an export holds of one participant. Its checksums show which files are xgait's."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from rigs.document import read_json_document
from rigs.scenario import SCENARIO_FILE
from sessions import layout
from sessions.formats.labels_csv import LABELS_FILE, remove_rows
from sessions.people.participants import read_participants
from sessions.people.withdrawal import Traces, erase_details, user_named_by
from sessions.storage.atomic import checksum, write_atomically
from sessions.storage.manifest import published_files, read_manifest, write_manifest
from xgait_proc.derived.exports import OPTIONS_FILE, export_summary
from xgait_proc.derived.ledger import FolderSummary
from xgait_proc.derived.registry import remember
from xgait_proc.export.choices import ARRAYS_FOLDER, ExportOptions
from xgait_proc.export.croissant import INDEX_FILE
from xgait_proc.export.description import DESCRIPTION_FILES, descriptions
from xgait_proc.export.inventory import Inventory
from xgait_proc.report.page import FIGURES_FOLDER
from xgait_proc.withdrawal.derived import may_hold, not_ours_to_delete
from xgait_proc.withdrawal.participant import Leaver


@dataclass
class ExportClearance:
    """The deletions in one export, after which it is described again."""

    traces: Traces
    user: int
    rooms: set[str]
    """The relative paths of the rooms that hold the participant."""
    summary: FolderSummary | None
    keys: set[str]
    edited: set[str]
    """The descriptions and figures that the user has changed."""

    def carry_out(self) -> None:
        export = self.traces.folder
        if self.summary:
            # It may have moved. The summary keeps the participant, who may be in a copy of it.
            remember(export, self.summary, export / OPTIONS_FILE)
        if not self.rooms:
            return
        self.traces.delete()
        parents = {parent for file in self.traces.paths for parent in file.parents}
        for folder in sorted(parents, reverse=True):
            if export in folder.parents:
                with suppress(OSError):  # it is not empty
                    folder.rmdir()
        digests = read_manifest(export)
        for name in list(digests):
            was_to_go = user_named_by(Path(name)) == self.user or _is_figure(name)
            if was_to_go and not (export / name).exists():
                del digests[name]
        for name in [*self._edit_rooms(), *self._describe_again()]:
            digests[name] = checksum(export / name)
        write_manifest(export, digests)

    def _edit_rooms(self) -> list[str]:
        """Take the user out of each room's lists, and return the files that hold those."""
        export = self.traces.folder
        files = []
        for room in (export / place for place in self.rooms):
            erase_details(room, self.user)
            if (room / SCENARIO_FILE).exists():
                scenario = read_json_document(room / SCENARIO_FILE).data
                users = [number for number in scenario["users_list"] if number != self.user]
                text = json.dumps(scenario | {"users_list": users})
                write_atomically(room / SCENARIO_FILE, text + "\n")
            if (room / LABELS_FILE).exists():
                listed = (self.traces.folder / name for name in read_manifest(export))
                theirs = {file for file in listed if user_named_by(file) == self.user}
                remove_rows(room / LABELS_FILE, theirs)
            files += [room / LABELS_FILE, room / SCENARIO_FILE, room / layout.PARTICIPANTS_FILE]
        return [file.relative_to(export).as_posix() for file in files if file.exists()]

    def _describe_again(self) -> list[str]:
        """Rewrite the descriptions that the user has not edited, and return their names."""
        export = self.traces.folder
        options = read_json_document(export / OPTIONS_FILE).validate(ExportOptions)
        current = []
        for name, text in descriptions(Inventory(export), options).items():
            if name not in self.edited:
                write_atomically(export / name, text)
            if (export / name).read_bytes() == text.encode():
                current.append(name)
        return current


def plan_export(export: Path, leaver: Leaver, *, is_named: bool) -> ExportClearance:
    """Find what would be deleted, and what is the user's to delete. This changes nothing."""
    user = leaver.user
    manifest = read_manifest(export)
    theirs = [
        name for name in {*manifest, *published_files(export)} if user_named_by(Path(name)) == user
    ]
    summary = export_summary(export)
    found = Traces(export)
    if summary:
        keys = leaver.keys_in(summary, is_named=is_named)
        rooms = {place for place, own in summary.rooms.items() if not keys.isdisjoint(own)}
    else:
        keys = set()
        rooms = {_room_of(name) for name in theirs if name in manifest}
        if not any(user_named_by(Path(name)) is not None for name in manifest):
            rooms = {"."}  # it has figures alone, and nothing tells whom they show
    if not rooms:
        if theirs:
            found.notes.append(f"{export} holds user {user} of another study, who stays.")
        return ExportClearance(found, user, rooms, summary, keys, set())

    present = [name for name in manifest if (export / name).is_file()]
    figures = [name for name in present if _is_figure(name)]
    pooled = figures + [name for name in present if "/" not in name and name not in theirs]
    edited = {name for name in pooled if checksum(export / name) != manifest[name]}
    theirs = sorted(name for name in theirs if _room_of(name) in rooms)
    going = [name for name in (*theirs, *figures) if name in manifest and name not in edited]
    found.paths = [export / name for name in going if (export / name).exists()]
    found.is_listed = any(user in read_participants(export / place).users for place in rooms)
    staying = [name for name in theirs if name not in manifest]
    staying += sorted(edited.intersection([*figures, INDEX_FILE]))
    files = (export / name for name in staying)
    found.missed = not_ours_to_delete(file for file in files if may_hold(file, user))
    found.notes += [
        f"{export / name} was edited, so xgait does not write it again. Bring it up to date."
        for name in sorted(edited.intersection(DESCRIPTION_FILES))
    ]
    return ExportClearance(found, user, rooms, summary, keys, edited)


def _is_figure(name: str) -> bool:
    return name.startswith(f"{FIGURES_FOLDER}/")


def _room_of(name: str) -> str:
    """Return the room of a trial's file, which lies as ROOM/user1/wifi/NAME or ROOM/arrays/NAME."""
    parts = PurePosixPath(name).parts
    depth = 2 if parts[-2:-1] == (ARRAYS_FOLDER,) else 3
    return PurePosixPath(*parts[:-depth]).as_posix()
