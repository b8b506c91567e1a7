"""One link from what this machine has attached, with no rig file: its own sound, or an ESP32."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from acquire.clocks.clock import Clock
from acquire.device import DeviceError
from acquire.drivers.acoustic.cards import Direction, cards_of, zeros_remedy
from acquire.drivers.acoustic.microphone import MicrophoneDriver
from acquire.drivers.acoustic.options import AcousticOptions
from acquire.drivers.acoustic.speaker import SpeakerDriver
from acquire.drivers.acoustic.tone_search import CANDIDATES_HZ, choose_tone, tone_heights
from acquire.drivers.esp32.driver import Esp32Driver
from acquire.drivers.esp32.options import Esp32Options
from acquire.drivers.esp32.port import REPLUG, likely_boards
from acquire.kinds import DeviceSpec, Surroundings, find_kind
from acquire.spool import SpoolingDevice
from rigs import Rig
from rigs.sections.acoustic import AcousticSetup, Microphone, SoundNode, Speaker
from rigs.sections.wifi import WifiNode, WifiSetup

LEVEL = 0.3
"""Half of a rig's usual amplitude, since a laptop's microphone is beside its speaker."""
PASSBAND_SHARE = 0.46
"""A sound card's filters pass up to this share of its sample rate."""
EACH_TONE_S = 0.25
LATENCY_S = 0.5
RATE_MEASURING_S = 1.0


@dataclass(frozen=True)
class StandaloneLink:
    """An open receiver, and a made-up rig whose one link says what it hears."""

    receiver: SpoolingDevice
    rig: Rig
    description: str


@contextmanager
def own_sound(
    spool: Path, speaker_name: str | None, microphone_name: str | None, tone_hz: float | None
) -> Iterator[StandaloneLink]:
    """Play a tone on this machine's speaker, and listen to its microphone.

    :param tone_hz: None tries several, and takes the highest that comes through well.
    """
    sounddevice = find_kind("acoustic").edge(DeviceSpec(name="acoustic/r1", kind="acoustic"))
    speaker = Speaker(position=(0, 0), device=speaker_name, level=LEVEL)
    microphone = Microphone(position=(0.1, 0), device=microphone_name)
    output = _find_card(sounddevice, speaker, "output", "--speaker")
    source = _find_card(sounddevice, microphone, "input", "--microphone")
    tones = _playable_tones(tone_hz, output, source)
    clock = Clock()

    def options(card: dict[str, Any], hertz: float) -> AcousticOptions:
        return AcousticOptions(sample_rate=round(card["default_samplerate"]), tone=hertz)

    playing = SpeakerDriver(
        speaker, options(output, tones[0]), Surroundings(sounddevice, clock, spool / "speaker")
    )
    around = Surroundings(sounddevice, clock, spool / "microphone")
    with ExitStack() as stack:
        stack.enter_context(closing(playing)).open()
        if tone_hz is None:
            with closing(MicrophoneDriver(microphone, options(source, tones[0]), around)) as probe:
                tone_hz = _search_tone(playing, probe, [round(hertz) for hertz in tones])
            playing.retune(tone_hz)
        heard = options(source, tone_hz)
        receiver = stack.enter_context(closing(MicrophoneDriver(microphone, heard, around)))
        receiver.open()
        setup = AcousticSetup(
            sample_rate=heard.sample_rate,
            tone=tone_hz,
            transmitter=speaker,
            receivers={"r1": microphone},
        )
        description = f"{tone_hz / 1000:g} kHz from {output['name']} to {source['name']}"
        yield StandaloneLink(receiver, Rig(format=1, name="live", acoustic=setup), description)


def _find_card(
    sounddevice: Any, node: SoundNode, direction: Direction, option: str
) -> dict[str, Any]:
    try:
        return cards_of(sounddevice).find(node, direction)
    except DeviceError as error:
        remedy = str(error.remedy).replace("set 'device' in the rig to", f"give {option}")
        raise DeviceError(error.problem, remedy) from None


def _playable_tones(tone_hz: float | None, *cards: dict[str, Any]) -> list[float]:
    slowest = min(cards, key=lambda card: card["default_samplerate"])
    rate = slowest["default_samplerate"]
    wanted = CANDIDATES_HZ if tone_hz is None else (tone_hz,)
    tones: list[float] = [hertz for hertz in wanted if hertz <= PASSBAND_SHARE * rate]
    if not tones:
        raise DeviceError(
            f"'{slowest['name']}' runs at {rate:g} samples/s, which cannot carry a tone of "
            f"{min(wanted) / 1000:g} kHz.",
            "Set it to 48000 in the sound settings, or choose another with --speaker or "
            "--microphone. A Bluetooth headset will not do.",
        )
    return tones


def _search_tone(speaker: SpeakerDriver, microphone: MicrophoneDriver, tones_hz: list[int]) -> int:
    microphone.open()
    signals = []
    # Nothing is tried at the tone that is played last, so that each one is also heard off.
    turns = [(hertz, EACH_TONE_S) for hertz in tones_hz] + [(tones_hz[-1] - 250, LATENCY_S)]
    for hertz, seconds in turns:
        speaker.retune(hertz)
        time.sleep(seconds)
        if signal := microphone.preview():
            signals.append(signal)
    if not any(signal.samples.any() for signal in signals):
        raise DeviceError("The microphone delivers nothing but zeros.", zeros_remedy())
    samples = np.concatenate([signal.samples for signal in signals])
    return choose_tone(tone_heights(samples, round(signals[0].rate), tones_hz))


@contextmanager
def own_esp32(spool: Path, serial_port: str | None, baud: int) -> Iterator[StandaloneLink]:
    """Listen to an ESP32, on whatever channel and at whatever rate it receives.

    :param serial_port: None takes the only board that is plugged in.
    """
    options = Esp32Options(serial_port=serial_port or _only_board(), baud=baud)
    spec = DeviceSpec(name="wifi/r1", kind="esp32", options=options.model_dump())
    around = Surroundings(find_kind("esp32").edge(spec), Clock(), spool / "esp32")
    with closing(Esp32Driver(options, around)) as board:
        board.open()
        time.sleep(RATE_MEASURING_S)
        status = board.status()
        if status.problem:
            raise DeviceError(status.problem, status.remedy)
        channel = round(status.readings.get("channel", 6))
        setup = WifiSetup(
            card="esp32",
            channel=channel,
            packet_rate=max(round(status.readings.get("packet_rate", 1)), 1),
            transmitter=WifiNode(position=(0, 0)),
            receivers={"r1": WifiNode(position=(2, 0))},
        )
        description = f"ESP32 on {options.serial_port}, channel {channel}"
        yield StandaloneLink(board, Rig(format=1, name="live", wifi=setup), description)


def _only_board() -> str:
    boards = likely_boards()
    if not boards:
        raise DeviceError("No ESP32 is plugged in.", f"{REPLUG} Or name its port with --port.")
    if len(boards) > 1:
        raise DeviceError(
            f"Several boards are plugged in: {', '.join(boards)}.",
            "Name the receiver's with --port.",
        )
    return boards[0]
