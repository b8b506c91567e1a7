"""One module per command or group. Each has an `app` and imports its packages lazily."""
