"""The rig's `fr3` section as a device."""

import importlib

from acquire.device import Device, DeviceError
from acquire.drivers.fr3.driver import Fr3Driver
from acquire.drivers.fr3.sounder import Sounder
from acquire.drivers.fr3.switching import http_get
from acquire.drivers.fr3.usrp import BOARDS, Fr3Edge
from acquire.kinds import DeviceKind, DeviceSpec, Surroundings
from rigs import Rig, XgaitError
from rigs.sections.fr3 import Fr3Setup

SAMPLE_BYTES = 4


class Fr3Kind(DeviceKind):
    options = Fr3Setup

    def specs(self, rig: Rig) -> list[DeviceSpec]:
        if not (setup := rig.fr3):
            return []
        if setup.switching == "pi-radio" and len(setup.high_los) < len(setup.bands):
            raise XgaitError(
                "With Pi-Radios, every entry of fr3.bands needs its high_lo, as in "
                "{frequency: 10e9, high_lo: 7e9}. It depends on how your boards mix, and a wrong "
                "one sounds another band unnoticed, so check it with a spectrum analyser."
            )
        values = setup.streams * setup.subcarriers
        if setup.raw_iq:
            values += setup.receiver.antennas * Sounder(setup).window
        spec = DeviceSpec(
            name="fr3",
            kind="fr3",
            host=setup.host,
            required=setup.required,
            options=setup.model_dump(mode="json"),
            bytes_per_second=SAMPLE_BYTES * values * setup.slots.rate,
        )
        return [spec]

    def edge(self, spec: DeviceSpec) -> Fr3Edge:
        setup = Fr3Setup.model_validate(spec.options)
        # Without addresses UHD would search the network, and take whatever radio it found.
        needed = ("address", "front_end") if setup.switching == "pi-radio" else ("address",)
        missing = [
            f"fr3.{board}.{key}"
            for board in BOARDS
            for key in needed
            if not getattr(getattr(setup, board), key)
        ]
        if missing:
            raise DeviceError(
                f"The rig does not give {' or '.join(missing)}.", "Add them, or run with --sim."
            )
        if setup.guard is None and len(setup.bands) > 1:
            raise DeviceError(
                "The rig does not give fr3.guard, the seconds that a change of band takes.",
                "Give your front ends' settling time. For Pi-Radios, begin with 2 and shorten it "
                "while the first frames of each band stay like the rest.",
            )
        try:
            return Fr3Edge(importlib.import_module("uhd"), http_get)
        except ImportError as error:
            raise DeviceError(
                f"UHD's Python binding does not load on the radio's host ({error}).",
                "Install xgait in an environment made with: "
                "micromamba create -n xgait -c conda-forge uhd pip",
            ) from None

    def build(self, spec: DeviceSpec, options: Fr3Setup, surroundings: Surroundings) -> Device:
        return Fr3Driver(options, surroundings)


KIND = Fr3Kind()
