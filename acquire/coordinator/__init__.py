"""The coordinator, which runs a plan on a set of devices."""
