"""Simulated people and how they move."""
