"""The node script as an ordinary user under real sudo, with a logger on the C library's stdio.

Our sudoers file takes effect only inside a private mount namespace.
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
from acquire.drivers.wifi.card import WifiOptions, sudoers_rule
from acquire.drivers.wifi.kind import sudoers_file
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
PYTHON = """#!/bin/sh
exec unshare --mount sh -c 'mount --bind "$0" /etc/sudoers &&
    exec setpriv --reuid nobody --regid nogroup --clear-groups /usr/bin/python3 "$@"' {rules} "$@"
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


def receiver_under_sudo(lab, public, defaults, allowed="/dev/stdin"):
    logger, python, rules = public / "log_to_file", public / "python", public / "sudoers"
    logger.write_text(LOGGER.format(record=encode_csi(np.ones((1, 30, 3, 1)), 0)))
    python.write_text(PYTHON.format(rules=rules))
    tools = CsiTools(
        python=str(python),
        sudo=["/usr/bin/sudo", "-n"],
        setup=[],
        teardown=[],
        logger=[str(logger), "{file}"],
        spool=str(public / "spool"),
    )
    options = WifiOptions.model_validate(lab.specs[RX].options | {"tools": tools})
    rule = sudoers_rule(options, "nobody").replace("/dev/stdin", allowed)
    rules.write_text(f"Defaults !fqdn, !syslog, {defaults}\n{rule}")
    for file, mode in [(logger, 0o755), (python, 0o755), (rules, 0o440)]:
        file.chmod(mode)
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
        assert log.headers["bfee_count"][-1] == int((public / "log_to_file.count").read_text())

        wait_until(lambda: receiver.status().readings.get("packet_rate"))
        logger = int((public / "log_to_file.pid").read_text())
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


def test_the_printed_rules_parse_and_hold_no_wildcard():
    if not (visudo := shutil.which("visudo", path="/usr/sbin:/sbin")):
        pytest.skip("needs sudo: apt-get install sudo")
    rules = sudoers_file(load_rig("laboratory"))
    subprocess.run([visudo, "-cqf", "-"], input=rules, text=True, check=True)
    assert "iw dev mon0 set channel 64 HT20" in rules
    assert not set("*?") & set(rules)
