"""Figures and states in few characters. Every colour goes with a sign or a word."""

import re

from rich.text import Text

from acquire.coordinator.events import DeviceState
from sessions.plan import PlannedTrial
from sessions.records import Verdict

GOOD, BAD, CAUTION, FAINT, ACCENT = "#5fd787", "#ff6b6b", "#ffd75f", "#8a93a3", "#5fd7ff"

_HEADLINES = {
    "packet_rate": "{:.0f}/s",
    "tone_db": "{:.0f}dB",
    "tone_hz": "{:.0f}Hz",
    "battery": "{:.0f}%",
}
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def plain(text: object, style: str = "") -> Text:
    """Anyone's text as text: no markup, and nothing that a terminal would obey."""
    return Text(_CONTROL.sub(" ", str(text)), style)


def span(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 60 else f"{minutes // 60} h {minutes % 60:02} min"


def size(count: int | None) -> str:
    if count is None:
        return ""
    unit, scale = next((u, s) for u, s in (("T", 1e12), ("G", 1e9), ("M", 0)) if count >= s)
    return f"{count / (scale or 1e6):.0f}{unit}"


def health(device: DeviceState) -> Text:
    if device.health == "opening":
        return Text("…", FAINT)
    if device.health != "ready":
        return Text("✗", f"bold {BAD}")
    return Text("!", f"bold {CAUTION}") if device.status.warning else Text("✓", GOOD)


def headline(device: DeviceState) -> str:
    """The one reading that says most about a device."""
    if device.health in ("opening", "lost"):
        return device.health
    values = device.status.readings
    if bands := [value for key, value in values.items() if key.startswith("snr_db")]:
        return f"{min(bands):.0f}dB"
    usual = (form.format(values[key]) for key, form in _HEADLINES.items() if key in values)
    return next(usual, "on" if device.health == "ready" else device.health)


def readings(device: DeviceState) -> str:
    """The others. Those of a kind, such as `rssi_a` and `rssi_b`, share their name."""
    groups: dict[str, list[str]] = {}
    for key, value in device.status.readings.items():
        if key not in _HEADLINES:
            name = re.sub(r"^tone_|_\w$|_db$", "", key).replace("_", " ")
            groups.setdefault(name, []).append(f"{value:.{0 if abs(value) >= 10 else 2}f}")
    return "  ".join(f"{name} {'/'.join(values)}" for name, values in groups.items())


def clock_error(device: DeviceState) -> str:
    if device.clock_error_s is None:
        return ""
    milliseconds = device.clock_error_s * 1000
    return f"{milliseconds:.{int(milliseconds < 9.95)}f}ms"


def trouble(device: DeviceState) -> Text:
    """A device's problem and remedy, or its warning."""
    status = device.status
    if not status.problem:
        return plain(status.warning or "", CAUTION)
    return plain(status.problem, BAD) + plain(f" {status.remedy}" if status.remedy else "")


def findings(verdict: Verdict) -> Text:
    """One line for each, the fatal ones first."""
    ordered = sorted(verdict.findings, key=lambda finding: not finding.fatal)
    return Text("\n").join(
        plain(f"✗ {finding}", BAD) if finding.fatal else plain(f"! {finding}", CAUTION)
        for finding in ordered
    )


def conditions(trial: PlannedTrial) -> str:
    return ", ".join(f"{key}={value}" for key, value in trial.labels.items())
