"""Fuzz targets for the parsers that are our own. Each takes bytes and asserts what must hold.

The tests replay their seeds. To search for faults, with atheris installed:

    NUMBA_DISABLE_JIT=1 python -m tests.support.fuzzing csi -max_total_time=300

Uncompiled, the CSI scanner shows its branches to the fuzzer and has every index checked. The other
cards' targets are also worth running compiled, with NUMBA_BOUNDSCHECK=1 and a NUMBA_CACHE_DIR.
"""

import json
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import astuple
from pathlib import Path
from unittest import mock

if __name__ == "__main__":
    import atheris

    watched = atheris.instrument_imports(include=["acquire", "rigs", "sessions"])
else:
    watched = nullcontext()

with watched:
    import numpy as np
    import zmq

    from acquire import kinds
    from acquire.network import agent
    from acquire.network.keys import coordinator_keys, new_node_keys
    from acquire.network.messages import Reply, own_version
    from rigs import StrictModel, XgaitError, dump_model, load_rig
    from rigs.loading import rig_file
    from sessions import layout
    from sessions.formats.cards import BUILT_IN, recognised_card
    from sessions.formats.intel5300 import encode_csi, parse_csi
    from sessions.names import parse_stream, parse_trial
    from tests.support.card_logs import FORMATS, room_channel
    from tests.support.toy_rig import Toy


@contextmanager
def csi(folder):
    def check(data):
        log = parse_csi(data)
        sizes = 3 + 20 + log.headers["payload_bytes"].astype(int)
        ends = log.starts + sizes
        assert (log.starts[1:] >= ends[:-1]).all() and (ends <= len(data)).all()
        assert min(log.damage.skipped_bytes, log.damage.tail_bytes, log.damage.other_records) >= 0
        assert sizes.sum() + log.damage.skipped_bytes + log.damage.tail_bytes <= len(data)
        values = log.scaled_csi()
        assert (np.isfinite(values).sum((1, 2, 3)) == 30 * log.nrx.astype(int) * log.ntx).all()
        assert log.duration_s >= 0
        # What was read is a log of its own, with nothing wrong in it.
        again = parse_csi(b"".join(data[a:b] for a, b in zip(log.starts, ends, strict=True)))
        assert (len(again), again.damage.skipped_bytes, again.damage.tail_bytes) == (len(log), 0, 0)

    shapes = [(1, 1), (3, 1), (2, 2), (3, 3)]
    records = [encode_csi(np.full((2, 30, *shape), 5 + 9j), [0, 1000]) for shape in shapes]
    yield check, [*records, records[0] + b"\0\3\xc1ab" + records[1][:300]]


def card_target(card):
    """Any bytes read as a sound log or are refused by the reader itself, and publish alike."""

    @contextmanager
    def target(folder):
        reader = next(each for each in BUILT_IN if each.name == card)
        file, published = folder / "log", folder / "published"

        def check(data):
            file.write_bytes(data)
            recognised_card(data)
            try:
                log = reader.read(file)
            except XgaitError:
                return
            assert min(astuple(log.damage)) >= 0
            values = log.scaled_csi()
            assert values.shape[:3] == (len(log), len(log.subcarrier_hz), log.present.shape[1])
            assert (np.diff(log.subcarrier_hz) > 0).all() and log.usable_subcarriers.any()
            assert np.isfinite(log.times).all() and np.isfinite(log.rssi).all()
            assert not np.isinf(values).any()
            assert all(len(labels) == len(log) for labels in log.traffic_labels())
            reader.publish(file, published)
            again = reader.read(published)
            assert (len(again), again.damage.spans) == (len(log), 0)

        forms = [form for form in FORMATS.values() if form.card == card]
        yield check, [form.encode(room_channel(form, [0, 0.01]), [1, 10_001]) for form in forms]

    return target


