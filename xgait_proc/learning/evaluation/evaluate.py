"""Every run of an experiment, from recordings to scores."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rigs import XgaitError
from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.data.confounds import data_warnings
from xgait_proc.learning.data.dataset import Loader
from xgait_proc.learning.data.features import RunContext
from xgait_proc.learning.data.pool import LeakError
from xgait_proc.learning.evaluation.audit import AUDIT, audit_points, findings
from xgait_proc.learning.evaluation.experiment import MAX_RUNS, Experiment, Point
from xgait_proc.learning.evaluation.fold_jobs import FoldOutcome, run_jobs
from xgait_proc.learning.evaluation.protocol import Protocol, Result, plan_run, score_run
from xgait_proc.learning.models.names import is_own
from xgait_proc.learning.models.own.reference import OwnModelError


@dataclass(frozen=True, eq=False)
class Evaluation:
    experiment: Experiment
    results: list[Result]
    failures: dict[str, str]
    """Why some runs of a sweep gave no result, by their names."""

    @property
    def headline(self) -> Result:
        """The first honest run, which in an audit is the strictest."""
        honest = (result for result in self.results if not result.protocol.leaky)
        return next(honest, self.results[0])

    @property
    def simulated(self) -> bool:
        return any(result.protocol.data.simulated for result in self.results)

    @property
    def digests(self) -> dict[str, str]:
        datasets = {result.protocol.data for result in self.results}
        return dict(sorted(item for data in datasets for item in data.digests.items()))

    @property
    def data_sha256(self) -> str:
        return hashlib.sha256("".join(sorted(self.digests.values())).encode()).hexdigest()

    @property
    def problems(self) -> dict[str, str]:
        return {n: p for result in self.results for n, p in result.protocol.data.problems.items()}

    @property
    def findings(self) -> list[str]:
        return findings(self.results)

    @property
    def warnings(self) -> list[str]:
        data = self.headline.protocol.data
        found = data_warnings(data.pool, data.task)
        if self.experiment.data_sha256 not in (None, self.data_sha256):
            found.append("The recordings are not the ones that this experiment last ran on.")
        if self.headline.protocol.leaky:
            found.append("This protocol is leaky: it tests on captures that it has learnt from.")
        if unseen := max(result.protocol.unseen_share for result in self.results):
            found.append(f"{unseen:.0%} of test captures are of a class that training lacks.")
        if stopped := [result.name for result in self.results if not result.converged]:
            found.append(f"Not converged, so more training may help: {'; '.join(stopped)}.")
        return found + [f"Not run ({name}): {reason}" for name, reason in self.failures.items()]


def evaluate(
    captures: Sequence[CaptureEntry], experiment: Experiment, context: RunContext
) -> Evaluation:
    """Run an experiment. Running it again with the same `context.out` resumes.

    A run of a sweep that the data cannot support is reported, and the others go on.

    :raises LeakError: if any honest split would put a take on both sides.
    """
    loader = Loader(captures, context)
    protocols: list[Protocol] = []
    failures = {}
    for point in _points(experiment, loader):
        try:
            protocols.append(plan_run(point, loader, context))
        except (LeakError, OwnModelError):
            raise
        except XgaitError as problem:
            failures[point.name] = str(problem)
    outcomes = run_jobs([job for protocol in protocols for job in protocol.jobs], context)
    results = []
    for protocol in protocols:
        found = [outcomes[job.file] for job in protocol.jobs]
        if reasons := [outcome for outcome in found if isinstance(outcome, str)]:
            failures[protocol.point.name] = reasons[0]
        else:
            results.append(score_run(protocol, [o for o in found if isinstance(o, FoldOutcome)]))
    scored = {result.protocol.point.run.model for result in results}
    for point in (protocol.point for protocol in protocols):
        # Another model's score must not pass for that of the user's.
        if is_own(point.run.model) and point.run.model not in scored:
            raise OwnModelError(failures[point.name])
    if not results:
        raise XgaitError(next(iter(failures.values())))
    return Evaluation(experiment, results, failures)


def _points(experiment: Experiment, loader: Loader) -> Iterator[Point]:
    for point in experiment.points():
        if point.run.split and point.run.split.by == AUDIT:
            yield from audit_points(point, loader.load(point.run))
        elif experiment.pairwise:
            data = loader.load(point.run)
            if len(pairs := list(itertools.combinations(data.classes, 2))) > MAX_RUNS:
                raise XgaitError(
                    f"{len(pairs)} pairs is over the limit of {MAX_RUNS}. Set 'classes'."
                )
            for pair in pairs:
                run = point.run.model_copy(update={"classes": pair})
                yield Point(point.shown | {"pair": " / ".join(pair)}, run)
        else:
            yield point
