"""One machine's sound cards: finding them by name, and opening and closing their streams."""

import contextlib
import ctypes
import sys
import threading
from abc import ABC, abstractmethod
from functools import cache
from time import perf_counter
from typing import Any, Literal

from pydantic import JsonValue

from acquire.device import DeviceError
from rigs.sections.acoustic import SoundNode

Direction = Literal["input", "output"]

BUFFER_S = 0.1
"""How long a callback may be kept waiting before sound is lost."""
WATCHDOG_S = 2.0
"""Real seconds without a callback after which a card counts as gone."""

WASAPI = "Windows WASAPI"
CORE_AUDIO = "Core Audio"

_WHY_UNLISTED = {
    "linux": "A card is not listed while another program holds it, nor over SSH unless the "
    "account is in group 'audio' (sudo usermod -aG audio USER).",
}
_WHY_ZEROS = {
    "darwin": "Unmute it, and allow the terminal the microphone under Privacy & Security. macOS "
    "gives an agent that SSH started only zeros, so run 'xgait node run' in Terminal there.",
    "win32": "Unmute it, and let desktop apps use the microphone in the privacy settings.",
}


def zeros_remedy() -> str:
    """Return what to do about a microphone on this system that delivers only zeros."""
    return _WHY_ZEROS.get(sys.platform, "Unmute it and raise its gain, for example in alsamixer.")


class CardStream(ABC):
    """A card's input or output. It lasts while PortAudio's streams are stopped and reopened."""

    direction: Direction

    def __init__(self, node: SoundNode, rate: int, channels: int) -> None:
        self.node = node
        self.rate = rate
        self.channels = channels
        self.settings: dict[str, JsonValue] = {}
        self.handle: Any = None
        self.buffer_s = BUFFER_S
        self.called_at = 0.0
        """When the callback last ran, or the stream started, in real seconds."""
        self.flags_losses = True
        """False under WASAPI, where PortAudio never sets the overflow and underflow flags."""
        self._has_been_called = False

    @property
    def delivering(self) -> bool:
        return self.handle is not None and perf_counter() - self.called_at < WATCHDOG_S

    def note_start(self) -> None:
        self._has_been_called = False
        self.called_at = perf_counter()

    def note_callback(self, frames: int) -> bool:
        """Note a callback, and say whether it is so late that sound was lost without a flag."""
        now = perf_counter()
        waited_s = now - self.called_at if self._has_been_called else 0.0
        self.called_at = now
        self._has_been_called = True
        return not self.flags_losses and waited_s > self.buffer_s + 2 * frames / self.rate

    @property
    @abstractmethod
    def recording(self) -> bool:
        """Whether a take would suffer from a restart."""

    @abstractmethod
    def restarted(self) -> None:
        """Forget the last stream. This is called before each PortAudio stream starts."""

    @abstractmethod
    def callback(self, samples: Any, frames: int, time: Any, status: Any) -> None: ...


