"""The FR3 radio as a device. It transmits from `arm` to `stop`, and at no other time."""

import threading
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from acquire.clocks.sample_clock import BUCKET_S, SampleClock
from acquire.device import Capture, DeviceError, Status
from acquire.drivers.fr3.recording import BurstWriter
from acquire.drivers.fr3.sounder import Sounder
from acquire.drivers.fr3.sweep import Sweep
from acquire.drivers.fr3.switching import GpioSwitch, PiRadioSwitch, Switch
from acquire.drivers.fr3.take import RunningTake
from acquire.drivers.fr3.usrp import Fr3Edge, UsrpPair, uhd_errors
from acquire.kinds import Surroundings
from acquire.spool import INTERRUPTED, STEM, SpoolingDevice
from rigs.sections.fr3 import Fr3Setup
from sessions.live import Signal
from sessions.records import Finding
from sessions.storage.atomic import write_atomically

ARMING_S = 3.0
WATCH_S = 0.25
ARRIVALS_S = 3.0
STOPPING_S = 2.0
"""The longest that `stop` goes on transmitting to reach the time that it is given."""
CLIPPED_SHARE = 0.01
PREVIEW_SUBCARRIERS = 16
USABLE_SHARE = 0.83
"""The share of the sample rate over which an X310's filters are flat."""
IN_FILTER_EDGE = (
    "The outer subcarriers are weakened by the X310s' filters. Double fr3.sample_rate and "
    "fr3.fft_size, which keeps their spacing."
)

_SETUP_FILE = "setup.json"


