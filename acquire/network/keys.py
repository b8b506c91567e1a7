"""The CURVE keys that let one user's coordinator and agents trust each other and nobody else."""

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

_Key = Annotated[str, Field(pattern=r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}$")]


class Keys(StrictModel):
    """One side's key pair, and the only public key that it accepts from the other."""

    format: Format = 1
    public: _Key
    secret: Annotated[_Key, Field(repr=False)]
    peer: _Key


def key_folder() -> Path:
    return platformdirs.user_config_path("xgait", appauthor=False)


def data_folder() -> Path:
    return platformdirs.user_data_path("xgait", appauthor=False)


def ensure_keys(folder: Path | None = None) -> Path:
    """Make both sides' keys unless they exist, and give the folder that holds them."""
    folder = folder or key_folder()
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(folder / "keys.lock"):
        if not (folder / COORDINATOR_KEY).exists():
            ours, theirs = zmq.curve_keypair(), zmq.curve_keypair()
            for name, own, other in ((NODE_KEY, theirs, ours), (COORDINATOR_KEY, ours, theirs)):
                write_keys(folder / name, Keys(public=own[0], secret=own[1], peer=other[0]))
    return folder


def coordinator_keys(folder: Path | None = None) -> Keys:
    return read_keys(ensure_keys(folder) / COORDINATOR_KEY)


def export_node_key(file: Path) -> None:
    if file.exists():
        raise XgaitError(f"{file} exists already. Choose another name.")
    write_keys(file, read_keys(ensure_keys() / NODE_KEY))


def read_keys(file: Path) -> Keys:
    if not file.is_file():
        raise XgaitError(
            f"{file}: no such key file. On the machine that coordinates, run "
            "'xgait node key node.key', bring that file here and pass it as --key."
        )
    return read_json_document(file).validate(Keys)


def write_keys(file: Path, keys: Keys) -> None:
    with replacing(file) as stream:
        Path(stream.name).chmod(0o600)
        stream.write(keys.model_dump_json(indent=1).encode())
