"""The `wifi` section of a rig: Intel 5300 nodes."""

from typing import Annotated, Any, Literal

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
    """A mini-PC with an Intel 5300. Its host is `name`, `user@name` or `user@name:port`."""

    interface: str = Field(default="wlan0", pattern=r"^\w[\w.-]{0,14}$")
    """The card's name in `iw dev`."""
    antennas: int = Field(default=3, ge=1, le=3)
    """How many of the card's three sockets have an antenna."""
    tools: CsiTools | None = None
    """Keys given here replace those of `wifi.tools` on this machine."""


class WifiSetup(StrictModel):
    """One injecting transmitter and its receivers."""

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
        streams, antennas = _streams(word), (word & RATE_ANTENNAS).bit_count()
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

    @property
    def carrier_hz(self) -> float:
        """The centre of the band in use, which at 40 MHz is not the channel's own."""
        base = 2414 if self.channel == 14 else 2407 if self.channel < 14 else 5000
        return (base + 5 * self.channel + _CENTRE_OFFSET_MHZ[self.bandwidth]) * 1e6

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
        return _streams(self.sent_rate_word)

    def tools_of(self, node: WifiNode) -> CsiTools:
        return node.tools or self.tools


def _lowered(keys: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in keys.items()}


def _streams(rate_word: int) -> int:
    return (rate_word >> 3 & 3) + 1
