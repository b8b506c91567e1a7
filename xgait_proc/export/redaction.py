"""Rigs and records as they are published.

Numbers are kept, and so are the choices that the rig's schema lists. Other text goes unless its key
is listed here, so a key that a later release adds cannot leak. Such a key is named as withheld.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import ValidationError

from rigs import Rig, XgaitError
from sessions.layout import RECEIVER_SUFFIXES
from sessions.records import Finding, Override, StreamRecord, TrialRecord
from xgait_proc.links import matching_links

WITHHELD_REASON = "the reason is not published."

_PUBLIC_RIG_KEYS = {"name", "kind", "port", "card", "warn_only"}
_PRIVATE_RIG_KEYS = {"description", "tools", "tags"}
_HOST_KEYS = {"host", "address", "front_end", "interface", "serial_port", "device", "model"}
_PUBLIC_SETTING_KEYS = {"bandwidth", "firmware", "host_api", "method"}
_NUMBER_OR_FLAG = re.compile(r"[-+]?\d+(\.\d*)?(e[-+]?\d+)?|true|false|yes|no", re.IGNORECASE)


@dataclass
class _Redactor:
    """Copies JSON data without the text that could identify someone."""

    public_keys: Collection[str]
    with_hosts: bool
    withheld: list[str] = field(default_factory=list)
    """The dotted keys that were dropped because nothing is known about them."""

    def copy(self, value: Any, where: tuple[str, ...] = ()) -> Any:
        if isinstance(value, list):
            return [self.copy(item, where) for item in value]
        if not isinstance(value, dict):
            return value
        return {
            key: self.copy(item, (*where, key))
            for key, item in value.items()
            if self._keeps(key, item, where)
        }

    def _keeps(self, key: str, value: Any, where: tuple[str, ...]) -> bool:
        texts = set(_texts_in(value))
        if texts and key in _HOST_KEYS:
            return self.with_hosts
        if "options" in where:
            # Only an outside device's driver knows these keys, and converts their values.
            texts = {text for text in texts if not _NUMBER_OR_FLAG.fullmatch(text)}
        elif key in self.public_keys:
            return True
        if texts <= _schema_choices():
            return True
        self.withheld.append(".".join((*where, key)))
        return False


def device_names(
    rig: Rig, links: str, included: Collection[str], unplaced: Iterable[str] = ()
) -> dict[str, str]:
    """Return the devices that are published, with their names there.

    Receiver K of the published layout is row K of `senario_cfg.json`, so receivers become r1, r2...

    :param unplaced: the links of a labelled set that has no rig, which keep their names.
    """
    names: dict[str, str] = {}
    by_name = {link.name: link for link in rig.links()}
    chosen = [by_name[name] for name in matching_links(by_name, links)]
    for modality in RECEIVER_SUFFIXES:
        own = [link.name for link in chosen if link.modality == modality]
        numbered = [f"{modality}/r{k}" for k in range(1, len(own) + 1)]
        if set(own) == set(numbered):
            own = numbered  # they keep their numbers, in whatever order the rig lists them
        names |= dict(zip(own, numbered, strict=True))
    whole = [f"{name.partition('/')[0]}/tx" for name in names]
    whole += [link.name for link in chosen if link.modality not in RECEIVER_SUFFIXES]
    whole.append("truth")
    if "video" in included:
        whole.append("video")
    if "devices" in included:
        whole += rig.devices
    whole += matching_links(unplaced, links)
    return {name: name for name in whole} | names


def public_rig(
    rig: Rig, names: Mapping[str, str], included: Collection[str]
) -> tuple[Rig, list[str]]:
    """Return the rig of the published devices, and the unknown keys whose text is withheld."""
    data = _without_private_keys(rig.model_dump(mode="json"))
    for modality in RECEIVER_SUFFIXES:
        setup = data.pop(modality)
        receivers = {
            new.partition("/")[2]: _without_private_keys(setup["receivers"][old.partition("/")[2]])
            for old, new in names.items()
            if new.startswith(f"{modality}/r")
        }
        if receivers:
            nodes = {"transmitter": _without_private_keys(setup["transmitter"])}
            data[modality] = _without_private_keys(setup) | nodes | {"receivers": receivers}
    for section, device in (("fr3", "fr3"), ("camera", "video")):
        if device not in names:
            del data[section]
    data["devices"] = {name: device for name, device in data["devices"].items() if name in names}
    redactor = _Redactor(_PUBLIC_RIG_KEYS, with_hosts="hosts" in included)
    try:
        return Rig.model_validate(redactor.copy(data)), redactor.withheld
    except ValidationError as error:
        raise XgaitError(
            f"Rig '{rig.name}' is not valid without its private text: {error.errors()[0]['msg']}. "
            "Leave that device out with --links, or give --include hosts."
        ) from None


def public_stream(stream: StreamRecord, included: Collection[str]) -> StreamRecord:
    redactor = _Redactor(_PUBLIC_SETTING_KEYS, with_hosts="hosts" in included)
    changes = {
        "settings": redactor.copy(stream.settings),
        "evidence": redactor.copy(stream.evidence),
        "pending": False,
    }
    return stream.model_copy(update=changes)


def public_findings(findings: tuple[Finding, ...], names: Mapping[str, str]) -> tuple[Finding, ...]:
    """Keep which checks failed, but not their messages, which may quote hosts and paths."""
    return tuple(
        Finding(
            check=finding.check,
            device=names[finding.device] if finding.device else None,
            message="",
            fatal=finding.fatal,
        )
        for finding in findings
        if finding.device is None or finding.device in names
    )


def public_record(
    record: TrialRecord, names: Mapping[str, str], included: Collection[str]
) -> TrialRecord:
    """Return a trial's record without its files, which the caller lists as it writes them."""
    verdict = record.verdict
    if verdict:
        verdict = verdict.model_copy(update={"findings": public_findings(verdict.findings, names)})
    public = TrialRecord(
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
    if override := record.override:
        return public.with_override(
            Override(
                reason=override.reason if "reasons" in included else WITHHELD_REASON,
                when=override.when,
                outcome=override.outcome,
                findings=public_findings(override.findings, names),
            )
        )
    return public


def _without_private_keys(section: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in section.items() if key not in _PRIVATE_RIG_KEYS}


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts_in(item)


@cache
def _schema_choices() -> frozenset[str]:
    """Return every word that the rig's schema offers as a choice. None can identify anyone."""
    return frozenset(_choices_in(Rig.model_json_schema()))


def _choices_in(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from _texts_in([schema.get("enum"), schema.get("const")])
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _choices_in(part)
