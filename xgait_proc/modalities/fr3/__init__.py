"""Channel estimates from the dual-band FR3 radio."""
