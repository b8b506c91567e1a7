"""The rig's `camera` section as a device."""

from typing import Any

from acquire.device import Device
from acquire.drivers.camera.driver import CameraDriver, CameraOptions
from acquire.drivers.camera.gauges import BYTES_PER_SECOND
from acquire.kinds import DeviceKind, DeviceSpec, Surroundings
from rigs import Rig, import_extra


class CameraKind(DeviceKind):
    options = CameraOptions

    def specs(self, rig: Rig) -> list[DeviceSpec]:
        camera = rig.camera
        if not camera:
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
        # Clips are inspected with PyAV, whose absence must show before anything is recorded.
        import_extra("av", "camera")
        return import_extra("gphoto2", "camera")

    def build(self, spec: DeviceSpec, options: CameraOptions, surroundings: Surroundings) -> Device:
        return CameraDriver(options, surroundings)


KIND = CameraKind()
