"""Recorded human motion, which can walk a rig's paths in place of a simulated person."""
