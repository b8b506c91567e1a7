"""Writing a simulated take's file without running a driver, one module for each modality."""
