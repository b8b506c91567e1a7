"""ESP32 boards that print their CSI on a serial port."""
