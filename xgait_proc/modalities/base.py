"""The interface through which the rest of xgait uses a kind of signal."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from rigs import Link, Rig
from rigs.sections.quality import USUAL_LIMITS, QualitySetup
from sessions.live import Signal
from sessions.records import Finding
from xgait_proc.dsp.fingerprint import Fingerprint
from xgait_proc.dsp.link_spectrum import LinkSpectrum
from xgait_proc.method import DEFAULT, Method, SpectrogramParameters
from xgait_proc.modalities.raw_signal import RawSignal
from xgait_proc.modalities.view import Given, SignalView

SPECTRUM_INPUTS = (
    "doppler",
    "ppvp",
    "body-ppvp",
    "fused-ppvp",
    "gbvp",
    "bvp",
    "acousticid",
    "gait",
    "gait-cycle",
    "motion",
    "motion-spectrum",
)
"""The learning inputs that the Doppler spectra of placed links give."""


class Recording(ABC):
    """One receiver's file, read once."""

    @property
    @abstractmethod
    def duration_s(self) -> float: ...

    @abstractmethod
    def check(self, limits: QualitySetup = USUAL_LIMITS) -> list[Finding]:
        """Return everything that is wrong with the signal, whatever happened in the room."""

    @abstractmethod
    def spectrum(self, method: Method = DEFAULT) -> LinkSpectrum:
        """Return the link's spectrum, timed from the beginning of the file.

        :raises UnusableLinkError: if the signal cannot show motion.
        """

    @abstractmethod
    def raw(self) -> RawSignal:
        """Return the signal itself, timed as `spectrum` is.

        :raises UnusableLinkError: if too little of it can be timed.
        """

    @abstractmethod
    def fingerprint(self) -> Fingerprint:
        """Return what tells this take from others. Only a usable recording is asked."""


class Modality(ABC):
    """One kind of signal. `sessions.formats.recordings` tells which files are its own."""

    name: str
    """The rig's section, the session's folder, and the first part of each link's name."""
    title: str
    data_title: str | None = None
    """What a datasheet calls its recordings, if not by the title."""
    inputs: tuple[str, ...]
    """The learning inputs that can be made from its recordings."""

    @abstractmethod
    def read(self, file: Path, link: Link, rig: Rig | None) -> Recording:
        """Read a link's file.

        :param rig: None for a file that belongs to no session. The link's wavelength and the
            other settings are then taken from the file, as far as it shows them.
        :raises XgaitError: if the file is not such a recording.
        """

    @abstractmethod
    def views(self, file: Path, link: Link, rig: Rig | None, given: Given) -> list[SignalView]:
        """Return what `xgait show` draws of a file: one view, or one for each channel or band."""

    @abstractmethod
    def cache_settings(self, link: Link, rig: Rig, method: Method) -> object:
        """Return whatever shapes a link's spectrum apart from its file and its wavelength."""

    @abstractmethod
    def spectrogram(self, method: Method) -> SpectrogramParameters:
        """Return the method's window and grid for this modality."""

    @abstractmethod
    def live_spectrum(
        self, signals: Sequence[Signal], link: Link, rig: Rig, method: Method
    ) -> LinkSpectrum:
        """Return the spectrum of consecutive live signals, timed from the first one's start.

        :raises UnusableLinkError: if they cannot show motion.
        """

    def datasheet_lines(
        self, rig: Rig, files: Iterable[Path], included: Collection[str]
    ) -> list[str]:
        """Describe a room's published recordings, for the datasheet of an export.

        :raises XgaitError: if this rig's recordings cannot be published with these choices.
        """
        return [self.title]

    def published_suffix(self, file: Path) -> str:
        """Return the ending for the copy that `publish` makes of a file."""
        return file.suffix.lower()

    def publish(
        self, source: Path, target: Path, link: str, rig: Rig, included: Collection[str]
    ) -> None:
        """Write a copy of one file that is fit to publish.

        :param link: the link's name in the rig.
        :param included: the private things that the user chose to publish, such as `speech`.
        """
        shutil.copyfile(source, target)
