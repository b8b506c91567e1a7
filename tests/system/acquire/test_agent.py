import json
import pickle
import threading
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
import zmq

from acquire import kinds
from acquire.device import DeviceError
from acquire.kinds import DeviceKind, DeviceSpec
from acquire.network import agent, proxy
from acquire.network.address import Endpoint
from acquire.network.agent import Agent
from acquire.network.keys import coordinator_keys, new_node_keys
from acquire.network.messages import own_version
from acquire.network.proxy import AgentLink, RemoteDevice
from rigs import StrictModel, XgaitError
from tests.support.openssh import wait_until
from tests.support.toy_rig import Toy

SPEC = DeviceSpec(name="toy/a", kind="toy")


class ToyKind(DeviceKind):
    options = StrictModel

    def build(self, spec, options, surroundings):
        self.built = Toy(surroundings.spool, surroundings.clock)
        return self.built


class Node:
    """An agent on a thread, and links to it."""

    def __init__(self, folder, stack):
        self.folder, self.stack, self.kind, self.port = folder, stack, ToyKind(), 0
        self.keys = new_node_keys(folder)

    @contextmanager
    def serving(self, lease_s=600):
        keys = self.keys
        with Agent(keys, self.folder / "spool", "127.0.0.1", self.port, lease_s=lease_s) as served:
            self.port = served.port
            (thread := threading.Thread(target=served.serve)).start()
            try:
                yield
            finally:
                served.shut_down()
                thread.join()

    def device(self, owner="us", keys=None, spec=SPEC, silence_s=60):
        keys = keys or coordinator_keys(self.folder)
        link = AgentLink(
            lambda: Endpoint(("127.0.0.1", self.port), self.keys.public), keys, owner, silence_s
        )
        self.stack.callback(link.close)
        return RemoteDevice(spec, link)


@pytest.fixture
def node(tmp_path, monkeypatch):
    with ExitStack() as stack:
        node, real = Node(tmp_path, stack), kinds.find_kind
        for module in (agent, kinds):
            monkeypatch.setattr(module, "find_kind", lambda n: node.kind if n == "toy" else real(n))
        yield node


def test_the_whole_life_cycle_crosses_the_link(node):
    with node.serving():
        device = node.device()
        device.open()
        device.open()
        assert node.kind.built.opened == 1
        assert device.status().free_bytes > 0
        assert device.read_clock() < device.read_clock()
        signal = device.preview()
        assert signal.samples.dtype == np.complex64
        assert signal.times() - signal.start == pytest.approx([0, 0.1, 0.2])
        device.arm("t-1")
        device.cue("start", 1.0)
        capture = device.stop("t-1", 2.0)
        assert capture == device.stop("t-1") == device.retrieve("t-1")
        assert (device.held(), device.fetch("t-1", capture.files[0].suffix, 1, 9)) == (
            ["t-1"],
            b"-1",
        )
        device.release("t-1")
        assert device.held() == []
        node.kind.built.broken = {"begin"}
        with pytest.raises(DeviceError) as refusal:
            device.arm("t-2")
        assert (refusal.value.problem, refusal.value.remedy) == ("It cannot begin.", "Plug it in.")
    assert not node.kind.built.is_on


def test_a_slow_call_is_repeated_but_runs_once(node, monkeypatch):
    monkeypatch.setattr(proxy, "REPEAT_S", 0.01)
    repeats, receive = threading.Semaphore(0), Agent._receive

    def count(self, sender, message):
        if (reply := receive(self, sender, message)) and reply.working:
            repeats.release()
        return reply

    monkeypatch.setattr(Agent, "_receive", count)
    with node.serving():
        (device := node.device()).open()
        calls = []
        node.kind.built.held = lambda: calls.append([repeats.acquire() for _ in range(5)]) or []
        device.held()
        assert len(calls) == 1