class SoundCards:
    """PortAudio is global to a process, and so is this. Get it from `cards_of`."""

    def __init__(self, sounddevice: Any) -> None:
        self._sounddevice = sounddevice
        self.streams: list[CardStream] = []
        self.lock = threading.RLock()

    def find(self, node: SoundNode, direction: Direction) -> dict[str, Any]:
        """Return the card that a node names. Indices change on replugging, so it goes by name."""
        apis = self._sounddevice.query_hostapis()
        cards = [
            card
            | {"api": (api := apis[card["hostapi"]]["name"]), "label": f"{card['name']}, {api}"}
            for card in self._sounddevice.query_devices()
            if card[f"max_{direction}_channels"] > 0
        ]
        if node.device is None:
            defaults = [api[f"default_{direction}_device"] for api in apis]
            found = [card for card in cards if card["index"] in defaults]
        else:
            name = node.device.casefold()
            found = [c for c in cards if name in (c["name"].casefold(), c["label"].casefold())] or [
                c for c in cards if all(word in c["label"].casefold() for word in name.split())
            ]
        # Windows lists each card under four APIs, and only WASAPI can bypass its resampling.
        found = [card for card in found if card["api"] == WASAPI] or found
        if len(found) == 1 or (found and node.device is None):
            return found[0]
        wanted = f"{direction} device" + (f" matches '{node.device}'" if node.device else "")
        labels = "; ".join(f"'{card['label']}'" for card in found or cards) or "there are none"
        remedy = f"Plug it in, or set 'device' in the rig to one of these: {labels}."
        if found:
            raise DeviceError(f"More than one {wanted}.", remedy)
        unlisted = _WHY_UNLISTED.get(sys.platform, "A card that another program holds is unlisted.")
        raise DeviceError(f"No {wanted}.", f"{remedy} {unlisted}")

    def open(self, stream: CardStream) -> None:
        with self.lock:
            try:
                self._start(stream)
            except DeviceError:
                if any(other.recording for other in self.streams):
                    raise
                self._rescan()
                self._start(stream)
            self.streams.append(stream)

    def revive(self, stream: CardStream) -> None:
        """Open a dead stream again. Those who share it keep it either way."""
        with self.lock:
            self.close(stream)
            try:
                self.open(stream)
            except DeviceError:
                self.streams.append(stream)
                raise

    def close(self, stream: CardStream) -> None:
        with self.lock:
            if stream in self.streams:
                self.streams.remove(stream)
            self._stop(stream)

    def _rescan(self) -> None:
        """Restart PortAudio and every stream, since only then does it see newly plugged cards."""
        for stream in self.streams:
            self._stop(stream)
        self._sounddevice._terminate()  # the only way that sounddevice offers
        self._sounddevice._initialize()
        for stream in self.streams:
            with contextlib.suppress(DeviceError):  # its own watchdog reports it
                self._start(stream)

    def _start(self, stream: CardStream) -> None:
        sounddevice = self._sounddevice
        node = stream.node
        card = self.find(node, stream.direction)
        available = card[f"max_{stream.direction}_channels"]
        if stream.channels > available:
            raise DeviceError(
                f"'{card['label']}' has no {stream.direction} channel {stream.channels}.",
                f"Set 'channel' in the rig to {available} or less.",
            )
        if sys.platform == "win32":
            ctypes.windll.ole32.CoInitialize(None)  # WASAPI needs it in each thread that opens
        kind = sounddevice.InputStream if stream.direction == "input" else sounddevice.OutputStream
        stream.restarted()
        stream.note_start()
        stream.flags_losses = card["api"] != WASAPI
        # Asked for one channel, a stereo card mixes both inputs or plays on both outputs.
        channels = min(max(stream.channels, 2), available)
        if card["api"] == WASAPI and not node.exclusive:
            channels = available  # Shared WASAPI takes only the device's own count.
        try:
            stream.handle = kind(
                device=card["index"],
                samplerate=stream.rate,
                channels=channels,
                dtype="float32",
                latency=BUFFER_S,
                extra_settings=self._exclusive(card["api"]) if node.exclusive else None,
                callback=stream.callback,
            )
            stream.handle.start()
        except sounddevice.PortAudioError as error:
            self._stop(stream)
            raise _refusal(card, stream.rate, channels, str(error.args[0])) from None
        stream.buffer_s = stream.handle.latency
        stream.settings = {
            "device": card["name"],
            "host_api": card["api"],
            "sample_rate": stream.handle.samplerate,
            "default_sample_rate": card["default_samplerate"],
            "buffer_s": stream.buffer_s,
            # Core Audio still mixes other programs in. It only promises not to resample.
            "exclusive": node.exclusive and card["api"] == WASAPI,
            "fixed_rate": node.exclusive and card["api"] in (WASAPI, CORE_AUDIO),
        }

    def _exclusive(self, api: str) -> Any:
        if api == WASAPI:
            return self._sounddevice.WasapiSettings(exclusive=True)
        if api == CORE_AUDIO:
            return self._sounddevice.CoreAudioSettings(
                change_device_parameters=True, fail_if_conversion_required=True
            )
        return None

    def _stop(self, stream: CardStream) -> None:
        handle = stream.handle
        stream.handle = None
        if handle is not None:
            # Closing the stream of an unplugged card can hang for ever.
            closing = threading.Thread(target=_abandon, args=(handle,), daemon=True)
            closing.start()
            closing.join(WATCHDOG_S)


@cache
def cards_of(sounddevice: Any) -> SoundCards:
    """Return the cards behind the `sounddevice` module or its stand-in."""
    return SoundCards(sounddevice)


def _refusal(card: dict[str, Any], rate: int, channels: int, reason: str) -> DeviceError:
    own_rate = card["default_samplerate"]
    if "channels" in reason:
        remedy = f"It refuses {channels} channels. Try the other setting of 'exclusive' in the rig."
    elif own_rate != rate:
        remedy = f"Its own rate is {own_rate:g} Hz. Set it to {rate} Hz in the sound settings."
    else:
        remedy = "Close other programs that use it, and plug it in again."
    return DeviceError(f"'{card['label']}' would not open at {rate} Hz: {reason}.", remedy)


def _abandon(handle: Any) -> None:
    handle.abort()
    handle.close()
