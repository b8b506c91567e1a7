"""Processing a whole study into a results folder."""
