"""Signals to quality verdicts, tracks and features."""
