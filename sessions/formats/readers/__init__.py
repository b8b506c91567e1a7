"""The readers of Wi-Fi cards other than the Intel 5300, each with its format's encoder."""
