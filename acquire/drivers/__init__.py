"""The built-in device drivers, one folder for each kind."""
