"""Models of what each device makes of the signal that reaches it."""
