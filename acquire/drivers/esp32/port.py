"""A board's serial port, through pyserial."""

import errno
import time
from contextlib import suppress

import serial
from serial.tools.list_ports import comports

from acquire.device import DeviceError

READ_TIMEOUT_S = 0.1
RESET_PULSE_S = 0.1
BITS_PER_BYTE = 10
"""With the start and stop bits."""
ESPRESSIF = 0x303A
"""The USB vendor of a chip's own port, which has no wire and so no baud rate."""
BRIDGES = (0x10C4, 0x1A86, 0x0403)
"""Silicon Labs, WCH and FTDI, whose serial bridges are on development boards."""

REPLUG = "Plug it in again with a cable that carries data, not only power."


def likely_boards() -> list[str]:
    """Return the serial ports of this machine that may have an ESP32 behind them."""
    return sorted(port.device for port in comports() if port.vid in (ESPRESSIF, *BRIDGES))


class BoardPort:
    """An open port.

    :param connection: a `serial.Serial` that is not open yet.
    """

    def __init__(self, connection: serial.Serial, name: str, baud: int) -> None:
        self.name = name
        self._connection = connection
        connection.port = name
        connection.baudrate = baud
        connection.timeout = READ_TIMEOUT_S
        connection.exclusive = True
        # These two lines reset most boards. Some systems pulse them on opening all the same.
        connection.dtr = False
        connection.rts = False
        try:
            connection.open()
        except (OSError, ValueError) as error:
            raise _refusal(name, baud, error) from None
        ports = comports(include_links=True)
        is_wired = not any(port.device == name and port.vid == ESPRESSIF for port in ports)
        self.byte_s = BITS_PER_BYTE / baud if is_wired else 0.0
        """How long each byte is on the wire."""

    def read(self) -> bytes:
        """Return what has arrived as soon as anything has, or nothing after a moment."""
        try:
            return self._connection.read(self._connection.in_waiting or 1)
        except OSError:
            raise DeviceError(f"The board on {self.name} is gone.", REPLUG) from None

    def reset_board(self) -> None:
        """Pulse RTS, which a development board wires to the chip's reset."""
        with suppress(OSError):  # A port without modem lines cannot do it.
            self._connection.rts = True
            time.sleep(RESET_PULSE_S)
            self._connection.rts = False

    def close(self) -> None:
        with suppress(OSError):
            self._connection.close()


def _refusal(name: str, baud: int, error: OSError | ValueError) -> DeviceError:
    number = error.errno if isinstance(error, OSError) else None
    # On Windows pyserial gives no number, only the text of the error behind it.
    if number == errno.ENOENT or "FileNotFoundError" in str(error):
        others = ", ".join(likely_boards()) or "none"
        return DeviceError(f"There is no port {name}.", f"{REPLUG} Boards found: {others}.")
    if number == errno.EACCES:
        return DeviceError(
            f"This account may not open {name}.",
            "Run 'sudo usermod -aG dialout $USER' on its host, and log in again.",
        )
    if number in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
        return DeviceError(
            f"Another program has {name} open.", "Close idf.py monitor and any serial terminal."
        )
    return DeviceError(
        f"{name} would not open at {baud} baud: {error}.", "Check that it is a serial port."
    )
