"""Rigs and records as they are published.

Numbers are kept and text goes unless its key is listed here, so a key that a later release adds
cannot leak.
"""

from collections.abc import Collection, Mapping
from typing import Any

from rigs import Rig
from sessions.layout import RECEIVER_SUFFIXES
from sessions.records import Finding, StreamRecord, TrialRecord
from xgait_proc.analysis import select_links

_RIG_WORDS = {"name", "bandwidth", "material", "kind", "cues", "sideband", "switching", "port"}
_HOST_WORDS = {"host", "address", "front_end", "interface", "device", "model"}
_SETTING_WORDS = {"bandwidth", "firmware", "host_api", "method"}


def device_names(rig: Rig, links: str, included: Collection[str]) -> dict[str, str]:
    """The devices that are published, with their names there.

    Receiver K of the published layout is row K of `senario_cfg.json`, so receivers become r1, r2...
    """
    names: dict[str, str] = {}
    chosen = select_links(rig.links(), links)
    for modality in RECEIVER_SUFFIXES:
        own = [link.name for link in chosen if link.modality == modality]
        numbered = [f"{modality}/r{k}" for k in range(1, len(own) + 1)]
        names |= dict(zip(numbered if set(own) == set(numbered) else own, numbered, strict=True))
    whole = [f"{name.partition('/')[0]}/tx" for name in names]
    whole += [link.name for link in chosen if link.modality not in RECEIVER_SUFFIXES]
    whole += ["truth", *["video"] * ("video" in included)]
    whole += rig.devices if "devices" in included else []
    return {name: name for name in whole} | names


def public_rig(rig: Rig, names: Mapping[str, str], included: Collection[str]) -> Rig:
    data = rig.model_dump(mode="json", exclude={"tags"})
    data = _keep_words(data, _RIG_WORDS | (_HOST_WORDS if "hosts" in included else set()))
    for modality in RECEIVER_SUFFIXES:
        if setup := data.pop(modality, None):
            receivers = {
                new.partition("/")[2]: setup["receivers"][old.partition("/")[2]]
                for old, new in names.items()
                if new.startswith(f"{modality}/r")
            }
            for section in (setup, setup["transmitter"], *receivers.values()):
                section.pop("tools", None)
            data[modality] = setup | {"receivers": receivers} if receivers else None
    for section, device in (("fr3", "fr3"), ("camera", "video")):
        data[section] = data.get(section) if device in names else None
    data["devices"] = {name: device for name, device in data["devices"].items() if name in names}
    return Rig.model_validate(data)


def public_stream(stream: StreamRecord, included: Collection[str]) -> StreamRecord:
    words = _SETTING_WORDS | (_HOST_WORDS if "hosts" in included else set())
    settings, evidence = (_keep_words(part, words) for part in (stream.settings, stream.evidence))
    return stream.model_copy(update={"settings": settings, "evidence": evidence, "pending": False})


def public_findings(findings: tuple[Finding, ...], names: Mapping[str, str]) -> tuple[Finding, ...]:
    """Which checks spoke up. Their messages may quote hosts, paths and programs' output."""
    return tuple(
        Finding(check=f.check, device=f.device and names[f.device], message="", fatal=f.fatal)
        for f in findings
        if f.device is None or f.device in names
    )


def public_record(
    record: TrialRecord, names: Mapping[str, str], included: Collection[str]
) -> TrialRecord:
    """Without its files, which the caller lists as it writes them."""
    verdict = record.verdict and record.verdict.model_copy(
        update={"findings": public_findings(record.verdict.findings, names)}
    )
    return TrialRecord(
        trial=record.trial,
        labels=record.labels,
        started=record.started,
        duration_s=record.duration_s,
        simulated=record.simulated,
        calibration_version=record.calibration_version if "video" in included else None,
        streams={
            names[name]: public_stream(stream, included)
            for name, stream in record.streams.items()
            if name in names
        },
        verdict=verdict,
    )


def _keep_words(value: Any, words: Collection[str]) -> Any:
    """Drop every entry that holds text, unless its key is one of `words`."""
    if isinstance(value, list):
        return [_keep_words(item, words) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {key: item for key, item in value.items() if key in words or not _is_text(item)}
    return {key: _keep_words(item, words) for key, item in kept.items()}


def _is_text(value: Any) -> bool:
    return any(map(_is_text, value)) if isinstance(value, list) else isinstance(value, str)
