"""The words that people use in the names of recordings, and the label that each suggests."""

import re
from collections.abc import Collection

_PREFIXES = {
    "user": "user usr u subject subj sub s person p participant volunteer id",
    "activity": "activity act a action class motion",
    "gesture": "gesture ges g sign",
    "path": "path route track trace",
    "repetition": "repetition rep repeat trial t take sample run no n instance exp experiment",
    "receiver": "receiver rx r node mic pi esp board nic link monitor",
    "room": "room rm environment env e scene scenario",
    "location": "location loc l position pos",
    "orientation": "orientation ori o direction dir angle",
    "session": "session sess ses",
    "day": "day d date",
}
LABEL_OF_PREFIX = {word: label for label, words in _PREFIXES.items() for word in words.split()}
"""The label of the number in names such as `rx1`, `S03` and `subject_4`."""

_VALUES = {
    "split": r"(train|test|val|dev|eval)(ing|id|idation)?(set|data)?",
    "activity": (
        r"(walk|run|jog|sit|stand|fall|jump|lie|lay|lying|bend|squat|wave|wav|push|pull|clap|kick"
        r"|box|sweep|swipe|slide|circle|pick|throw|drink|eat|sleep|breath|turn|clean|type|typ)"
        r"(.?ing|s|up|down|left|right)?|empty|still|static|idle|nobody|up|down|bed|noactivity"
    ),
    "room": (
        r"lab|laboratory|office|corridor|hall|hallway|(class|meeting|living|bed|bath)?room"
        r"|kitchen|home|lobby|library|apartment|indoor|outdoor"
    ),
}
MEDIA = {"wifi", "csi", "acoustic", "audio", "sound", "wav", "dat", "fr3"}
"""Folders with these names part one take's files by their kind."""
KNOWN_SHARE = 0.3
"""A field is taken for a label if this share of its values are words of that label."""


def label_of_values(values: Collection[str]) -> str | None:
    """Return the label that these distinct words suggest, if any."""
    if all(re.match(r"(user|subject|person|volunteer).", value) for value in values):
        return "user"
    for label, known in _VALUES.items():
        fitting = [v for v in values if any(re.fullmatch(known, w) for w in re.split(r"[-_. ]", v))]
        if len(fitting) >= KNOWN_SHARE * len(values):
            return label
    return None
