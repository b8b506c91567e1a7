import pytest

from acquire.drivers.wifi.kind import KIND
from acquire.drivers.wifi.options import GUARD, WifiOptions
from acquire.drivers.wifi.sudoers import sudoers_rule
from rigs import XgaitError, load_rig


def transmitters_rule(user="lab", **tools):
    spec = KIND.specs(load_rig("laboratory"))[0]
    return sudoers_rule(WifiOptions.model_validate(spec.options | {"tools": tools}), user)


def test_nothing_is_looked_up_on_the_callers_path():
    assert "-exec /usr/bin/tee {} +" in transmitters_rule()


def test_the_rigs_own_commands_all_go_through_the_guard():
    rule = transmitters_rule(setup=[["sh", "up.sh"], ["/opt/"]], teardown=[["/opt/down"]])
    assert [line.split()[0] for line in rule.splitlines()[1:]] == [GUARD] * 4


@pytest.mark.parametrize("user", ["ALL", "%sudo", "lab, other", "lab\nother"])
def test_a_user_that_sudo_would_read_as_several_is_refused(user):
    with pytest.raises(XgaitError, match="as one account"):
        transmitters_rule(user)


@pytest.mark.parametrize("word", ["a\nlab ALL=ALL", "a\\*", "^.*$"])
def test_a_word_that_would_widen_the_rule_is_refused(word):
    with pytest.raises(XgaitError, match="cannot hold"):
        transmitters_rule(setup=[[word]])


def test_a_node_that_does_not_use_sudo_is_allowed_nothing():
    assert "NOPASSWD" not in transmitters_rule(sudo=[])


def test_a_module_is_named_and_never_a_file():
    with pytest.raises(XgaitError, match="name of an installed module"):
        transmitters_rule(module="/home/lab/iwlwifi.ko")


def test_the_guard_is_printed(xgait):
    assert xgait("node", "guard").stdout.startswith("#!/bin/sh\n# Usage: xgait-guard")
