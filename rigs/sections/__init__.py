"""The schema of each section of a rig file."""
