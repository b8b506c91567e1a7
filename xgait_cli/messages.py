"""Prints sentences so that a narrow terminal does not break them in the middle of a word."""

import errno
import re
import shutil
import sys
import textwrap

_COMMAND = re.compile(r"(?:^\s*|(?<=: ))(?:xgait|pip|sudo|ssh) [^:]*$")
"""A command at the end of a line. It stays in one piece, so that it can be copied."""

_REMEDIES = {
    errno.ENOENT: "Check the name, and the folder that you are in.",
    errno.EACCES: "Choose a place that your account may use, or change its permissions.",
    errno.EROFS: "Choose a place that can be written to.",
    errno.EEXIST: "Choose another name.",
    errno.EISDIR: "Give a file's name.",
    errno.ENOTDIR: "A part of that path is a file. Give a folder.",
    errno.ENOSPC: "Free some space, and run the command again.",
    errno.ENAMETOOLONG: "Choose a shorter name.",
}


def print_message(text: str, *, err: bool = False) -> None:
    """Print text, wrapped if it goes to a terminal. Files and pipes get whole lines."""
    stream = sys.stderr if err else sys.stdout
    if stream.isatty():
        text = wrapped(text, shutil.get_terminal_size().columns)
    print(text, file=stream, flush=True)


def wrapped(text: str, columns: int) -> str:
    """Break long lines between words, and indent what is carried over."""
    return "\n".join(part for line in text.split("\n") for part in _wrap_line(line, columns))


def _wrap_line(line: str, columns: int) -> list[str]:
    if len(line) <= columns:
        return [line]
    indent = " " * (len(line) - len(line.lstrip()) + 2)
    command = _COMMAND.search(line)
    parts = textwrap.wrap(
        line[: command.start()] if command else line,
        columns,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    if command:
        parts.append(indent + command[0] if parts else line)
    return parts


def describe_os_error(error: OSError) -> str:
    """Say what the system refused, without its number, and what to do about it."""
    if not error.strerror:
        return str(error)
    place = f"{error.filename2 or error.filename}: " if error.filename else ""
    return f"{place}{error.strerror}. {_REMEDIES.get(error.errno or 0, '')}".rstrip()
