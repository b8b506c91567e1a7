"""Classifiers behind one interface on NumPy arrays. Only `networks` imports torch."""
