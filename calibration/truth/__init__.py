"""From a fixed camera's clip to the walker's trajectory on the floor."""
