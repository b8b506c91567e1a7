"""Rig schema, bundled rooms and link geometry."""

from rigs.document import Format, StrictModel, dump_model, load_model
from rigs.errors import XgaitError, import_extra, suggest
from rigs.geometry.links import Link, in_space, path_gradients, path_lengths
from rigs.loading import bundled_rigs, load_rig
from rigs.rig import Rig

__all__ = [
    "Format",
    "Link",
    "Rig",
    "StrictModel",
    "XgaitError",
    "bundled_rigs",
    "dump_model",
    "import_extra",
    "in_space",
    "load_model",
    "load_rig",
    "path_gradients",
    "path_lengths",
    "suggest",
]
