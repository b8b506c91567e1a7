import os
import socket
import subprocess
import sys

import pytest

from acquire.network.ssh import SshError, connect, is_too_old_for_rsa
from acquire.network.ssh_config import look_up
from rigs import XgaitError
from tests.support.openssh import make_key, openssh, wait_until


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with openssh(tmp_path_factory.mktemp("sshd")) as server:
        yield server


def works(config, host="lab"):
    with connect(host, config) as link:
        return link.run(["echo", "hello"]).output == "hello\n"


def test_arguments_stay_text_and_the_status_comes_back(sshd, tmp_path):
    words = ["two words", "$(echo no)", "it's", "*", "ünï"]
    with connect("lab", sshd.config(tmp_path)) as link:
        assert link.run(["printf", r"%s\n", *words]).output.splitlines() == words
        failed = link.run(["sh", "-c", "cat >&2; exit 3"], stdin=b"why")
    assert (failed.status, failed.output) == (3, "why")


def test_put_writes_whole_private_files_or_says_why_not(sshd, tmp_path):
    file, data = tmp_path / "new folder" / "it's a key", bytes(range(256)) * 4000
    with connect("lab", sshd.config(tmp_path)) as link:
        link.put(str(file), data)
        with pytest.raises(SshError, match="Cannot write"):
            link.put(str(file / "below"), data)
    assert file.read_bytes() == data
    assert file.stat().st_mode & 0o777 == 0o600
    assert list(file.parent.iterdir()) == [file]


def test_a_silent_command_ends_in_a_message(sshd, tmp_path):
    with connect("lab", sshd.config(tmp_path)) as link, pytest.raises(SshError, match="in time"):
        link.run(["sleep", "2"], timeout_s=0.1)


def test_unknown_changed_and_revoked_host_keys_are_refused(sshd, tmp_path):
    other = f"[127.0.0.1]:{sshd.port} {make_key(tmp_path / 'other')}"
    for known, message in [
        ("", r"not a known host.*SHA256:.*'ssh lab'"),
        (other, r"has changed.*ssh-keygen -R"),
        (f"{sshd.known_line()}@revoked {sshd.known_line()}", "not a known host"),
    ]:
        with pytest.raises(SshError, match=message):
            connect("lab", sshd.config(tmp_path, known=known))
        assert (tmp_path / "known_hosts").read_text() == known


def test_known_hosts_as_people_keep_them(sshd, tmp_path):
    key = (sshd.folder / "host_ed25519.pub").read_text().strip()
    clutter = f"\ufeff# lab\r\n\r\n@cert-authority * {key}\r\n* ssh-rsa broken\r\n|1|x\r\n"
    assert works(sshd.config(tmp_path, known=f"{clutter}[127.0.0.?]:{sshd.port}\t{key}\r\n"))
    assert works(sshd.config(tmp_path, "HostKeyAlias bench", known=f"a,bench {key}"))
    config = sshd.config(tmp_path)
    subprocess.run(["ssh-keygen", "-Hf", tmp_path / "known_hosts"], check=True, capture_output=True)
    assert (tmp_path / "known_hosts").read_text().startswith("|1|")
    assert works(config)


def test_a_locked_key_works_through_the_agent_only(sshd, tmp_path, monkeypatch):
    key, address = tmp_path / "key", tmp_path / "a"
    with (sshd.folder / "authorized_keys").open("a") as keys:
        keys.write(make_key(key, "ed25519"))
    monkeypatch.setenv("SSH_AUTH_SOCK", str(address))
    config = sshd.config(tmp_path, f"IdentityFile {key}", "IdentitiesOnly yes")
    with subprocess.Popen(["ssh-agent", "-D", "-a", address], stdout=subprocess.DEVNULL) as agent:
        try:
            wait_until(lambda: subprocess.run(["ssh-add", "-q", key]).returncode == 0)
            subprocess.run(["ssh-keygen", "-qpa1", "-N", "secret", "-f", key], check=True)
            assert works(config)
            subprocess.run(["ssh-add", "-qD"], check=True)
            with pytest.raises(SshError, match="passphrase: run 'ssh-add"):
                connect("lab", config)
        finally:
            agent.terminate()


def test_a_refused_key_names_the_way_out(sshd, tmp_path):
    make_key(tmp_path / "key")
    config = sshd.config(tmp_path, f"IdentityFile {tmp_path / 'key'}", "IdentityAgent none")
    with pytest.raises(SshError, match=r"none of 1 SSH keys.*ssh-copy-id"):
        connect("lab", config)


