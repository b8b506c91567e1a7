"""The one description of an experiment, from which single runs, sweeps and the audit are built."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from rigs import Format, StrictModel, XgaitError, load_model, suggest
from rigs.complaints import explain
from xgait_proc.learning.models.names import DEFAULT, check_model_name, is_own

EXPERIMENTS = Path(__file__).parent / "experiments"
PLANS = Path(__file__).parent / "plans"
AUDIT = "audit"
LEAKY = ("random-windows", "leak-1")
MAX_RUNS = 1000
DEFAULT_RESERVE = 0.3
MAX_SHARE = 0.9

Word = Annotated[str, AfterValidator(lambda text: text.strip().lower())]
ModelName = Annotated[
    str, AfterValidator(lambda text: text.strip() if is_own(text) else text.strip().lower())
]


def _as_texts(value: Any) -> Any:
    """Take one value as a list of one, and a whole number as its digits."""
    values = [value] if isinstance(value, str | int) else value
    if not isinstance(values, list | tuple | set | range):
        return values
    return [str(each) if isinstance(each, int) else each for each in values]


Values = Annotated[tuple[str, ...], BeforeValidator(_as_texts)]
Links = Annotated[
    Word,
    BeforeValidator(
        lambda value: ",".join(map(str, value)) if isinstance(value, list | tuple) else value
    ),
]


class Split(StrictModel):
    """How captures are dealt to training, validation and test."""

    by: Word
    """A label such as `user`, labels joined by `+`, or a protocol such as `temporal`."""
    train: Values = ()
    validation: Values = ()
    test: Values = ()
    """With `test`, one fixed partition of the label's values. The rest train by default."""
    folds: int | None = Field(default=None, ge=2, le=1000)
    """Hold groups out in this many batches. Default: one by one, and captures in five."""
    train_on: Literal["largest"] | None = None
    """Train on the group with the most captures alone, and test on each of the others."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"by": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _check_partition(self) -> Self:
        if (self.train or self.validation) and not self.test:
            raise ValueError("a fixed partition needs 'test', as in 'test: [1]'")
        if self.train_on and (self.test or self.folds):
            raise ValueError("'train_on' chooses the folds itself; leave out 'test' and 'folds'")
        return self


class Run(StrictModel):
    """One figure: a model, its input and a protocol."""

    task: Word | None = None
    """The label to recognise: `user`, `activity`, `user+activity` or any other."""
    collapse: Word | None = None
    """Score by this coarser label, such as `activity` or `kind`."""
    split: Split | None = None
    """Default: the strictest that the data supports."""
    where: dict[Word, Values] = {}
    """Keep only captures with these label values."""
    common_users: Word | None = None
    """Keep only people who were recorded under every value of this label."""
    classes: Values = ()
    """Keep only these classes."""
    shuffle_labels: bool = False
    """The control that must score at chance."""
    strangers: int = Field(default=0, ge=0)
    """Leave this many people out of each fold's training, and count how often they are named."""

    model: ModelName = DEFAULT
    """One of ours, or `module:name` for the user's own."""
    predictions: str | None = None
    """A CSV file of predictions that were made elsewhere, to score in place of a model."""
    input: Word | None = None
    """Default: what suits the model and the data."""
    links: Links = "all"
    link_count: int | None = Field(default=None, ge=1)
    """Use this many of the links, taken from the modalities in turn."""
    band: float | None = Field(default=None, gt=0)
    """One FR3 band, in GHz. Default: all."""
    transform: Word | None = None
    method: Word = "default"
    """How Doppler spectra and tracks are made."""
    bins: int | None = Field(default=None, ge=4, le=1024)
    """Pool frequency, speed or subcarriers to at most this many bins."""
    windows: int = Field(default=1, ge=1, le=64)
    """Cut each capture into this many overlapping windows. FR3 captures bring their own."""

    epochs: int | None = Field(default=None, ge=1, le=10_000)
    minutes: float | None = Field(default=None, gt=0)
    """Stop each network's training after this long."""
    adversary: Word | None = None
    """Train against recognising this label of the training captures (DANN)."""

    share: float = Field(default=0, ge=0, le=MAX_SHARE)
    """Adapt on this share of the held-out group."""
    shots: int = Field(default=0, ge=0)
    """Adapt on this many windows of each class of the held-out group."""
    reserve: float | None = Field(default=None, ge=0, le=MAX_SHARE)
    """The share of held-out captures set aside to adapt on and never tested. Default: 0.3 if
    there is a share or shots. Set it in a sweep, so that every point has the same test."""
    adapt: Literal["network", "head", "mix"] = "network"
    """Fine-tune all layers or the last, or mix the samples into training."""
    source: Literal["other-captures", "same-captures"] = "other-captures"
    """Where the samples to adapt on come from. `same-captures` leaks, as a control."""
    known: dict[Word, Values] = {}
    """Held-out captures that join training and leave the test, as in `{kind: empty}`."""

    seed: int = Field(default=0, ge=0, lt=2**31)
    seeds: int = Field(default=1, ge=1, le=100)
    """Repeat with this many consecutive seeds."""

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.share and self.shots:
            raise ValueError("give 'share' or 'shots', not both")
        if self.source == "other-captures" and self.share > self.reserved:
            raise ValueError(f"a share of {self.share} needs 'reserve: {self.share}' or more")
        tests_on_learnt = self.split is not None and self.split.by in (AUDIT, *LEAKY)
        if self.predictions and (tests_on_learnt or self.shuffle_labels or self.windows > 1):
            raise ValueError(
                "predictions from a file are for one honest split of whole captures with their "
                "true labels; to audit a model, name it with --model MODULE:NAME"
            )
        if self.strangers and (self.task not in (None, "user") or self.collapse):
            raise ValueError("'strangers' are people; use it with the task 'user'")
        if self.strangers and (tests_on_learnt or self.predictions or self.adapts or self.known):
            raise ValueError(
                "'strangers' needs a model and one honest split, with no audit, predictions from "
                "a file or adapting"
            )
        return self

    @property
    def adapts(self) -> bool:
        return self.share > 0 or self.shots > 0

    @property
    def reserved(self) -> float:
        if self.reserve is not None:
            return self.reserve
        return DEFAULT_RESERVE if self.adapts else 0.0

    def checked_task(self) -> str:
        """Return the task, after refusing what is wrong whatever the data is."""
        if not self.task:
            raise XgaitError("Say what to recognise: --task user, activity or user+activity.")
        check_model_name(self.model)
        return self.task