def test_a_silent_coordinator_loses_the_device_and_its_take_is_kept(node):
    with node.serving(lease_s=1):
        device = node.device()

        def arm():
            try:
                device.open()
                device.arm("t-1")
                return True
            except DeviceError:  # on a loaded machine the lease may lapse in between
                return False

        wait_until(arm)
        wait_until(lambda: not node.kind.built.is_on)
        with pytest.raises(DeviceError, match="lost touch"):
            device.status()
    with pytest.raises(DeviceError, match="No agent answers"):
        device.status()
    with node.serving():
        device.open()
        capture = device.stop("t-1")
        assert [finding.check for finding in capture.findings] == ["interrupted"]
        assert device.fetch("t-1", ".bin", 0, 9) == b"t-1"


def test_a_device_serves_one_session_at_a_time(node):
    with node.serving():
        (ours := node.device()).open()
        with pytest.raises(DeviceError, match="Another session is recording"):
            node.device("them").open()
        with pytest.raises(XgaitError, match="Another agent is using"), node.serving():
            pass
        ours.close()
        node.device("them").open()


def test_only_the_coordinators_key_is_let_in_and_no_nodes(node, tmp_path):
    with node.serving():
        for keys in (coordinator_keys(tmp_path / "other"), new_node_keys(node.folder), node.keys):
            with pytest.raises(DeviceError, match=r"other keys|No agent"):
                node.device(keys=keys, silence_s=0.1).open()
        assert not hasattr(node.kind, "built")


def test_an_agent_exits_on_request_only_when_nobody_uses_it(node, monkeypatch):
    with node.serving():
        (device := node.device()).open()
        monkeypatch.setattr(agent, "EXIT_WAIT_S", 0.6)
        assert not agent.wait_for_exit(node.folder / "spool")
        assert device.held() == []


def test_a_version_mismatch_names_both_versions(node, monkeypatch):
    monkeypatch.setattr(proxy, "own_version", lambda: "xgait 9 (protocol 7)")
    with node.serving(), pytest.raises(DeviceError, match=r"node runs xgait 0.* xgait 9.*deploy"):
        node.device().open()


def test_pickles_paths_and_commands_are_refused_and_the_agent_goes_on(node):
    keys = coordinator_keys(node.folder)
    base = {"version": own_version(), "id": "1", "owner": "us", "device": "toy/a"}
    wifi = {"name": "toy/a", "kind": "wifi"}
    requests = [
        {"call": "__init__"},
        {"call": "arm", "take": "../escape"},
        {"call": "release", "take": "t\n"},
        {"call": "fetch", "take": "t", "suffix": "/../../node.key"},
        {"call": "fetch", "take": "t", "suffix": ".bin", "size": 1 << 40},
        {"call": "open", "device": "../x", "spec": {"name": "../x", "kind": "toy"}},
        {"call": "open", "spec": {"name": "toy/a", "kind": "os"}},
        {"call": "open", "spec": {"name": "toy/a", "kind": "toy", "options": {"run": "ls"}}},
        {"call": "open", "spec": wifi},
    ]
    messages = [pickle.dumps(base), b"[" * 9999, *(json.dumps(base | r).encode() for r in requests)]
    with node.serving(), zmq.Context() as context, context.socket(zmq.DEALER) as link:
        (device := node.device()).open()
        link.curve_publickey, link.curve_secretkey = keys.public.encode(), keys.secret.encode()
        link.curve_serverkey, link.linger = node.keys.public.encode(), 0
        link.connect(f"tcp://127.0.0.1:{node.port}")
        for message in messages:
            link.send(message)
            assert json.loads(link.recv())["problem"], message
        device.open()
        assert device.held() == []


def test_the_agent_needs_no_event_loop_which_pyzmq_lacks_on_windows(node, monkeypatch):
    monkeypatch.setattr("asyncio.new_event_loop", None)
    with node.serving():
        (device := node.device(silence_s=10)).open()
        assert device.status().problem is None


def test_a_drivers_traceback_reaches_the_coordinators_log(node, caplog):
    with node.serving():
        device = node.device()
        device.open()
        node.kind.built.check = lambda: {}["x"]
        with pytest.raises(DeviceError, match=r"failed unexpectedly \(KeyError: 'x'\)"):
            device.status()
    [entry] = [record.getMessage() for record in caplog.records if record.name == proxy.__name__]
    assert entry.startswith("toy/a") and '{}["x"]' in entry