def test_servers_that_cannot_take_rsa_keys_are_told_by_their_banner():
    assert is_too_old_for_rsa("SSH-2.0-OpenSSH_6.6.1p1 Ubuntu-2ubuntu2.13")
    assert not is_too_old_for_rsa("SSH-2.0-OpenSSH_7.2p2 Ubuntu-4")
    assert not is_too_old_for_rsa("SSH-2.0-OpenSSH_10.0")
    assert not is_too_old_for_rsa("SSH-2.0-dropbear")


def test_a_server_with_only_retired_algorithms_is_explained(tmp_path):
    with (
        openssh(tmp_path / "old", "KexAlgorithms diffie-hellman-group1-sha1") as old,
        pytest.raises(SshError, match="no longer safe"),
    ):
        connect("lab", old.config(tmp_path))


def test_include_proxy_jump_and_proxy_command(sshd, tmp_path):
    inner = sshd.config(tmp_path)
    lab = (tmp_path / "config").read_text()
    outer = tmp_path / "outer"
    outer.write_text(f"Include {inner}\n" + lab.replace("Host lab", "Host far\nProxyJump lab"))
    assert works(str(outer), "far")
    outer.write_text(lab.replace("Host lab", f"Host far\nProxyCommand ssh -F {inner} -W %h:%p lab"))
    assert works(str(outer), "far")
    outer.write_text(lab.replace("Host lab", "Host far\nProxyJump far"))
    with pytest.raises(SshError, match="ProxyJump hops"):
        connect("far", str(outer))


def test_a_host_that_is_off_gives_one_line_and_no_log(sshd, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        config = sshd.config(tmp_path, f"Port {closed.getsockname()[1]}")
        code = "import sys, acquire.network.ssh as s\ntry: s.connect('lab', sys.argv[1])\n"
        code += "except s.SshError as error: print(error)"
        result = subprocess.run([sys.executable, "-c", code, config], capture_output=True)
    assert b"Cannot reach lab" in result.stdout
    assert result.stderr == b""


def test_how_hosts_are_written():
    target = look_up("me@Box.lab:2222", os.devnull)
    assert (target.user, target.address, target.port) == ("me", "box.lab", 2222)
    assert (target.key_name, target.command) == ("[box.lab]:2222", "ssh -p 2222 me@Box.lab")
    assert look_up("[::1]", os.devnull).key_name == "::1"
    for host in ["", "-oProxyCommand=x", "a b", "box:99999", "box;x"]:
        with pytest.raises(XgaitError):
            look_up(host, os.devnull)


def test_a_configuration_that_includes_itself_is_refused(tmp_path):
    (tmp_path / "config").write_text(f"Include {tmp_path}/conf*\n")
    with pytest.raises(XgaitError, match="includes itself"):
        look_up("lab", str(tmp_path / "config"))


@pytest.fixture
def old_server(monkeypatch):
    """Take today's sshd for OpenSSH 6.6, which cannot use RSA keys with us."""
    monkeypatch.setattr("acquire.network.ssh.is_too_old_for_rsa", lambda banner: True)


@pytest.mark.parametrize(("kind", "remedy"), [("ecdsa", "ssh-add"), ("rsa", "ssh-keygen -t ecdsa")])
def test_a_locked_key_for_an_old_server_gets_the_remedy_that_would_work(
    sshd, tmp_path, old_server, kind, remedy
):
    make_key(tmp_path / "key", kind, "secret")
    config = sshd.config(tmp_path, f"IdentityFile {tmp_path / 'key'}", "IdentityAgent none")
    with pytest.raises(SshError, match=remedy):
        connect("lab", config)


def test_an_old_server_known_by_its_rsa_key_is_not_said_to_have_changed(sshd, tmp_path, old_server):
    known = f"[127.0.0.1]:{sshd.port} {make_key(tmp_path / 'host', 'rsa')}"
    with pytest.raises(SshError, match=r"only the RSA key.*ssh_host_ecdsa_key\.pub"):
        connect("lab", sshd.config(tmp_path, known=known))


@pytest.mark.parametrize("command", ["doctor", "collect", "console"])
def test_every_command_that_reaches_hosts_takes_an_ssh_configuration(xgait, command):
    assert "--ssh-config" in xgait(command, "--help").stdout
