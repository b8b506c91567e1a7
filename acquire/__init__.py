"""Devices, links, clocks and the coordinator that records trials with them."""