class Experiment(Run):
    """Runs that share their settings but for those in `runs` and `sweep`."""

    format: Format = 1
    description: str | None = None
    data: Values = ()
    """Folders, relative to this file, for when the command names none."""
    data_sha256: str | None = None
    """A digest of the files that it last ran on, so that a repeat on other files can say so."""
    runs: dict[str, dict[Word, Any]] = {}
    """Named sets of changes. Each is a curve or a bar of the chart."""
    sweep: dict[Word, tuple[Any, ...]] = {}
    """Values to try in every combination. The last key is the chart's axis."""
    pairwise: bool = False
    """Score every pair of classes on its own."""

    @model_validator(mode="after")
    def _check_points(self) -> Self:
        self.points()
        return self

    def points(self) -> list["Point"]:
        count = max(len(self.runs), 1)
        for key, values in self.sweep.items():
            if not values:
                raise ValueError(f"the sweep gives no value for '{key}'; list some")
            count *= len(values)
        if count > MAX_RUNS:
            raise ValueError(f"{count} runs is over the limit of {MAX_RUNS}; split the sweep")
        shared = self.model_dump(include=set(Run.model_fields))
        points = []
        for name, changes in (self.runs or {"": {}}).items():
            for values in itertools.product(*self.sweep.values()):
                swept = dict(zip(self.sweep, values, strict=True))
                shown = {"run": name} if name else {}
                shown |= {key: "all" if v is None else str(v) for key, v in swept.items()}
                points.append(Point(shown, _validated(Run, shared | changes | swept)))
        return points

    def changed(self, **changes: Any) -> Self:
        """Return it with these settings, which end any sweep over them. None changes nothing."""
        changes = {key: value for key, value in changes.items() if value not in (None, {})}
        data = self.model_dump() | changes
        if isinstance(changes.get("where"), Mapping):
            data["where"] = self.where | changes["where"]
        if "sweep" not in changes:
            data["sweep"] = {key: each for key, each in self.sweep.items() if key not in changes}
        if "runs" not in changes:
            data["runs"] = {
                name: {key: value for key, value in run.items() if key not in changes}
                for name, run in self.runs.items()
            }
        try:
            return _validated(type(self), data)
        except ValueError as error:
            raise XgaitError(str(error)) from None

    def comparing(self, models: Mapping[str, str], predictions: Sequence[Path]) -> Self:
        """Return it with a run for each file of predictions, and each model by its title."""
        if not predictions and len(models) <= 1:
            return self.changed(model=next(iter(models.values()), None))
        titles = [*(file.stem for file in predictions), *models]
        are_titles_distinct = len(set(titles)) == len(titles)
        rivals: dict[str, dict[str, str]] = {
            file.stem if are_titles_distinct else str(file): {"predictions": str(file.absolute())}
            for file in predictions
        }
        rivals |= {title: {"model": name} for title, name in models.items()}
        single = self.changed(model=DEFAULT)  # This ends any sweep over models.
        runs = {
            ", ".join(filter(None, [title, name])): changes | rival
            for title, rival in rivals.items()
            for name, changes in (single.runs or {"": {}}).items()
        }
        return single.changed(runs=runs)


@dataclass(frozen=True, eq=False)
class Point:
    """A run, and the settings that tell it from the experiment's others."""

    shown: dict[str, str]
    run: Run

    @property
    def name(self) -> str:
        return ", ".join(v if key == "run" else f"{key} {v}" for key, v in self.shown.items())


def bundled(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def bundled_file(name: str, *folders: Path) -> Path:
    files = {stem: file for folder in folders for stem, file in bundled(folder).items()}
    if name.lower() not in files:
        raise XgaitError(f"'{name}' is neither a file nor bundled. {suggest(name, files)}")
    return files[name.lower()]


def load_experiment(source: str) -> Experiment:
    """Read a YAML file or a bundled experiment."""
    file = Path(source) if Path(source).is_file() else bundled_file(source, EXPERIMENTS)
    experiment = load_model(file, Experiment)
    folders = tuple(str(file.parent / folder) for folder in experiment.data)
    return experiment.model_copy(update={"data": folders})


def _validated(model: type[Run], data: dict[str, Any]) -> Any:
    try:
        return model.model_validate(data)
    except ValidationError as refusal:
        error = refusal.errors()[0]
        key = ".".join(map(str, error["loc"]))
        reason = explain(error, model)
        raise ValueError(f"{key}: {reason}" if key else reason) from None
