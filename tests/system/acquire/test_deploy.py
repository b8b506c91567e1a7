import re
import socket
import subprocess
import sys
import sysconfig
import venv

import pytest

from acquire.device import DeviceError
from acquire.kinds import DeviceSpec
from acquire.network.deploy import EXTRAS, LIBRARIES, AgentHost, requirements
from acquire.network.keys import coordinator_keys
from acquire.network.proxy import AgentLink, RemoteDevice, agent_listens
from rigs import XgaitError
from tests.support.openssh import openssh
from tests.support.paths import ROOT


@pytest.fixture(autouse=True)
def own_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))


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


def test_an_agent_is_deployed_restarted_and_stopped_over_ssh(tmp_path, port, xgait):
    # A Python that has the libraries and no xgait, so the pushed code is what runs.
    venv.create(tmp_path / "a python")
    site = next((tmp_path / "a python").glob("lib/*/site-packages"))
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    python = str(tmp_path / "a python/bin/python")
    at_home = 'ForceCommand cd "$HOME" && eval "$SSH_ORIGINAL_COMMAND"'  # not the user's real one
    with openssh(tmp_path / "laptop", at_home) as sshd:
        config = sshd.config(tmp_path)
        host = AgentHost("lab", config)
        with pytest.raises(DeviceError, match="Run 'xgait node deploy lab'"):
            host.reach()
        with pytest.raises(XgaitError, match=r"missing or older than 3.11"):
            host.deploy(["audio"], python="python0")
        try:
            options = ["--python", python, "--bind", "127.0.0.1", "--port", port]
            xgait("node", "deploy", "lab", "--ssh-config", config, *options)
            ask_for_audio(host)
            (kept := tmp_path / "laptop/.xgait-node/spool/kept").touch()
            host.deploy(["audio"], python=python, bind="127.0.0.1", port=port)
            host.stop()
            assert not agent_listens(("127.0.0.1", port))
            ask_for_audio(host)
            assert kept.exists()
            assert any(
                (tmp_path / "laptop/.xgait-node/code/acquire/drivers/acoustic/voice").iterdir()
            )
        finally:
            host.stop()


def test_an_agent_is_started_by_hand_with_an_exported_key(tmp_path, port, xgait):
    assert "xgait node key" in xgait("node", "run", "--key", tmp_path / "k", status=1).stderr
    xgait("node", "key", tmp_path / "k")
    options = ["--key", tmp_path / "k", "--spool", tmp_path, "--bind", "127.0.0.1", "--port", port]
    command = [sys.executable, "-m", "xgait_cli", "node", "run", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as agent:
        try:
            assert "Listening" in agent.stdout.readline()
            ask_for_audio(AgentHost(f"tcp://127.0.0.1:{port}"))
        finally:
            agent.terminate()
    assert agent.returncode == 0


@pytest.mark.parametrize("extra", EXTRAS)
def test_a_node_needs_only_the_libraries_that_are_deployed(extra):
    kind = {"audio": "acoustic", "camera": "camera", "radio": "fr3"}[extra]
    libraries = [*LIBRARIES, *EXTRAS[extra]]
    assert len(requirements(libraries)) == len(libraries)
    heavy = {"scipy", "numba", "matplotlib", "paramiko", "ruamel", "typer", "sim", "xgait_proc"}
    hidden = f"import sys; sys.modules.update(dict.fromkeys({heavy - set(libraries)}))"
    code = f"{hidden}; import acquire.node, acquire.drivers.{kind}.kind"
    subprocess.run([sys.executable, "-c", code], check=True)
    sources = "".join(file.read_text() for file in (ROOT / "acquire/drivers" / kind).glob("*.py"))
    assert set(re.findall(r'import_extra\("(\w+)"', sources)) <= set(libraries)


@pytest.mark.parametrize("host", ["http://laptop", "tcp://", "tcp://laptop:port"])
def test_a_malformed_address_is_explained(host):
    with pytest.raises(XgaitError, match="Write tcp://name"):
        AgentHost(host).reach()
