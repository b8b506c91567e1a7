"""The Intel AX200 and AX210 under FeitCSI, which sets the card up by itself."""

import re

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import JsonValue

from acquire.drivers.wifi.commands import Run
from acquire.drivers.wifi.tool import CardTool, refuse_ssh_over
from sessions.formats.readers.constants import AX_HEADER_BYTES
from sessions.formats.readers.intel_ax import parse_feitcsi
from sessions.formats.readers.subcarriers import HT20, HT40

PROGRAM = "/usr/local/bin/feitcsi"
WIDTHS = {"HT20": "20", "HT40+": "40", "HT40-": "HT40-"}
"""FeitCSI's names for the rig's bandwidths."""
TONE_BYTES = 8
"""Two antennas, each with two 16-bit parts."""


class FeitCsi(CardTool):
    record_format = "feitcsi"
    suffix = ".csi"
    max_records = 100_000
    """FeitCSI never frees a record, and each holds 5 to 10 kB."""

    @property
    def program(self) -> list[str]:
        options = self.options
        command = [options.tools.feitcsi or PROGRAM, "--frequency", str(options.channel_mhz)]
        command += ["--channel-width", WIDTHS[options.bandwidth], "--format", "HT"]
        if options.role == "receiver":
            return options.fill([*command, "--mode", "measure", "--output-file", "{file}"])
        return options.fill([*command, "--mode", "inject", "--inject-delay", "{delay_us}"])

    @property
    def record_bytes(self) -> int:
        tones = HT20 if self.options.bandwidth == "HT20" else HT40
        return AX_HEADER_BYTES + TONE_BYTES * len(tones)

    def split_records(self, records: bytes) -> tuple[np.ndarray, np.ndarray]:
        log = parse_feitcsi(records)
        if not len(log):
            return np.empty((0, 0), np.uint8), np.empty(0)
        starts, ends = log.records.bounds.T
        size = int(np.bincount(ends - starts).argmax())
        usual = ends - starts == size
        return sliding_window_view(log.data, size)[starts[usual]], log.times[usual] - log.times[-1]

    def _set_up(self, run: Run, connection: str) -> dict[str, JsonValue]:
        # FeitCSI removes every wireless interface of the machine, not only its own card's.
        for interface in re.findall(r"Interface (\S+)", run(["iw", "dev"], "")[1]):
            refuse_ssh_over(interface, run, connection)
        return {}
