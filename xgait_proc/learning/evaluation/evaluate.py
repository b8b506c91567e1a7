"""Every run of an experiment, from recordings to scores."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from rigs import XgaitError
from xgait_proc.learning.data.captures import CaptureEntry
from xgait_proc.learning.data.confounds import data_warnings
from xgait_proc.learning.data.dataset import Loader
from xgait_proc.learning.data.features import RunContext
from xgait_proc.learning.data.pool import LeakError
from xgait_proc.learning.evaluation import tables
from xgait_proc.learning.evaluation.audit import audit_points, findings
from xgait_proc.learning.evaluation.experiment import AUDIT, Experiment, Point
from xgait_proc.learning.evaluation.fold_jobs import FoldOutcome, run_jobs
from xgait_proc.learning.evaluation.metrics import Scores
from xgait_proc.learning.evaluation.protocol import Protocol, Result, plan_run, score_run
from xgait_proc.learning.evaluation.strangers import OpenSetScores
from xgait_proc.learning.models.base import History
from xgait_proc.learning.models.names import is_own
from xgait_proc.learning.models.own.reference import OwnModelError
from xgait_proc.report.page import Table

MAX_RUNS_NAMED = 2
MAX_PAIRS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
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
    def accuracy(self) -> float:
        """The headline's accuracy, from 0 to 1."""
        return self.headline.scores.accuracy

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of that accuracy."""
        return self.headline.scores.interval

    @property
    def open_set(self) -> OpenSetScores | None:
        """How often the headline names strangers and known people, if it has `strangers`."""
        return self.headline.open_set

    @property
    def scores(self) -> dict[str, Scores]:
        """Each run's scores, by its name."""
        return {result.name: result.scores for result in self.results}

    @property
    def table(self) -> Table:
        """One row for each run."""
        return tables.summary(self.results)

    @cached_property
    def differences(self) -> Table:
        """The headline's gain over each run that was tested on the same captures."""
        return tables.differences(self.headline, self.results)

    def __repr__(self) -> str:
        accuracies = (f"{name}: {scores.accuracy:.1%}" for name, scores in self.scores.items())
        return f"Evaluation({'; '.join(accuracies)})"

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
        open_sets = [f"Open set ({r.name}): {r.open_set}" for r in self.results if r.open_set]
        return findings(self.results) + open_sets

    @property
    def warnings(self) -> list[str]:
        data = self.headline.protocol.data
        found = data_warnings(data.pool, data.task)
        if self.experiment.data_sha256 not in (None, self.data_sha256):
            found.append("The recordings are not the ones that this experiment last ran on.")
        if self.headline.protocol.leaky:
            found.append("This protocol is leaky: it tests on captures that it has learnt from.")
        if any(result.protocol.outside for result in self.results):
            found.append(
                "Some predictions were made elsewhere, so xgait cannot check that each fold's "
                "test captures were kept out of training."
            )
        if unseen := max(result.protocol.unseen_share for result in self.results):
            found.append(f"{unseen:.0%} of test captures are of a class that training lacks.")
        if stopped := [result.name for result in self.results if not result.converged]:
            which = "; ".join(stopped)
            if len(stopped) > MAX_RUNS_NAMED:
                which = f"{len(stopped)} of the {len(self.results)} runs (see results.json)"
            found.append(f"Not converged, so more training may help: {which}.")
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
    # The audits of several models share their probe's runs.
    for point in {point.name: point for point in _points(experiment, loader)}.values():
        try:
            protocols.append(plan_run(point, loader, context))
        except (LeakError, OwnModelError):
            raise
        except XgaitError as problem:
            if point.run.predictions:
                raise
            failures[point.name] = str(problem)
    outcomes = run_jobs([job for protocol in protocols for job in protocol.jobs], context)
    results = []
    for protocol in protocols:
        found = [outcomes[job.file] for job in protocol.jobs]
        if protocol.outside:
            found += [FoldOutcome(p, History(), 0, 0.0) for p in protocol.outside.probabilities]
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
            if len(pairs := list(itertools.combinations(data.classes, 2))) > MAX_PAIRS:
                raise XgaitError(
                    f"{len(pairs)} pairs is over the limit of {MAX_PAIRS}. Set 'classes'."
                )
            for pair in pairs:
                run = point.run.model_copy(update={"classes": pair})
                yield Point(point.shown | {"pair": " / ".join(pair)}, run)
        else:
            yield point
