"""The default tracker. docs/explanation/tracker-method.md gives its method."""
