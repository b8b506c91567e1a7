"""The rig's `camera` section as a device."""

from typing import Any

from acquire.device import Device
from acquire.drivers.camera.driver import BYTES_PER_SECOND, CameraDriver, CameraOptions
from acquire.kinds import DeviceKind, DeviceSpec, Surroundings
from rigs import Rig, import_extra


class CameraKind(DeviceKind):
    options = CameraOptions

    def specs(self, rig: Rig) -> list[DeviceSpec]:
        if not (camera := rig.camera):
            return []
        delay = rig.acoustic.travel_s(camera.position) if rig.acoustic else None
        spec = DeviceSpec(
            name="video",
            kind="camera",
            host=camera.host,
            required=camera.required,
            options=CameraOptions(camera=camera, cue_delay_s=delay).model_dump(mode="json"),
            bytes_per_second=BYTES_PER_SECOND,
        )
        return [spec]

    def edge(self, spec: DeviceSpec) -> Any:
        import_extra("av", "camera")  # clips are checked with it, which must not fail only then
        return import_extra("gphoto2", "camera")

    def build(self, spec: DeviceSpec, options: CameraOptions, surroundings: Surroundings) -> Device:
        return CameraDriver(options, surroundings)


KIND = CameraKind()
