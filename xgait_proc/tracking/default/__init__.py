"""The default tracker. docs/tracking.md gives its method."""
