"""Connections to other machines: SSH, and the node agent over ZeroMQ."""
