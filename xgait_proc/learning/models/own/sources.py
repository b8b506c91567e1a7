"""Which source files a user's model is made of, so that no result outlives an edit to one."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from xgait_proc._shadowing import PACKAGES

_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def module_file(module: str, folders: Iterable[Path | str]) -> Path | None:
    """Return the source of a module in the first folder that has it, without importing it."""
    for folder in folders:
        base = Path(folder).absolute().joinpath(*module.split("."))
        for file in (base / "__init__.py", base.parent / f"{base.name}.py"):
            if file.is_file():
                return file
    return None


def is_installed(file: Path) -> bool:
    """Tell whether a file belongs to Python, to a library or to xgait."""
    root = Path(__file__).parents[4]
    homes = [Path(sysconfig.get_path("stdlib")), *(root / package for package in PACKAGES)]
    return not _LIBRARY_FOLDERS.isdisjoint(file.parts) or any(map(file.is_relative_to, homes))


def local_sources(module: str, file: Path | None) -> dict[str, Path]:
    """Return a module's file and the user's other files that it imports, by module name."""
    if file is None:
        return {}
    depth = module.count(".") + (1 if file.name == "__init__.py" else 0)
    folders: list[Path | str] = [file.parents[min(depth, len(file.parents) - 1)], *sys.path]
    found = {module: file}
    pending = [module]
    while pending:
        importer = pending.pop()
        for name in _imported_names(importer, found[importer]):
            source = None if name in found else module_file(name, folders)
            if source and not is_installed(source):
                found[name] = source
                pending.append(name)
    return found


def sources_digest(module: str, file: Path | None) -> str:
    """Return a digest of the user's files behind a module. It does not depend on their folder."""
    digest = hashlib.sha256()
    for name, source in sorted(local_sources(module, file).items()):
        digest.update(name.encode() + source.read_bytes())
    return digest.hexdigest()


@cache
def libraries_digest() -> str:
    """Return a digest of every installed library's version, since the model may use any."""
    records = sorted(
        record.name
        for folder in sys.path
        if Path(folder).name in _LIBRARY_FOLDERS
        for record in Path(folder).glob("*.dist-info")
    )
    return hashlib.sha256(repr(records).encode()).hexdigest()


def _imported_names(module: str, file: Path) -> Iterator[str]:
    """Yield each name that may be a module which a file imports, even inside a function."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):
        return  # Importing it reports this.
    package = module.split(".") if file.name == "__init__.py" else module.split(".")[:-1]
    names = [module]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) - node.level + 1] if node.level else []
            names += [".".join(filter(None, [*start, node.module, a.name])) for a in node.names]
    for name in names:
        parts = name.split(".")
        yield from (".".join(parts[:count]) for count in range(1, len(parts) + 1))
