"""What replaces each vendor's edge under `--sim`: one module for each device kind."""
