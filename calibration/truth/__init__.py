"""Turns a fixed camera's clip into the walker's trajectory on the floor."""
