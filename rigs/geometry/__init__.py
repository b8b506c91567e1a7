"""Links, lines and places in a room."""
