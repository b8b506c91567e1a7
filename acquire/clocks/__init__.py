"""Clocks, and the measurements that put every host's on the coordinator's timeline."""
