"""Experiments: running them, scoring them and reporting them."""
