"""The operator console: a view of the coordinator."""
