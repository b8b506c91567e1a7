import pytest

from acquire.network.address import format_address, listening_address
from acquire.network.deploy import parse_agent_url
from rigs import XgaitError


@pytest.mark.parametrize(
    ("connection", "listens_at"),
    [
        ("10.0.0.1 50000 10.0.0.21 22", "10.0.0.21:7811"),
        ("::ffff:10.0.0.1 50000 ::ffff:10.0.0.21 22", "10.0.0.21:7811"),
        ("fe80::1%eth0 50000 fe80::21%eth0 22", "[fe80::21%eth0]:7811"),
        ("", "127.0.0.1:7811"),
        ("unknown", "127.0.0.1:7811"),
    ],
)
def test_an_agent_listens_where_ssh_came_in_or_on_loopback(connection, listens_at):
    assert format_address((listening_address(connection), 7811)) == listens_at


def test_a_host_has_one_spelling():
    assert parse_agent_url("tcp://Laptop") == parse_agent_url("tcp://laptop:7811")


@pytest.mark.parametrize("host", ["http://laptop", "tcp://", "tcp://laptop:port", "tcp://[::1"])
def test_a_malformed_address_is_explained(host):
    with pytest.raises(XgaitError, match="Write tcp://name"):
        parse_agent_url(host)