@contextmanager
def names(folder):
    def check(data):
        text = data.decode(errors="surrogateescape")
        stream = parse_stream(text)
        for trial in filter(None, [parse_trial(text), stream and stream[0]]):
            assert parse_trial(str(trial)) == trial
            file = layout.receiver_file(trial, "wifi", stream[1] if stream else "r1")
            assert file.parts[:-1] == (f"user{trial.user}", "wifi")
            assert parse_stream(file.stem) == (trial, stream[1] if stream else "r1")
            assert not set(file.name) & set('\\:*?"<>|[]\0')

    seeds = ["user1-3-2-r1", "USER01-walk_left-2-d1-r2", "7-1-1", "user2-Ходьба-1-日１-İ", "1-²-3"]
    yield check, [seed.encode() for seed in seeds]


@contextmanager
def rig(folder):
    def check(data):
        (file := folder / "rig.yaml").write_bytes(data)
        with suppress(XgaitError):
            loaded = load_rig(file)
            loaded.links()
            file.write_text(dump_model(loaded), encoding="utf-8")
            try:
                assert load_rig(file) == loaded
            except XgaitError as error:
                raise AssertionError("a stored rig must open again") from error

    bundled = [rig_file(name).read_bytes() for name in ("laboratory", "fr3-lab")]
    yield (
        check,
        [*bundled, b'format: 1\nname: &a !!str "\\u00e9"\ndescription: *a\n<<: {paths: {}}'],
    )


class ToyKind(kinds.DeviceKind):
    options = StrictModel

    def build(self, spec, options, surroundings):
        return Toy(surroundings.spool, surroundings.clock)


def toys_only(name):
    """No mutation may reach real hardware."""
    if name != "toy":
        raise XgaitError("No such kind.")
    return ToyKind()


@contextmanager
def messages(folder):
    """An agent on loopback answers every message, and writes nowhere but in its spool."""
    node_keys = new_node_keys(folder / "keys")
    base = {"version": own_version(), "id": "1", "owner": "us", "device": "toy/a", "take": "t-1"}
    calls = [
        {"call": "open", "spec": {"name": "toy/a", "kind": "toy", "options": {}}},
        {"call": "cue", "cue": "stop", "time": 1.5},
        {"call": "fetch", "suffix": ".bin", "offset": 1, "size": 9},
        *({"call": c} for c in ("arm", "stop", "retrieve", "held", "status", "preview", "release")),
    ]
    seeds = [json.dumps(base | call).encode() for call in calls]
    with ExitStack() as stack:
        for module in (agent, kinds):
            stack.enter_context(mock.patch.object(module, "find_kind", toys_only))
        served = agent.Agent(node_keys, folder / "spool", "127.0.0.1", 0)
        stack.enter_context(served)
        (thread := threading.Thread(target=served.serve, daemon=True)).start()
        stack.callback(thread.join)
        stack.callback(served.shut_down)
        keys = coordinator_keys(folder / "keys")
        link = stack.enter_context(stack.enter_context(zmq.Context()).socket(zmq.DEALER))
        link.curve_publickey, link.curve_secretkey = keys.public.encode(), keys.secret.encode()
        link.curve_serverkey, link.linger, link.rcvtimeo = node_keys.public.encode(), 0, 60_000
        link.connect(f"tcp://127.0.0.1:{served.port}")

        def ask(data):
            link.send(data)
            return Reply.model_validate_json(link.recv_multipart()[0])

        def check(data):
            assert not ask(seeds[0]).problem  # which also keeps `shut_down` from being obeyed
            ask(data)
            assert {path.name for path in folder.iterdir()} == {"keys", "spool"}

        yield check, seeds


TARGETS = {target.__name__: target for target in (csi, names, rig, messages)}
TARGETS |= {form.card: card_target(form.card) for form in FORMATS.values()}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (work := Path(scratch, "work"), corpus := Path(scratch, "corpus")):
            part.mkdir()
        with TARGETS[sys.argv[1]](work) as (check, seeds):
            for number, seed in enumerate(seeds):
                check(seed)
                (corpus / str(number)).write_bytes(seed)
            atheris.Setup([sys.argv[0], str(corpus), *sys.argv[2:]], check)
            atheris.Fuzz()
