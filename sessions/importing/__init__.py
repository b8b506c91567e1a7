"""Turning folders in any layout into sessions and labelled sets."""
