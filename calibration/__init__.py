"""Cameras, tags and video to metres."""
