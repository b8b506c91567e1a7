"""Sharing a study as a data set that is fit to publish, or as arrays for other tools."""
