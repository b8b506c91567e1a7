"""The `wifi` section of a rig: a transmitter and receivers with one kind of CSI card."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from rigs.document import StrictModel
from rigs.geometry.links import SPEED_OF_LIGHT
from rigs.sections.nodes import MAX_RECEIVERS, Name, RigNode

RATE_HT = 0x100
RATE_40_MHZ = 0x800
RATE_ANTENNAS = 0x1C000
RATE_REPORTED = 0x3FFF
"""The bits of a rate word that CSI records repeat."""
DEFAULT_RATE_WORD = 0x4101
"""MCS 1, one stream, from antenna A."""

CARD_ANTENNAS = {"intel5300": 3, "ax200": 2, "ax210": 2, "esp32": 1}
DEFAULT_BAUD = 921_600
"""What esp-csi and ESP32-CSI-Tool print at."""

_CENTRE_OFFSET_MHZ = {"HT20": 0, "HT40-": -10, "HT40+": 10}
_LOWER_OF_PAIR = {*range(1, 10), *range(36, 64, 8), *range(100, 144, 8), 149, 157}


def _read_word(word: Any) -> Any:
    try:
        return int(word, 0) if isinstance(word, str) else word
    except ValueError:
        raise ValueError(f"'{word}' is not a number; write it like 0x4101") from None


Bandwidth = Annotated[
    Literal["HT20", "HT40-", "HT40+"], BeforeValidator(lambda name: str(name).upper())
]
CardName = Annotated[
    Literal["intel5300", "ax200", "ax210", "esp32"],
    BeforeValidator(lambda name: re.sub(r"[\s_-]", "", str(name).lower())),
]
Word = Annotated[int, BeforeValidator(_read_word)]
Command = Annotated[tuple[str, ...], Field(min_length=1)]


class CsiTools(StrictModel):
    """The programs on a mini-PC. A command is a list of words, never shell code.

    In a command, `{interface}`, `{channel}`, `{bandwidth}`, `{rate_word}`, `{packet_bytes}`,
    `{delay_us}` and `{packet_rate}` stand for the rig's values.
    """

    python: str | None = None
    """The interpreter, 2.7 or 3.4+. Default: the first of python3, python2.7 and python."""
    sudo: tuple[str, ...] = ("sudo", "-n")
    """What goes before each command that needs root; `[]` if you log in as root."""
    module: str = "iwlwifi"
    """The CSI Tool's kernel module."""
    connector_log: Word = Field(default=0x1, ge=1, le=0xFF)
    """What the module reports: 0x1 for CSI, 0x5 for the frames as well."""
    logger: Command = ("/usr/local/bin/log_to_file", "{file}")
    """Writes records to `{file}` until it gets SIGINT."""
    injector: Command = (
        "/usr/local/bin/random_packets",
        "4000000000",
        "{packet_bytes}",
        "1",
        "{delay_us}",
    )
    """Sends packets until it gets SIGINT."""
    feitcsi: str | None = None
    """The program for an AX200 or AX210. Default: /usr/local/bin/feitcsi."""
    setup: tuple[Command, ...] | None = None
    """Commands that prepare the card as root, in place of the built-in ones."""
    teardown: tuple[Command, ...] | None = None
    """Commands that release the card as root, in place of the built-in ones."""
    spool: str = ".xgait/spool"
    """Where recordings wait until they are copied; relative to the home folder."""

    @field_validator("logger")
    @classmethod
    def _check_logger(cls, logger: tuple[str, ...]) -> tuple[str, ...]:
        if not any("{file}" in word for word in logger):
            raise ValueError(f"add '{{file}}' to {list(logger)} where the log's name goes")
        return logger


class WifiNode(RigNode):
    """A mini-PC with a CSI card, or an ESP32 on a serial port of its host.

    A mini-PC's host is `name`, `user@name` or `user@name:port`.
    """

    interface: str = Field(default="wlan0", pattern=r"^\w[\w.-]{0,14}$")
    """The card's name in `iw dev`."""
    antennas: int = Field(default=3, ge=1, le=3)
    """How many of the card's sockets have an antenna. An AX210 uses 2 at most, and an ESP32 1."""
    serial_port: str | None = Field(default=None, min_length=1, max_length=300)
    """Where a receiving ESP32 is plugged in, such as `/dev/serial/by-id/usb-...` or `COM5`."""
    tools: CsiTools | None = None
    """Keys given here replace those of `wifi.tools` on this machine."""


