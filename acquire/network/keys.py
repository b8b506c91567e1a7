"""The CURVE keys by which a coordinator and its agents know each other.

The coordinator has one key pair, whose secret never leaves its machine. Each node has a pair of its
own, and the coordinator keeps only the public half. So a node's key file lets its holder be that
node, and neither another node nor the coordinator.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import platformdirs
import zmq
from filelock import FileLock
from pydantic import Field

from rigs import Format, StrictModel, XgaitError
from rigs.document import read_json_document
from sessions.storage.atomic import replacing

COORDINATOR_KEY = "coordinator.key"
NODE_KEY = "node.key"
KNOWN_NODES = "nodes.json"

_Key = Annotated[str, Field(pattern=r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}$")]


class KeyPair(StrictModel):
    """A machine's own keys, in ZeroMQ's Z85 text."""

    format: Format = 1
    public: _Key
    secret: Annotated[_Key, Field(repr=False)]


class NodeKeys(KeyPair):
    """What a node holds."""

    peer: _Key
    """The public key of the only coordinator that it serves."""


class _CoordinatorFile(KeyPair):
    peer: _Key | None = Field(default=None, exclude=True)
    """Release 0.1.0 stored here the key that all nodes shared. It is no longer trusted."""


class _KnownNodes(StrictModel):
    """The public keys that were issued for agents started by hand."""

    format: Format = 1
    by_host: dict[str, _Key] = {}
    unassigned: tuple[_Key, ...] = ()
    """Each goes to the first new host that proves to hold it."""


def key_folder() -> Path:
    return platformdirs.user_config_path("xgait", appauthor=False)


def data_folder() -> Path:
    return platformdirs.user_data_path("xgait", appauthor=False)


def coordinator_keys(folder: Path | None = None) -> KeyPair:
    """Return the coordinator's keys, which are made on first use."""
    with _locked(folder) as locked:
        file = locked / COORDINATOR_KEY
        if not file.exists():
            public, secret = zmq.curve_keypair()
            write_keys(file, KeyPair(public=public, secret=secret))
        return read_json_document(file).validate(_CoordinatorFile)


def new_node_keys(folder: Path | None = None) -> NodeKeys:
    """Make keys for one node of the coordinator whose keys are in `folder`."""
    public, secret = zmq.curve_keypair()
    return NodeKeys(public=public, secret=secret, peer=coordinator_keys(folder).public)


def issue_node_key(file: Path, host: str | None = None) -> None:
    """Write a new key file for an agent started by hand. It replaces the host's earlier key."""
    if file.exists():
        raise XgaitError(f"{file} exists already. Choose another name.")
    keys = new_node_keys()
    write_keys(file, keys)
    with _locked() as folder:
        known = _read_known_nodes(folder)
        if host is None:
            known = known.model_copy(update={"unassigned": (*known.unassigned, keys.public)})
        else:
            known = known.model_copy(update={"by_host": known.by_host | {host: keys.public}})
        write_keys(folder / KNOWN_NODES, known)


def node_key_of(host: str, holds: Callable[[str], bool]) -> str | None:
    """Return the public key of a host's hand-started agent, or None if it has none of ours.

    :param holds: Says whether the agent there proves to hold the secret of a public key.
    """
    with _locked() as folder:
        known = _read_known_nodes(folder)
        if host in known.by_host:
            return known.by_host[host]
        key = next(filter(holds, reversed(known.unassigned)), None)
        if key is not None:
            others = tuple(other for other in known.unassigned if other != key)
            known = _KnownNodes(by_host=known.by_host | {host: key}, unassigned=others)
            write_keys(folder / KNOWN_NODES, known)
        return key


def read_node_keys(file: Path) -> NodeKeys:
    if not file.is_file():
        raise XgaitError(
            f"{file}: no such key file. On the machine that coordinates, run "
            "'xgait node key node.key', bring that file here and pass it as --key."
        )
    return read_json_document(file).validate(NodeKeys)


def write_keys(file: Path, keys: StrictModel) -> None:
    """Write a file that only this account can read, even in a folder that a group shares."""
    with replacing(file) as stream:
        Path(stream.name).chmod(0o600)
        stream.write(keys.model_dump_json(indent=1).encode())


def _read_known_nodes(folder: Path) -> _KnownNodes:
    file = folder / KNOWN_NODES
    return read_json_document(file).validate(_KnownNodes) if file.exists() else _KnownNodes()


@contextmanager
def _locked(folder: Path | None = None) -> Iterator[Path]:
    folder = folder or key_folder()
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(folder / "keys.lock"):
        yield folder
