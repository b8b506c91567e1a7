"""Where an agent listens, and where a coordinator finds it."""

import os
from dataclasses import dataclass

DEFAULT_PORT = 7811
LOOPBACK = "127.0.0.1"

Address = tuple[str, int]
"""A host's name or IP address, and a port."""


@dataclass(frozen=True)
class Endpoint:
    """An agent's address, and the public key by which it proves who it is."""

    address: Address
    key: str


def listening_address(ssh_connection: str | None = None) -> str:
    """Return this machine's address that an SSH login came in on, or loopback without one.

    :param ssh_connection: What sshd sets SSH_CONNECTION to. Default: this process's own.
    """
    if ssh_connection is None:
        ssh_connection = os.environ.get("SSH_CONNECTION", "")
    match ssh_connection.split():
        case [_client, _client_port, server, _server_port]:
            return server.removeprefix("::ffff:") if "." in server else server
    return LOOPBACK


def is_ipv6(host: str) -> bool:
    return ":" in host


def format_address(address: Address) -> str:
    """Return `host:port`, with an IPv6 address in brackets as URLs and ZeroMQ need it."""
    host, port = address
    return f"[{host}]:{port}" if is_ipv6(host) else f"{host}:{port}"
