"""Finding and importing what `module:name` refers to. Nothing heavy is imported to refuse one."""

import importlib
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Self

from rigs import XgaitError, suggest
from xgait_proc._shadowing import PACKAGES
from xgait_proc.learning.models.own.sources import (
    is_installed,
    local_sources,
    module_file,
    sources_digest,
)

FROM_PYTHON = "python"
"""It stands for the module in the name of a model that was given as a Python object."""
MAX_REASON_CHARACTERS = 400

_imported: dict[str, str] = {}
"""The digest of each module's sources when it was imported."""


class OwnModelError(XgaitError):
    """The user's model cannot be found or made, or its code failed."""


@dataclass(frozen=True)
class Reference:
    module: str
    attribute: str
    folder: Path
    """It is searched before the installed packages."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `module:name` or `path/to/file.py:name`, and check that the module exists."""
        module, _, attribute = (part.strip() for part in text.removesuffix("()").rpartition(":"))
        folder = Path.cwd()
        if module.endswith(".py") or "/" in module:
            file = Path(module).expanduser().absolute()
            folder = file.parent
            module = file.name.removesuffix(".py")
        if not all(module.split(".")) or not all(map(str.isidentifier, attribute.split("."))):
            raise OwnModelError(
                f"The model '{text}' is not MODULE:NAME. For a class or function Net in mine.py, "
                "write --model mine:Net."
            )
        reference = cls(module, attribute, folder)
        reference._check_exists()
        return reference

    def __str__(self) -> str:
        return f"{self.module}:{self.attribute}"

    @property
    def file(self) -> Path | None:
        """The module's source, unless it belongs to an installed library."""
        file = module_file(self.module, [self.folder]) or module_file(self.module, sys.path)
        return file if file and not is_installed(file) else None

    def digest(self) -> str:
        return sources_digest(self.module, self.file)

    def load(self) -> object:
        """Import the module as it is on disk now, and return the named member."""
        digest = self.digest()
        if _imported.setdefault(self.module, digest) != digest:
            _forget(self.module, self.file)
            _imported[self.module] = digest
        with _searching(self.folder), explaining(f"Importing {self.module} failed"):
            found: object = importlib.import_module(self.module)
        for name in self.attribute.split("."):
            if not hasattr(found, name):
                raise OwnModelError(f"{self.module} has no '{name}'. {_choices(found, name)}")
            found = getattr(found, name)
        return found

    def _check_exists(self) -> None:
        package = self.module.partition(".")[0]
        importlib.invalidate_caches()
        is_here = PathFinder.find_spec(package, [str(self.folder)]) is not None
        if package in sys.stdlib_module_names or package in (*PACKAGES, "__main__"):
            raise OwnModelError(
                f"'{package}' is one of Python's or xgait's own modules. Put the model in a file "
                "of another name, such as my_model.py."
            )
        if is_here or find_spec(package):
            return
        if package == FROM_PYTHON:
            raise OwnModelError(
                f"The model '{self.attribute}' was given as a Python object. Put it in a file, "
                "and name it with --model MODULE:NAME."
            )
        nearby = sorted(file.stem for file in self.folder.glob("*.py"))
        advice = suggest(package, nearby) if nearby else "Run xgait in the folder that has it."
        raise OwnModelError(
            f"There is no {package}.py in {self.folder}, and no such package is installed. {advice}"
        )


@contextmanager
def explaining(what: str, advice: str = "") -> Iterator[None]:
    """Turn any failure of the user's code into a message that gives their file and line."""
    try:
        yield
    except OwnModelError:
        raise
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit):
            advice = "Put what should run only as a script under: if __name__ == '__main__':"
        reason = " ".join(str(error).split())[:MAX_REASON_CHARACTERS]
        lines = [f"{what}.", *_users_line(error), f"  {type(error).__name__}: {reason}", advice]
        raise OwnModelError("\n".join(filter(None, lines))) from error


def _users_line(error: BaseException) -> list[str]:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if f.line and not is_installed(Path(f.filename))]
    return [f"  {Path(f.filename).name}, line {f.lineno}: {f.line}" for f in theirs[-1:]]


def _choices(owner: object, wanted: str) -> str:
    members = vars(owner) if isinstance(owner, ModuleType) else {}
    names = [
        name
        for name, member in members.items()
        if getattr(member, "__module__", None) == members["__name__"] and not name.startswith("_")
    ]
    return suggest(wanted, names) if names else "Define a class or function that makes the model."


def _forget(module: str, file: Path | None) -> None:
    """Drop the modules whose sources may have been edited since they were imported."""
    for name in [module, *local_sources(module, file)]:
        sys.modules.pop(name, None)


@contextmanager
def _searching(folder: Path) -> Iterator[None]:
    """Search a folder first for one import, and last afterwards, when it must hide no library."""
    writes_no_bytecode = sys.dont_write_bytecode
    # Bytecode is reused after an edit within the same second that keeps the file's size.
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.dont_write_bytecode = writes_no_bytecode
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
