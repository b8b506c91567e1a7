"""What applies to the findings of every check."""

import logging
from collections.abc import Callable, Collection, Iterable

from sessions.logs.run_log import where_to_look
from sessions.records import Finding

CRASHED = "check_crashed"

_log = logging.getLogger(__name__)


def guarded(
    subject: str, check: Callable[..., Iterable[Finding]], *inputs: object
) -> list[Finding]:
    """Run a check. A fault in the check itself is no fault of the trial, so it only warns."""
    try:
        return list(check(*inputs))
    except Exception as error:
        return [crashed(subject, error)]


def crashed(subject: str, error: Exception) -> Finding:
    """Return the warning that stands in for a check that raised an error."""
    _log.warning("The check of %s failed", subject, exc_info=error)
    return Finding(
        check=CRASHED,
        message=f"The check of {subject} failed with {error!r}.",
        remedy=f"Please report this fault of xgait. {where_to_look()}",
        fatal=False,
    )


def as_warnings(findings: Iterable[Finding], checks: Collection[str]) -> list[Finding]:
    """Return the findings, with those of the named checks turned into warnings."""
    return [
        finding.model_copy(update={"fatal": False}) if finding.check in checks else finding
        for finding in findings
    ]


def spoils_trust(finding: Finding) -> bool:
    """Return whether a finding makes a trial untrusted. What was not checked is not trusted."""
    return finding.fatal or finding.check == CRASHED
