"""Walkers, rooms and stand-ins for hardware."""
