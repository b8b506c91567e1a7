"""Which input a model reads, with every setting that shapes it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

from rigs import StrictModel, XgaitError, suggest
from sessions.formats.cards import read_csi
from sessions.formats.csi import CsiLog
from sessions.labelled import PERSON_LABELS
from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.evaluation.experiment import Run
from xgait_proc.learning.inputs.transforms import TRANSFORMS
from xgait_proc.links import by_modality, choose_links, in_turn, modality_name
from xgait_proc.method import PAPER, PAPER_DOPPLER, Method, find_method
from xgait_proc.modalities.registry import MODALITIES, find_modality
from xgait_proc.modalities.wifi.one_antenna import MIN_SUBCARRIERS
from xgait_proc.modalities.wifi.packets import least_packet_rate, stated_wavelength

Parts = dict[str, np.ndarray]

RADIO = "fr3"
PROFILE = "profile"
"""The part that describes the standing channel, and so the room and the session as well."""
GAIT_CYCLE = "gait-cycle"
EVIDENCE = "evidence"
"""The part that says how much of a walk the links saw."""
GAIT_INPUTS = ("gait", GAIT_CYCLE)
INPUTS = tuple(dict.fromkeys(name for each in MODALITIES.values() for name in each.inputs))
DESCRIPTORS = (*GAIT_INPUTS, "motion", "motion-spectrum", "acousticid", "fr3-summary")

_LOGS_PROBED = 5


class InputSpec(StrictModel):
    name: str
    links: tuple[str, ...]
    """Each keeps its place in the input, whichever are missing from a capture."""
    band: float | None = None
    transform: str | None = None
    method: str = "default"
    bins: int | None = None
    windows: int = 1
    antenna_phase: Literal["kept", "removed"] = "kept"
    """Whether FR3 inputs show each stream's constant phase. New models never see it. Those of
    release 0.1.0 did, and their files lack this key."""
    one_grid: bool = False
    """Whether every modality's spectra have the same bins, so that they can be stacked."""
    names_people: bool = False
    """Whether the classes are people in motion, so that a still capture names nobody. It is
    false if the model also learns them sitting or standing."""
    paper_grid: bool = False
    """Whether Doppler spectra and PPVP have the XGait paper's sizes. Release 0.1.0's were coarser
    under its method too, and its files lack this key."""

    @property
    def spectrum_method(self) -> Method:
        if self.paper_grid and self.name == "doppler":
            return PAPER_DOPPLER
        return find_method(self.method)

    @property
    def is_image(self) -> bool:
        return self.name not in DESCRIPTORS

    @property
    def is_scaled(self) -> bool:
        """Whether each sample is standardised on its own, as in the XGait paper."""
        return self.name in ("doppler", "ppvp", "body-ppvp", "fused-ppvp", "gbvp", "bvp")

    def by_modality(self) -> dict[str, list[str]]:
        return by_modality(self.links)


def links_for(name: str, links: Sequence[str]) -> list[str]:
    """Return the links that an input can be made from."""
    return [link for link in links if name in find_modality(link).inputs]


def choose_input(run: Run, captures: Sequence[CaptureEntry]) -> InputSpec:
    """Return what the run asks for, completed with what suits its model and these captures."""
    links = _chosen_links(run.links, captures)
    # These come first, since finding the usual input reads some recordings.
    if run.transform and run.transform not in TRANSFORMS:
        raise XgaitError(f"No transform '{run.transform}'. {suggest(run.transform, TRANSFORMS)}")
    if run.band and RADIO not in links:
        raise XgaitError("A band is for FR3 captures, and none is in use. Leave --band out.")
    name = run.input or _usual_input(run, links, captures)
    if name not in INPUTS:
        raise XgaitError(f"There is no input '{name}'. {suggest(name, INPUTS)}")
    if not (usable := links_for(name, links)):
        sources = " or ".join(links_for(name, list(MODALITIES)))
        raise XgaitError(
            f"The input '{name}' is made from {sources} recordings, and the "
            f"links in use are {', '.join(links)}. Leave --input out."
        )
    if run.link_count:
        if run.link_count > len(usable):
            raise XgaitError(f"The data has {len(usable)} links, fewer than {run.link_count}.")
        usable = sorted(in_turn(usable)[: run.link_count], key=usable.index)
    if run.transform and name not in ("csi", RADIO):
        raise XgaitError(f"Transforms are for the inputs csi and fr3, not '{name}'. Add --input.")
    if run.band and usable != [RADIO]:
        raise XgaitError(f"A band is for FR3 captures, and the input is '{name}'. Leave it out.")
    return InputSpec(
        name=name,
        links=tuple(usable),
        band=run.band,
        transform=run.transform or {"csi": "amplitude", RADIO: "complex"}.get(name),
        method=find_method(run.method).name,
        bins=run.bins,
        windows=1 if usable == [RADIO] else run.windows,
        antenna_phase="removed",
        names_people=run.task in PERSON_LABELS and not any(map(_is_meant_to_be_still, captures)),
        paper_grid=find_method(run.method) is PAPER,
    )


def _is_meant_to_be_still(capture: CaptureEntry) -> bool:
    return capture.activity_kind in ("sit", "stand")


def _chosen_links(choice: str, captures: Sequence[CaptureEntry]) -> list[str]:
    links = sorted({link for capture in captures for link in capture.files})
    links.sort(key=lambda link: list(MODALITIES).index(modality_name(link)))
    if not links:
        raise XgaitError("The trials have no Wi-Fi, acoustic or FR3 files to learn from.")
    return choose_links(links, choice, owner="The data")


def _usual_input(run: Run, links: list[str], captures: Sequence[CaptureEntry]) -> str:
    walks = [c for c in captures if c.trial and c.trial.has_rig and not c.trial.id.activity]
    others = [link for link in links if link != RADIO]
    are_walks = len(walks) > 0.9 * len(captures) and (run.link_count or len(others)) > 1
    if RADIO in links and not are_walks:
        return "fr3-summary" if run.model == "default" else RADIO
    has_csi = "csi" in find_modality(links[0]).inputs
    logs = _some_logs(links[0], captures) if has_csi else []
    is_slow = _most(logs, _is_slow)
    if run.model == "default":
        if are_walks and run.task == "user" and not is_slow:
            return GAIT_CYCLE
        return "motion-spectrum" if _most(logs, _shows_only_ripple) else "motion"
    return "csi" if has_csi and (is_slow or run.transform or run.model == "nearest") else "doppler"


def _some_logs(link: str, captures: Sequence[CaptureEntry]) -> list[CsiLog]:
    files = [capture.files[link] for capture in captures if link in capture.files]
    logs = []
    for file in files[:: len(files) // _LOGS_PROBED + 1]:
        with suppress(XgaitError, OSError):
            logs.append(read_csi(file))
    return [log for log in logs if log.duration_s]


def _most(logs: list[CsiLog], holds: Callable[[CsiLog], bool]) -> bool:
    return 2 * sum(map(holds, logs)) > len(logs)


def _is_slow(log: CsiLog) -> bool:
    """Return whether packets come too seldom for a walker's Doppler shift."""
    return len(log) / log.duration_s < least_packet_rate(stated_wavelength(log))


def _shows_only_ripple(log: CsiLog) -> bool:
    return bool(np.median(log.nrx) < 2 and log.usable_subcarriers.sum() >= MIN_SUBCARRIERS)