class WifiSetup(StrictModel):
    """One injecting transmitter and its receivers."""

    card: CardName | None = None
    """The card that records. Default: intel5300. Processing tells it from the files."""
    channel: int
    """Wi-Fi channel number: 1-14 or 32-177."""
    bandwidth: Bandwidth = "HT20"
    """HT40- adds the channel below and HT40+ the one above."""
    packet_rate: int = Field(gt=0, le=10_000)
    """Packets per second."""
    packet_bytes: int = Field(default=100, ge=1, le=2200)
    """Payload of each injected packet."""
    rate_word: Word | None = Field(default=None, ge=0, le=0x1FFFF)
    """Modulation, streams and antennas to send with. Default: 0x4101, or 0x4901 at 40 MHz."""
    baud: int | None = Field(default=None, ge=9600, le=12_000_000)
    """For ESP32s: the rate that their firmware prints at. Default: 921600."""
    tools: CsiTools = CsiTools()
    transmitter: WifiNode
    receivers: dict[Name, WifiNode] = Field(min_length=1, max_length=MAX_RECEIVERS)

    @field_validator("channel")
    @classmethod
    def _check_channel(cls, channel: int) -> int:
        if not (1 <= channel <= 14 or 32 <= channel <= 177):
            raise ValueError(f"{channel} is not a Wi-Fi channel number; use 1-14 or 32-177")
        return channel

    @field_validator("bandwidth")
    @classmethod
    def _check_bandwidth(cls, bandwidth: str, info: ValidationInfo) -> str:
        channel = info.data.get("channel")
        if channel is None:
            return bandwidth
        possible = {
            "HT20": True,
            "HT40-": channel - 4 in _LOWER_OF_PAIR,
            "HT40+": channel in _LOWER_OF_PAIR,
        }
        if not possible[bandwidth]:
            valid = " or ".join(filter(possible.get, possible))
            raise ValueError(f"channel {channel} cannot be used as {bandwidth}; write {valid}")
        return bandwidth

    @field_validator("rate_word")
    @classmethod
    def _check_rate_word(cls, word: int | None, info: ValidationInfo) -> int | None:
        if word is None:
            return None
        if not word & RATE_HT:
            raise ValueError(f"{word:#x} is not an 802.11n rate, so it gives no CSI; add 0x100")
        streams, antennas = streams_of(word), (word & RATE_ANTENNAS).bit_count()
        if antennas != streams:
            raise ValueError(
                f"{word:#x} sends {streams} stream(s) from {antennas} antenna(s); choose one "
                "antenna per stream, of A = 0x4000, B = 0x8000 and C = 0x10000"
            )
        bandwidth = info.data.get("bandwidth")
        if bandwidth and bool(word & RATE_40_MHZ) == (bandwidth == "HT20"):
            raise ValueError(f"{word:#x} does not suit {bandwidth}; write {word ^ RATE_40_MHZ:#x}")
        return word

    @model_validator(mode="before")
    @classmethod
    def _inherit_tools(cls, data: Any) -> Any:
        """Fill in each node's `tools` now, since a saved rig no longer tells given from default."""
        if not isinstance(data, dict) or not isinstance(
            shared := _lowered(data).get("tools"), dict
        ):
            return data

        def inherit(node: Any) -> Any:
            if not isinstance(node, dict) or not isinstance(
                own := _lowered(node).get("tools"), dict
            ):
                return node
            return _lowered(node) | {"tools": _lowered(shared) | _lowered(own)}

        data = _lowered(data)
        if "transmitter" in data:
            data["transmitter"] = inherit(data["transmitter"])
        if isinstance(receivers := data.get("receivers"), dict):
            data["receivers"] = {name: inherit(node) for name, node in receivers.items()}
        return data

    @model_validator(mode="after")
    def _check_card(self) -> Self:
        """Refuse keys that the card would ignore."""
        has_serial_port = any(node.serial_port for node in self.receivers.values())
        if self.recording_card != "esp32" and (self.baud or has_serial_port):
            raise ValueError("baud and serial_port are for ESP32s; add 'card: esp32'")
        if self.recording_card != "intel5300" and self.rate_word is not None:
            raise ValueError(f"rate_word is for the Intel 5300; remove it for an {self.card}")
        return self

    @property
    def recording_card(self) -> CardName:
        return self.card or "intel5300"

    @property
    def channel_mhz(self) -> int:
        """The centre of the channel itself."""
        if self.channel == 14:
            return 2484
        return (2407 if self.channel < 14 else 5000) + 5 * self.channel

    @property
    def carrier_hz(self) -> float:
        """The centre of the band in use, which at 40 MHz is not the channel's own."""
        return (self.channel_mhz + _CENTRE_OFFSET_MHZ[self.bandwidth]) * 1e6

    @property
    def wave_speed(self) -> float:
        return SPEED_OF_LIGHT

    @property
    def wavelength(self) -> float:
        return SPEED_OF_LIGHT / self.carrier_hz

    @property
    def sent_rate_word(self) -> int:
        return self.rate_word or DEFAULT_RATE_WORD | (self.bandwidth != "HT20") * RATE_40_MHZ

    @property
    def streams(self) -> int:
        return streams_of(self.sent_rate_word)

    def antennas_of(self, node: WifiNode) -> int:
        return min(node.antennas, CARD_ANTENNAS[self.recording_card])

    def tools_of(self, node: WifiNode) -> CsiTools:
        return node.tools or self.tools


def _lowered(keys: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in keys.items()}


def streams_of(rate_word: int) -> int:
    return (rate_word >> 3 & 3) + 1
