"""The logs of runs: writing them, and finding a participant in them."""
