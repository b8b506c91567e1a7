"""Devices, links, clocks and the coordinator that records trials with them."""

import logging

# Problems reach the operator as events, so a program that sets up no log should print nothing.
logging.getLogger(__name__).addHandler(logging.NullHandler())
