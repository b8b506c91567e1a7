"""Sharing a study: a data set fit to publish, arrays for other tools, and withdrawal."""