class Fr3Driver(SpoolingDevice):
    def __init__(self, setup: Fr3Setup, around: Surroundings) -> None:
        super().__init__(around.spool, around.clock)
        self._setup = setup
        self._slots = setup.slots
        self._sounder = Sounder(setup)
        self._edge: Fr3Edge = around.edge
        self._radio: tuple[UsrpPair, Switch] | None = None
        self._take: RunningTake | None = None
        self._problem: DeviceError | None = None
        self._readings: dict[str, float] = {}
        self._times = SampleClock()
        self._arrivals: list[tuple[float, float]] = []
        self._lock = threading.RLock()
        """Held by whoever talks to the radio, other than a running take."""
        self._closing = threading.Event()
        self._watcher = threading.Thread()

    def ensure_open(self) -> None:
        if self._radio:
            return
        setup = self._setup
        with uhd_errors("setting up"):
            pair = UsrpPair(self._edge.uhd, setup, self.clock)
            by_gpio = setup.switching == "gpio"
            switch = (
                GpioSwitch(pair, setup) if by_gpio else PiRadioSwitch(self._edge.http_get, setup)
            )
        self._radio = (pair, switch)
        self._problem = None
        self._times.restart()
        for _ in range(3):  # enough clock pairs for a take that begins at once
            self._examine()
            self.clock.sleep(BUCKET_S)
        self._closing.clear()
        self._watcher = threading.Thread(target=self._watch, name="fr3 watch", daemon=True)
        self._watcher.start()

    def ensure_closed(self) -> None:
        self._closing.set()
        if self._watcher.is_alive():
            self._watcher.join()
        self._radio = None  # UHD lets go of the devices when the last reference goes

    def check(self) -> Status:
        take = self._take
        if problem := (take and take.failure) or self._problem:
            return Status(problem=problem.problem, remedy=problem.remedy)
        if not self._radio:
            return Status(problem="It is not open.", remedy="Re-initialise it.")
        readings = self._snr_readings(take) if take else self._readings
        in_filter_edge = self._setup.occupied_share > USABLE_SHARE
        return Status(warning=IN_FILTER_EDGE if in_filter_edge else None, readings=readings)

    def preview(self) -> Signal | None:
        """Return the lowest band's estimates, thinned to (frame, stream, subcarrier)."""
        if not (take := self._take) or not take.recent:
            return None
        batches = [take.recent.popleft() for _ in range(len(take.recent))]
        step = self._setup.subcarriers // PREVIEW_SUBCARRIERS
        band = np.argmin(self._setup.frequencies)
        slots = np.concatenate([slots for slots, _ in batches])
        kept = np.concatenate([each.found for _, each in batches]) & (
            self._slots.band(slots) == band
        )
        times = slots[kept] / self._slots.rate
        if not len(times) or not (timing := self._times.fit(times[0])):
            return None
        channel = np.concatenate([each.channel[..., ::step] for _, each in batches])[kept]
        rate = self._slots.rate / self._slots.per_frame
        return Signal(timing.start_s, rate, channel, times - times[0])

    def begin(self, folder: Path) -> None:
        if not self._radio:
            raise DeviceError("It is not open.", "Re-initialise it.")
        pair, switch = self._radio
        write_atomically(folder / _SETUP_FILE, self._setup.model_dump_json())
        recording = BurstWriter(self._setup, self._sounder, folder / STEM, folder)
        with self._lock, uhd_errors("arming"):
            if problem := self._examine():
                raise problem
            self._arrivals.clear()
            try:
                sweep = Sweep(pair, switch, self._setup, self._sounder)
            except BaseException:
                switch.stop()
                raise
            take = self._take = RunningTake(sweep, switch, recording, self._slots, self._heard)
        cycle_s = self._slots.dwell * self._slots.bands / self._slots.rate
        if not take.delivering.wait(ARMING_S + cycle_s) or take.failure:
            raise take.failure or DeviceError(
                "The receiver hears no pilot in any band.",
                "Check the antennas, the front ends' power and switching, and both gains.",
            )

    def end(self, folder: Path, until: float | None) -> Capture:
        if not (take := self._take) or not self._radio:
            return Capture()
        sweep = take.sweep
        rate = self._slots.rate
        pair = self._radio[0]
        end_slot = 0
        if until is not None and (timing := self._times.fit(0)):
            until = min(until, self.clock.now() + STOPPING_S)
            end_slot = int((until - timing.start_s) / timing.scale * rate) + 2
        take.stop(end_slot)
        with self._lock:
            self._take = None
            self._readings = self._snr_readings(take)
            problem = take.failure or self._examine()
            self._problem = self._problem or take.failure
        take.recording.finish(pair.hardware, (sweep.first_slot, sweep.next_slot))
        found, _, offsets, clipped = take.sums.T
        evidence: dict[str, JsonValue] = {
            "mishaps": dict(sweep.errors.counts),
            "first_mishaps": [[kind, slot] for kind, slot in sweep.errors.first],
            "frequency_offset_hz": (offsets / np.maximum(found, 1)).round().tolist(),
            **self._readings,
        }
        findings = []
        if problem:
            findings.append(Finding(check="radio", message=problem.problem, remedy=problem.remedy))
        if clipped.sum() > CLIPPED_SHARE * found.sum():
            message = f"{clipped.sum() / found.sum():.0%} of the bursts reach full scale."
            findings.append(Finding(check="overload", message=message, remedy="Lower a gain."))
        return Capture(
            timing=self._times.fit(sweep.first_slot / rate),
            settings=pair.settings,
            evidence=evidence,
            findings=tuple(findings),
        )

    def salvage(self, folder: Path) -> Capture:
        if (folder / _SETUP_FILE).exists():
            setup = Fr3Setup.model_validate_json((folder / _SETUP_FILE).read_bytes())
            BurstWriter(setup, Sounder(setup), folder / STEM, folder).finish("USRP")
        return Capture(findings=(INTERRUPTED,))

    def _watch(self) -> None:
        while not self._closing.wait(WATCH_S):
            with self._lock:
                if not self._take:
                    self._examine()

    def _examine(self) -> DeviceError | None:
        """Check locks and times between takes, and pair the device's clock with the host's.

        A problem stays until the radio is reopened, since the boards' times may have parted.
        """
        if self._radio and not self._problem:
            pair = self._radio[0]
            try:
                with uhd_errors("checking the locks"):
                    pair.check_synchronised()
                    for _ in range(4):
                        self._times.add(pair.now() / self._slots.sample_rate, self.clock.now())
            except DeviceError as problem:
                self._problem = DeviceError(problem.problem, problem.remedy)
        return self._problem

    def _heard(self, device_s: float) -> None:
        """Note a burst's arrival. Bursts come through buffers, so only the promptest count."""
        self._arrivals.append((device_s, self.clock.now()))
        if device_s - self._arrivals[0][0] >= ARRIVALS_S:
            self._times.add(*min(self._arrivals, key=lambda pair: pair[1] - pair[0]))
            self._arrivals.clear()

    def _snr_readings(self, take: RunningTake) -> dict[str, float]:
        return {
            f"snr_db_{hertz / 1e9:g}ghz": round(float(10 * np.log10(max(snr / found, 1e-3))), 1)
            for hertz, (found, snr, *_) in zip(self._setup.frequencies, take.sums, strict=True)
            if found
        }
