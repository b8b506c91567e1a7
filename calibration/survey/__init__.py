"""Locating the camera and the tags in a room."""
