"""`xgait doctor`: a check-up of a rig's devices outside any session, and its report."""

import textwrap
from collections.abc import Sequence

from acquire.coordinator.checkup import examine
from acquire.coordinator.events import Diagnosis
from acquire.coordinator.standalone import supervising, wait_while
from acquire.coordinator.take_recorder import Judge
from acquire.device_set import DeviceSet
from rigs import Rig

SETTLE_S = 2.0
"""A device's problem counts only if it lasts this long after all devices have opened."""


def check_devices(rig: Rig, device_set: DeviceSet, judge: Judge) -> list[Diagnosis]:
    """Open a rig's devices, examine them and close them again."""
    with supervising(device_set.devices, device_set.clock, rig.quality) as supervisors:
        wait_while(lambda: any(each.state.health == "failing" for each in supervisors), SETTLE_S)
        return examine(rig, supervisors, device_set.clock, judge)


def describe(diagnoses: Sequence[Diagnosis], width: int) -> str:
    """Return a line for each device with its findings beneath it, and then the conclusion."""
    name_width = max(len(diagnosis.device) for diagnosis in diagnoses)
    lines = []
    for diagnosis in diagnoses:
        line = f"{_grade(diagnosis):4}  {diagnosis.device:{name_width}}  {_figures(diagnosis)}"
        lines.append(line.rstrip())
        for finding in diagnosis.findings:
            lines += _indented(finding.message, width)
            if finding.remedy:
                lines += _indented(f"-> {finding.remedy}", width)
    broken = [each.device for each in diagnoses if each.required and not each.works]
    conclusion = f"Not ready to record: {', '.join(broken)}." if broken else "Ready to record."
    return "\n".join([*lines, "", conclusion])


def _grade(diagnosis: Diagnosis) -> str:
    if not diagnosis.works:
        return "FAIL"
    return "warn" if diagnosis.findings else "ok"


def _figures(diagnosis: Diagnosis) -> str:
    figures = []
    for name, value in diagnosis.readings.items():
        decimals = 2 if abs(value) < 10 else 0
        figures.append(f"{name} {round(value, decimals):.5g}")
    if diagnosis.clock_error_s is not None:
        figures.append(f"clock_ms {diagnosis.clock_error_s * 1e3:.2f}")
    if not diagnosis.required:
        figures.append("(optional)")
    return "  ".join(figures)


def _indented(text: str, width: int) -> list[str]:
    return textwrap.wrap(
        text,
        width,
        initial_indent=" " * 6,
        subsequent_indent=" " * 9,
        break_long_words=False,
        break_on_hyphens=False,
    )
