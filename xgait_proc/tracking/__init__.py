"""Trackers, the track that they return, and its errors against ground truth."""
