import json

import pytest

from acquire.network import keys
from acquire.network.keys import coordinator_keys, issue_node_key, node_key_of, read_node_keys


@pytest.fixture
def issue(tmp_path, monkeypatch):
    monkeypatch.setattr(keys, "key_folder", lambda: tmp_path / "settings")

    def issue_one(name, host=None):
        issue_node_key(tmp_path / name, host)
        return read_node_keys(tmp_path / name).public

    return issue_one


def test_a_key_belongs_to_the_first_host_that_holds_it_and_to_no_other(issue):
    first, second = issue("a"), issue("b")
    assert node_key_of("one", first.__eq__) == first
    assert node_key_of("two", first.__eq__) is None
    assert node_key_of("one", second.__eq__) == first
    assert node_key_of("two", second.__eq__) == second


def test_a_key_issued_for_a_host_revokes_its_earlier_one(issue):
    old, new = issue("a", "one"), issue("b", "one")
    assert node_key_of("one", old.__eq__) == new
    assert node_key_of("two", old.__eq__) is None


def test_the_coordinator_keeps_its_key_of_0_1_0_and_distrusts_the_shared_one(issue, tmp_path):
    own, shared = coordinator_keys(), "s" * 40
    stored = {"format": 1, "public": own.public, "secret": own.secret, "peer": shared}
    (tmp_path / "settings/coordinator.key").write_text(json.dumps(stored))
    assert coordinator_keys().secret == own.secret
    assert node_key_of("one", shared.__eq__) is None
