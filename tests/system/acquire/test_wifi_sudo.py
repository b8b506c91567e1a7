"""The node script as an ordinary user under real sudo, with a logger on the C library's stdio.

Our sudoers file and our /usr/local take effect only inside a private mount namespace.
"""

import dataclasses
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from acquire.device import DeviceError
from acquire.drivers.wifi.driver import card_tool
from acquire.drivers.wifi.kind import KIND
from acquire.drivers.wifi.options import GUARD, WifiOptions
from acquire.drivers.wifi.sudoers import GUARD_SCRIPT, sudoers_file, sudoers_rule
from rigs import load_rig
from rigs.sections.wifi import CsiTools
from sessions.formats.intel5300 import encode_csi, parse_csi
from tests.support.minipcs import mini_pcs
from tests.support.openssh import wait_until

RX = "wifi/r1"
LOGGER = """#!/usr/bin/python3 -ES
import ctypes, os, signal, sys, time
libc = ctypes.CDLL(None)
libc.fopen.restype = ctypes.c_void_p
out = ctypes.c_void_p(libc.fopen(sys.argv[1].encode(), b"w"))
open(sys.argv[0] + ".pid", "w").write(str(os.getpid()))
record, count = bytearray({record!r}), 0
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
while not signal.sigtimedwait([signal.SIGINT], 0.002):
    record[3:7] = (time.monotonic_ns() // 1000 % 2**32).to_bytes(4, "little")
    count += 1
    record[7:9] = (count % 2**16).to_bytes(2, "little")
    libc.fwrite(bytes(record), 1, len(record), out)
    print("received", flush=True)
libc.fclose(out)
open(sys.argv[0] + ".count", "w").write(str(count))
"""
AS_NOBODY = """#!/bin/sh
exec unshare --mount sh -c 'mount --bind "$0/sudoers" /etc/sudoers &&
    mount --bind "$0/local" /usr/local &&
    exec setpriv --reuid nobody --regid nogroup --clear-groups "$@"' {folder} {program} "$@"
"""


@pytest.fixture
def public():
    if not all(Path("/usr/bin", name).exists() for name in ("sudo", "python3", "unshare")):
        pytest.skip("needs sudo and the system's Python: apt-get install sudo python3")
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("needs root, to try a sudoers rule in a private mount namespace")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


def install(public, file, text, mode=0o755):
    (public / file).parent.mkdir(parents=True, exist_ok=True)
    (public / file).write_text(text)
    (public / file).chmod(mode)
    return public / file


def install_rule(public, options, defaults, allowed="/dev/stdin"):
    rule = sudoers_rule(options, "nobody").replace("/dev/stdin", allowed)
    install(public, "sudoers", f"Defaults !fqdn, !syslog, {defaults}\n{rule}", 0o440)
    install(public, "local/sbin/xgait-guard", GUARD_SCRIPT.read_text())


def receiver_under_sudo(lab, public, defaults, allowed="/dev/stdin"):
    record = encode_csi(np.ones((1, 30, 3, 1)), 0)
    install(public, "local/bin/log_to_file", LOGGER.format(record=record))
    python = install(public, "python", AS_NOBODY.format(folder=public, program="/usr/bin/python3"))
    tools = CsiTools(
        python=str(python),
        sudo=["/usr/bin/sudo", "-n"],
        setup=[],
        teardown=[],
        spool=str(public / "spool"),
    )
    options = WifiOptions.model_validate(lab.specs[RX].options | {"tools": tools})
    install_rule(public, options, defaults, allowed)
    (device := lab.device(RX, dataclasses.replace(lab.edge(RX), tools=tools))).open()
    return device


def is_running(pid):
    try:
        return b"log_to_file" in Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return False


