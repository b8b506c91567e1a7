"""Pictures of any recording, for the terminal and for files."""
