"""Figures and states in few characters. Every colour goes with a sign or a word."""

import re
from collections.abc import Iterable, Mapping

from rich.text import Text

from acquire.coordinator.events import DeviceState
from sessions.plan import PlannedTrial
from sessions.records import Finding

GOOD = "#5fd787"
BAD = "#ff6b6b"
CAUTION = "#ffd75f"
FAINT = "#8a93a3"
ACCENT = "#5fd7ff"

_HEADLINES = {
    "packet_rate": "{:.0f}/s",
    "tone_db": "{:.0f}dB",
    "tone_hz": "{:.0f}Hz",
    "battery": "{:.0f}%",
}
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: object) -> str:
    """Replace the characters that a terminal would obey with spaces."""
    return _CONTROL.sub(" ", str(text))


def plain(text: object, style: str = "") -> Text:
    """Show anyone's text as it is, without reading markup or control characters in it."""
    return Text(printable(text), style)


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


def byte_count(count: int | None) -> str:
    if count is None:
        return ""
    if count >= 1e12:
        return f"{count / 1e12:.0f}T"
    if count >= 1e9:
        return f"{count / 1e9:.0f}G"
    return f"{count / 1e6:.0f}M"


def health(device: DeviceState) -> Text:
    if device.health == "opening":
        return Text("…", FAINT)
    if device.health != "ready":
        return Text("✗", f"bold {BAD}")
    return Text("!", f"bold {CAUTION}") if device.status.warning else Text("✓", GOOD)


def headline(device: DeviceState) -> str:
    """Return the one reading that says most about a device."""
    if device.health in ("opening", "lost"):
        return device.health
    values = device.status.readings
    if bands := [value for key, value in values.items() if key.startswith("snr_db")]:
        return f"{min(bands):.0f}dB"
    usual = (form.format(values[key]) for key, form in _HEADLINES.items() if key in values)
    return next(usual, "on" if device.health == "ready" else device.health)


def readings(device: DeviceState) -> str:
    """Return the other readings. Related ones, such as `rssi_a` and `rssi_b`, share a name."""
    groups: dict[str, list[str]] = {}
    for key, value in device.status.readings.items():
        if key not in _HEADLINES:
            name = re.sub(r"^tone_|_\w$|_db$", "", key).replace("_", " ")
            figure = f"{value:.0f}" if abs(value) >= 10 else f"{value:.2f}"
            groups.setdefault(name, []).append(figure)
    return "  ".join(f"{name} {'/'.join(values)}" for name, values in groups.items())


def clock_error(device: DeviceState) -> str:
    if device.clock_error_s is None:
        return ""
    milliseconds = device.clock_error_s * 1000
    return f"{milliseconds:.1f}ms" if round(milliseconds, 1) < 10 else f"{milliseconds:.0f}ms"


def problem(device: DeviceState) -> Text:
    """Return a device's problem and remedy, or its warning."""
    status = device.status
    if not status.problem:
        return plain(status.warning or "", CAUTION)
    return plain(status.problem, BAD) + plain(f" {status.remedy}" if status.remedy else "")


def findings(found: Iterable[Finding], *, sign_first: bool = True) -> Text:
    """Return a line for each finding, with the fatal ones first.

    :param sign_first: False leaves out the first line's sign, for text that follows another sign.
    """
    lines: list[Text] = []
    for finding in sorted(found, key=lambda finding: not finding.fatal):
        sign, colour = ("✗", BAD) if finding.fatal else ("!", CAUTION)
        lines.append(plain(f"{sign} {finding}" if lines or sign_first else finding, colour))
    return Text("\n").join(lines)


def conditions(labels: Mapping[str, str]) -> str:
    return ", ".join(f"{key}={value}" for key, value in labels.items())


def planned_conditions(trial: PlannedTrial) -> str:
    """Return a trial's levels without their factors' names, and then its other labels."""
    levels = dict(trial.levels)
    others = {
        key: value
        for key, value in trial.labels.items()
        if key not in levels and (key, value) != ("gesture", trial.id.activity)
    }
    return ", ".join(filter(None, [*levels.values(), conditions(others)]))