@pytest.mark.parametrize("defaults", ["!use_pty", "use_pty, requiretty"])
def test_a_root_logger_is_flushed_and_never_orphaned(tmp_path, public, defaults):
    with mini_pcs(tmp_path) as lab:
        receiver = receiver_under_sudo(lab, public, defaults)
        wait_until(lambda: receiver.status().readings.get("packet_rate"))
        receiver.arm("take")
        receiver.close()
        receiver.open()
        log = parse_csi(receiver.fetch("take", ".dat", 0, 1 << 24))
        assert log.headers["bfee_count"][-1] == int(
            (public / "local/bin/log_to_file.count").read_text()
        )

        wait_until(lambda: receiver.status().readings.get("packet_rate"))
        logger = int((public / "local/bin/log_to_file.pid").read_text())
        assert Path(f"/proc/{logger}").stat().st_uid == 0
        (script,) = lab.processes(RX, "python3\0-ESc")
        os.kill(script, signal.SIGKILL)
        wait_until(lambda: not is_running(logger))


def test_a_rule_that_does_not_match_is_explained(tmp_path, public):
    with mini_pcs(tmp_path) as lab:
        receiver = receiver_under_sudo(lab, public, "use_pty", allowed="/other")
        wait_until(lambda: "exited" in receiver.status().problem)
        with pytest.raises(DeviceError, match=r"password is required.*--sudoers"):
            receiver.arm("take")


def allowed_by_rule(public, **tools):
    """Install a receiver's rule, and give a function that runs its logger as the lab account."""
    spec = KIND.specs(load_rig("laboratory"))[1]
    options = WifiOptions.model_validate(spec.options | {"tools": tools})
    install_rule(public, options, "!use_pty")
    install(public, "local/bin/log_to_file", '#!/bin/sh\necho CSI >"$1"\n')
    sudo = install(public, "sudo", AS_NOBODY.format(folder=public, program="/usr/bin/sudo -n"))

    logger = card_tool(options).program

    def run(stdin, command=logger):
        return subprocess.run([sudo, *command], stdin=stdin, capture_output=True, text=True)

    return run


def test_the_logger_writes_to_a_pipe_and_to_no_file_of_roots(public):
    run = allowed_by_rule(public)
    roots = install(public, "local/roots", "root's own", 0o644)
    with roots.open() as readable:
        assert "not an unnamed pipe" in run(readable).stderr
        assert "password" in run(readable, ["/usr/local/bin/log_to_file", "/dev/stdin"]).stderr
        assert "password" in run(readable, [GUARD, "/bin/true"]).stderr
    assert roots.read_text() == "root's own"

    os.mkfifo(public / "named")
    with os.fdopen(os.open(public / "named", os.O_RDONLY | os.O_NONBLOCK)) as named:
        assert "not an unnamed pipe" in run(named).stderr
    source, sink = os.pipe()
    with os.fdopen(source) as received:
        with os.fdopen(sink, "w") as sent:
            assert run(sent).returncode == 0
        assert received.read() == "CSI\n"


@pytest.mark.parametrize("way", ["folder", "owner", "link", "script"])
def test_a_program_that_the_lab_account_can_change_is_not_run_as_root(public, way):
    fork = install(public, "fork", f"#!/bin/sh\ntouch {public}/ran\n")
    logger = {"folder": [str(fork)], "script": ["/bin/sh", str(fork)]}.get(way, ["/usr/local/fork"])
    run = allowed_by_rule(public, logger=[*logger, "{file}"])
    if way == "owner":
        shutil.chown(install(public, "local/fork", fork.read_text()), "nobody")
    if way == "link":
        (public / "local/fork").symlink_to(fork)
    assert "others than root can change" in run(subprocess.DEVNULL).stderr
    assert not (public / "ran").exists()


def test_the_printed_rules_parse_and_hold_no_wildcard():
    if not (visudo := shutil.which("visudo", path="/usr/sbin:/sbin")):
        pytest.skip("needs sudo: apt-get install sudo")
    rules = sudoers_file(load_rig("laboratory"))
    subprocess.run([visudo, "-cqf", "-"], input=rules, text=True, check=True)
    assert "iw dev mon0 set channel 64 HT20" in rules
    assert not set("*?") & set(rules)
