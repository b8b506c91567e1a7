"""A rig as the published data set's `senario_cfg.json`."""

import json
from collections.abc import Iterable
from itertools import pairwise

from rigs import Rig
from rigs.sections.room import WalkPath


def scenario_text(rig: Rig, users: Iterable[int]) -> str:
    """Return the file's text. It has floor positions only, and `rig.yaml` has the rest."""
    nodes = {
        modality: {
            "Tx_pos": setup.transmitter.position[:2],
            "Rx_pos": [node.position[:2] for node in setup.receivers.values()],
        }
        for modality, setup in (("wifi", rig.wifi), ("acoustic", rig.acoustic))
        if setup
    }
    paths = [{"id": number} | _trajectory(path) for number, path in rig.paths.items()]
    return json.dumps({"users_list": sorted(users), **nodes, "trajectories": paths}) + "\n"


def _trajectory(path: WalkPath) -> dict[str, object]:
    points = path.route().round(4).tolist()
    ends = {"start": points[0], "end": points[-1]}
    if len(points) == 2:
        return {"type": "line", **ends}
    segments = [{"start": start, "end": end} for start, end in pairwise(points)]
    return {"type": "multilines", **ends, "segments": segments}
