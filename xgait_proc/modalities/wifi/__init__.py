"""Wi-Fi channel state information (CSI)."""
