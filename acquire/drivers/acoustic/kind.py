"""The rig's `acoustic` section as devices."""

from typing import Any

from acquire.device import Device, DeviceError
from acquire.drivers.acoustic.microphone import MicrophoneDriver
from acquire.drivers.acoustic.options import AcousticOptions
from acquire.drivers.acoustic.speaker import SpeakerDriver
from acquire.kinds import DeviceKind, DeviceSpec, Surroundings
from rigs import Rig, import_extra
from rigs.sections.acoustic import SoundNode

SAMPLE_BYTES = 2


class AcousticKind(DeviceKind):
    options = AcousticOptions

    def specs(self, rig: Rig) -> list[DeviceSpec]:
        if not (setup := rig.acoustic):
            return []

        def spec(name: str, node: SoundNode, **role: Any) -> DeviceSpec:
            options = AcousticOptions(sample_rate=setup.sample_rate, tone=setup.tone, **role)
            return DeviceSpec(
                name=f"acoustic/{name}",
                kind="acoustic",
                host=node.host,
                required=node.required,
                options=options.model_dump(mode="json"),
                bytes_per_second=SAMPLE_BYTES * setup.sample_rate if options.microphone else 0,
            )

        def card_channels(node: SoundNode) -> int:
            card = (node.host, node.device)
            microphones = setup.receivers.values()
            return max(other.channel for other in microphones if (other.host, other.device) == card)

        return [spec("tx", setup.transmitter, speaker=setup.transmitter)] + [
            spec(name, node, microphone=node, card_channels=card_channels(node))
            for name, node in setup.receivers.items()
        ]

    def edge(self, spec: DeviceSpec) -> Any:
        try:
            return import_extra("sounddevice", "audio")
        except OSError:
            raise DeviceError(
                "The PortAudio library is missing.", "Run: sudo apt-get install libportaudio2"
            ) from None

    def build(
        self, spec: DeviceSpec, options: AcousticOptions, surroundings: Surroundings
    ) -> Device:
        if options.speaker:
            return SpeakerDriver(options.speaker, options, surroundings)
        if options.microphone:
            return MicrophoneDriver(options.microphone, options, surroundings)
        raise DeviceError(f"{spec.name} is neither a speaker nor a microphone.")


KIND = AcousticKind()
