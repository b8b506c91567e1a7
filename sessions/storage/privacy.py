"""File permissions that keep people's data from the other accounts of a machine.

Access is only ever taken away. The top folder of the data decides whether its group may enter, so
what lies inside keeps its group permissions and can be shared later by changing that one folder.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path


def is_open_to_others(path: Path) -> bool:
    return bool(path.stat().st_mode & stat.S_IRWXO)


def make_private(path: Path) -> None:
    """Keep a file or folder to its owner, and to its group if it lies in a group-shared folder."""
    if os.name != "posix":
        return  # On Windows it inherits its folder's access list.
    is_shared = (
        path.stat().st_gid != os.getegid()  # Someone has given it to a group.
        or _is_shared_with_group(path)
        or _is_shared_with_group(path.resolve().parent)
    )
    _revoke(path, stat.S_IRWXO if is_shared else stat.S_IRWXO | stat.S_IRWXG)


def close_to_others(path: Path) -> None:
    """Keep a file, or a folder and all that is in it, to its owner and its group."""
    for each in [path, *path.rglob("*")]:
        if not each.is_symlink():
            _revoke(each, stat.S_IRWXO)


def _is_shared_with_group(folder: Path) -> bool:
    """Tell whether someone has set a folder up for a group to work in.

    Mere read access does not count: it is the default, and on macOS everyone is in one group.
    """
    status = folder.stat()
    if not stat.S_ISDIR(status.st_mode):
        return False
    if status.st_mode & stat.S_ISGID:
        return True
    if status.st_mode & stat.S_ISVTX:
        return False  # Everyone works in a folder such as /tmp.
    if status.st_mode & stat.S_IWGRP and not status.st_mode & stat.S_IWOTH:
        return True
    return _has_access_list(folder)


def _has_access_list(folder: Path) -> bool:
    """On Linux the group's permissions also limit everyone whom an access list names."""
    if not hasattr(os, "listxattr"):
        return False
    try:
        return any(name.startswith("system.posix_acl") for name in os.listxattr(folder))
    except OSError:
        return False


def _revoke(path: Path, permissions: int) -> None:
    # Recording must go on when the file is a colleague's, or the disk (exFAT) has no permissions.
    with suppress(OSError):
        mode = stat.S_IMODE(path.stat().st_mode)
        if mode & permissions:
            path.chmod(mode & ~permissions)
