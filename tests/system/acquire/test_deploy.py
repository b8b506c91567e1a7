import json
import re
import socket
import subprocess
import sys
import sysconfig
import venv
from contextlib import contextmanager

import pytest

from acquire.device import DeviceError
from acquire.kinds import DeviceSpec
from acquire.network.deploy import AgentHost
from acquire.network.install import EXTRAS, LIBRARIES, requirements
from acquire.network.keys import coordinator_keys, key_folder, new_node_keys, write_keys
from acquire.network.proxy import AgentLink, RemoteDevice, agent_listens
from rigs import XgaitError
from tests.support.openssh import openssh
from tests.support.paths import ROOT


@pytest.fixture(autouse=True)
def own_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    monkeypatch.delenv("SSH_CONNECTION", raising=False)


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def ask_for_audio(host):
    """The agent's own complaint shows that it knows us and has loaded the driver."""
    link = AgentLink(host.reach, coordinator_keys(), "test", 60)
    try:
        with pytest.raises(DeviceError, match=r"this key is required|install"):
            RemoteDevice(DeviceSpec(name="mic", kind="acoustic"), link).open()
        link.call("close", device="mic")
    finally:
        link.close()


AT_HOME = 'ForceCommand cd "$HOME" && eval "$SSH_ORIGINAL_COMMAND"'
"""sshd would otherwise start each command in the user's real home folder."""


@pytest.fixture
def python(tmp_path):
    """A Python that has the libraries and no xgait, so that the pushed code is what runs."""
    venv.create(tmp_path / "a python")
    site = next((tmp_path / "a python").glob("lib/*/site-packages"))
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return str(tmp_path / "a python/bin/python")


@contextmanager
def hand_started(key, spool, port, *options):
    arguments = ["--key", key, "--spool", spool, "--port", port, *options]
    command = [sys.executable, "-m", "xgait_cli", "node", "run", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as agent:
        try:
            assert "Listening" in agent.stdout.readline()
            yield agent
        finally:
            agent.terminate()
    assert agent.returncode == 0


def test_an_agent_is_deployed_restarted_and_stopped_over_ssh(tmp_path, port, python, xgait):
    folder = tmp_path / "laptop/.xgait-node"
    with openssh(tmp_path / "laptop", AT_HOME) as sshd:
        config = sshd.config(tmp_path)
        host = AgentHost("lab", config)
        with pytest.raises(DeviceError, match="Run 'xgait node deploy lab'"):
            host.reach()
        with pytest.raises(XgaitError, match=r"missing or older than 3.11"):
            host.deploy(["audio"], python="python0")
        try:
            options = ["--python", python, "--port", port]
            xgait("node", "deploy", "lab", "--ssh-config", config, *options)
            ask_for_audio(host)
            assert not agent_listens(("127.0.0.2", port)), "it listens on every interface"
            assert folder.stat().st_mode & 0o077 == 0
            first_secret = json.loads((folder / "node.key").read_text())["secret"]
            assert not any(first_secret in file.read_text() for file in key_folder().iterdir())

            (kept := folder / "spool/kept").touch()
            host.deploy(["audio"], python=python, port=port)
            assert first_secret not in (folder / "node.key").read_text()
            host.stop()
            assert not agent_listens(("127.0.0.1", port))
            ask_for_audio(host)
            assert kept.exists()
            assert any((folder / "code/acquire/drivers/acoustic/voice").iterdir())
        finally:
            host.stop()


def test_an_agent_follows_the_address_that_ssh_comes_in_on(tmp_path, port, python):
    """As behind a forwarded port, the node's address is not the one that SSH is given."""
    (connection := tmp_path / "connection").write_text("127.0.0.9 5 127.0.0.2 22")
    forwarded = AT_HOME.replace("cd", f'export SSH_CONNECTION="$(cat {connection})"; cd')
    with openssh(tmp_path / "laptop", forwarded) as sshd:
        host = AgentHost("lab", sshd.config(tmp_path))
        try:
            assert host.deploy(["audio"], python=python, port=port).address == ("127.0.0.2", port)
            assert not agent_listens(("127.0.0.1", port))
            connection.write_text("127.0.0.9 5 127.0.0.3 22")
            assert host.reach().address == ("127.0.0.3", port)
            assert not agent_listens(("127.0.0.2", port))
        finally:
            host.stop()


def test_an_agent_with_the_old_shared_key_is_not_used_and_is_stopped(tmp_path, port):
    folder = tmp_path / "laptop/.xgait-node"
    with openssh(tmp_path / "laptop", AT_HOME) as sshd:
        write_keys(folder / "node.key", new_node_keys())
        (folder / "port").write_text(str(port))
        host = AgentHost("lab", sshd.config(tmp_path))
        with hand_started(folder / "node.key", folder / "spool", port) as agent:
            with pytest.raises(DeviceError, match="Run 'xgait node deploy lab'"):
                host.reach()
            host.stop()
            assert agent.wait(60) == 0


def test_each_agent_started_by_hand_needs_a_key_of_its_own(tmp_path, port, xgait):
    assert "xgait node key" in xgait("node", "run", "--key", tmp_path / "a", status=1).stderr
    xgait("node", "key", tmp_path / "a")
    xgait("node", "key", tmp_path / "unused")
    assert (tmp_path / "a").stat().st_mode & 0o077 == 0
    with hand_started(tmp_path / "a", tmp_path / "one", port) as agent:
        assert any("--bind" in agent.stdout.readline() for _ in range(2))
        assert not agent_listens(("127.0.0.2", port)), "it listens on every interface"
        ask_for_audio(AgentHost(f"tcp://127.0.0.1:{port}"))
    other = AgentHost(f"tcp://127.0.0.2:{port}")
    with (
        hand_started(tmp_path / "a", tmp_path / "two", port, "--bind", "127.0.0.2"),
        pytest.raises(DeviceError, match="a key of its own"),
    ):
        other.reach()


def test_an_agent_is_reached_over_ipv6(tmp_path, port, xgait):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    host = AgentHost(f"tcp://[::1]:{port}")
    xgait("node", "key", tmp_path / "k", "--host", host.host)
    with hand_started(tmp_path / "k", tmp_path / "spool", port, "--bind", "::1") as agent:
        ask_for_audio(host)
        host.stop()
        assert agent.wait(60) == 0


@pytest.mark.parametrize("extra", EXTRAS)
def test_a_node_needs_only_the_libraries_that_are_deployed(extra):
    kind = {"audio": "acoustic", "camera": "camera", "esp32": "esp32", "radio": "fr3"}[extra]
    libraries = [*LIBRARIES, *EXTRAS[extra]]
    assert len(requirements(libraries)) == len(libraries)
    heavy = {"scipy", "numba", "matplotlib", "paramiko", "ruamel", "typer", "sim", "xgait_proc"}
    hidden = f"import sys; sys.modules.update(dict.fromkeys({heavy - set(libraries)}))"
    code = f"{hidden}; import acquire.node, acquire.drivers.{kind}.kind"
    subprocess.run([sys.executable, "-c", code], check=True)
    sources = "".join(file.read_text() for file in (ROOT / "acquire/drivers" / kind).glob("*.py"))
    assert set(re.findall(r'import_extra\("(\w+)"', sources)) <= set(libraries)
