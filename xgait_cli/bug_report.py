"""`xgait doctor --report`: what a bug report needs, without recordings or anything of a person."""

import io
import platform
import re
import zipfile
from collections.abc import Mapping
from importlib.metadata import distributions, version
from pathlib import Path
from typing import Any

import yaml

from rigs import Rig, dump_model
from sessions.logs.entries import read_entries
from sessions.logs.run_log import account_logs, command_of, log_files
from sessions.storage.own_files import write_own_file

NEWEST_LOGS = 12
"""How many of a folder's logs are taken."""
LOG_CHARACTERS = 1_000_000
"""A longer log loses its beginning."""

_DEVICE_COMMANDS = ("accept", "collect", "console", "doctor", "node")
"""The messages of other commands may quote a data set's labels and file names."""
_SECRET_KEY = re.compile(r"pass|secret|token|key|credential|auth|pin$", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"(?<=://)[^/\s@]+:[^/\s@]+@")
_PARTICIPANT = re.compile(r"(?<![a-z])(user ?)\d+(?:(-\w+-\d+)(?:-\w+)*)?", re.IGNORECASE)
_SOURCE_FILE = re.compile(r'^(\s*File ")(?:[^"]*[/\\])?([^"/\\]+[/\\][^"/\\]+")')
_USERS_PATH = re.compile(
    r"(?<![\w.:/])(?:[A-Za-z]:\\|~?/(?!(?:s?bin|dev|etc|lib|proc|sys|usr)/))\w.*?(?='[,\]]|$)"
)
_ERROR_LINE = re.compile(r"^([\w.]+(?:Error|Exception|Warning))\b")


def write_report(file: Path, rig: Rig, readings: Mapping[str, str], logs: Path | None) -> None:
    """Write a ZIP archive if the file's name ends in .zip, and otherwise one text.

    :param readings: the check-up's results, by the name of their part.
    :param logs: a session's log folder.
    """
    parts = {"versions.txt": _versions(), "rig.yaml": _rig_text(rig), **readings}
    for place, folder in (("session-logs", logs), ("logs", account_logs())):
        for log in log_files(folder)[-NEWEST_LOGS:] if folder else ():
            parts[f"{place}/{log.name}"] = _log_text(log)
    parts = {name: _PASSWORD_IN_URL.sub("***@", text) for name, text in parts.items()}
    if file.suffix.lower() == ".zip":
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in parts.items():
                archive.writestr(name, text)
        write_own_file(file, content.getvalue())
    else:
        write_own_file(file, "\n".join(f"===== {name}\n{text}" for name, text in parts.items()))


def _versions() -> str:
    libraries = sorted({f"{each.name}=={each.version}" for each in distributions()}, key=str.lower)
    lines = [
        f"xgait {version('xgait')}",
        f"Python {platform.python_version()}",
        f"{platform.system()} {platform.release()} {platform.machine()}",
    ]
    return "\n".join([*lines, "", *libraries, ""])


def _rig_text(rig: Rig) -> str:
    """Return the rig without its comments and description, which may name people."""
    data = yaml.safe_load(dump_model(rig))
    data.pop("description", None)
    data["devices"] = _without_secrets(data["devices"])
    return yaml.safe_dump(data, sort_keys=False, default_flow_style=None, allow_unicode=True)


def _without_secrets(value: Any) -> Any:
    """Blank the options of outside devices whose names suggest a password."""
    if isinstance(value, list):
        return [_without_secrets(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: "***"
        if _SECRET_KEY.search(key) and not isinstance(item, dict)
        else _without_secrets(item)
        for key, item in value.items()
    }


def _log_text(file: Path) -> str:
    """Return a log without participants' numbers, day tags and the paths of the user's files."""
    entries = read_entries(file)
    if command_of(file) not in _DEVICE_COMMANDS:
        entries = [_without_messages(entry) for entry in entries]
    lines = "".join(entries)[-LOG_CHARACTERS:].splitlines()
    text = "".join(f"{_without_paths(line)}\n" for line in lines)
    return _PARTICIPANT.sub(r"\1#\2", text)


def _without_paths(line: str) -> str:
    if _SOURCE_FILE.match(line):
        return _SOURCE_FILE.sub(r"\1\2", line)
    # A folder's name may have spaces, so a path runs to its closing quote or the line's end.
    return _USERS_PATH.sub("<path>", line)


def _without_messages(entry: str) -> str:
    """Keep when and where something was logged, and a traceback's places and types of error."""
    first, *rest = entry.splitlines()
    where, _, message = first.partition(": ")
    is_heading = message.startswith(("xgait ", "Options: "))
    kept = [first if is_heading else where]
    for line in rest:
        if _SOURCE_FILE.match(line):
            kept.append(line)
        elif error := _ERROR_LINE.match(line):
            kept.append(error[1])
    return "".join(f"{line}\n" for line in kept)
