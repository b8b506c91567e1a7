"""Captures, their stored features, and their division into folds."""
