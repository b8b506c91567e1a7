"""Intel 5300 mini-PCs, driven over SSH."""
