"""The default model for walkers: a likelihood ratio between each person and the population."""
