"""Removing a participant from a study and from everything made from it."""
