"""Writing, copying and verifying a session so that no recording is lost."""
