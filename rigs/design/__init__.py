"""Designing a rig: writing, checking, drawing and improving its file."""
