"""Recognition from Python. `xgait_proc` exports these five functions.

Each imports the libraries only once its arguments have been checked.
"""

import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rigs import XgaitError, import_extra
from xgait_proc.learning.data.captures import captures_at, find_captures
from xgait_proc.learning.evaluation.experiment import AUDIT, LEAKY, Experiment, load_experiment
from xgait_proc.learning.models.names import LOGISTIC
from xgait_proc.learning.models.own.maker import GivenMaker, ModelMaker, NamedMaker
from xgait_proc.learning.request import check_exist, check_is_model, checked_captures

if TYPE_CHECKING:
    from xgait_proc.learning.evaluation.evaluate import Evaluation
    from xgait_proc.learning.model_files import ModelCard
    from xgait_proc.learning.predict import Prediction
    from xgait_proc.learning.study_inputs import Inputs

Location = str | PathLike[str]
Locations = Location | Iterable[Location]

_INPUT_SETTINGS = (
    *("split", "seed", "where", "classes", "common_users"),
    *("input", "links", "link_count", "band", "transform", "method", "bins", "windows"),
)


def capture_table(data: Locations) -> list[dict[str, Any]]:
    """Return a row for each capture: its name, its labels, `time`, `simulated` and `files`.

    :param data: sessions, folders with a `labels.csv`, or their parents.

    Example::

        table = pandas.DataFrame(capture_table("study"))
    """
    check_exist(folders := _paths(data))
    return [
        {"capture": capture.name}
        | capture.labels
        | {"time": capture.time, "simulated": capture.simulated, "files": dict(capture.files)}
        for capture in find_captures(folders)
    ]


def load_inputs(
    data: Locations,
    task: str | None = None,
    *,
    cache: Location | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> "Inputs":
    """Return a study as stacked arrays, with the folds that `evaluate` would use.

    :param task: the label to recognise.
    :param cache: a folder that keeps the features for the next call.
    :param settings: keys of an experiment that choose captures, input and split, such as
        `input="motion"`, `split="user"`, `where={"room": "home"}` or `seed=1`.

    Example::

        inputs = load_inputs("study", "activity", input="motion", split="user")
        cross_val_score(SVC(), inputs.flat, inputs.y, cv=inputs.splitter)
    """
    if unused := [key for key in settings if key not in _INPUT_SETTINGS]:
        raise XgaitError(
            f"load_inputs takes no '{unused[0]}'. It takes {', '.join(_INPUT_SETTINGS)}."
        )
    # No model is trained. This one is named because it reads every input.
    run = Experiment().changed(task=task, model=LOGISTIC, **settings)
    if run.split and run.split.by in (AUDIT, *LEAKY):
        raise XgaitError(
            f"'{run.split.by}' tests on captures that were learnt from. To see what that would "
            "claim for your model, use evaluate(..., split='audit')."
        )
    out = Path(cache) if cache else None
    captures = checked_captures(_paths(data), [run], out)
    _require_extra()
    from xgait_proc.derived.folder import open_derived, people_behind
    from xgait_proc.learning.data.dataset import Loader, stackable_input
    from xgait_proc.learning.data.features import RunContext
    from xgait_proc.learning.data.labelling import chosen_captures, with_wanted_class
    from xgait_proc.learning.evaluation.protocol import split_data
    from xgait_proc.learning.study_inputs import Inputs, ScratchFolder

    used = with_wanted_class(chosen_captures(captures, run), run)
    scratch = None
    with _script_not_run_again(), ExitStack() as stack:
        if out:
            people = people_behind(capture.files.values() for capture in used)
            stack.enter_context(open_derived(out, "load_inputs", people))
        else:
            scratch = ScratchFolder()
            out = scratch.path
        loader = Loader(captures, RunContext(out, jobs))
        dataset = loader.load(run, stackable_input(run, used, as_images=True))
        split, dataset, folds = split_data(run, loader, dataset)
    return Inputs(dataset, split.by, folds, scratch)


def evaluate(
    data: Locations = (),
    task: str | None = None,
    *,
    model: Any = None,
    out: Location | None = None,
    experiment: Location | None = None,
    predictions: Locations = (),
    figures: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> "Evaluation":
    """Score recognition as `xgait evaluate` does.

    :param model: one of our names, `"module:name"`, a scikit-learn classifier, a torch module, or
        a class or function that makes one. A list or a dict by name compares several.
    :param out: a folder for the report, from which a later call resumes.
    :param predictions: CSV files of predictions that were made elsewhere on the same folds.
    :param settings: any key of an experiment, such as `split="audit"` or `seeds=3`.

    Example::

        found = evaluate("study", "user", model=make_pipeline(StandardScaler(), SVC()))
        print(found.accuracy, found.interval, found.table.latex_text())
    """
    names, makers = _named_models(model)
    described = load_experiment(str(experiment)) if experiment else Experiment()
    described = described.changed(task=task, **settings).comparing(names, _paths(predictions))
    folders = _paths(data) or _paths(described.data)
    folder = Path(out) if out else None
    captures = checked_captures(folders, [point.run for point in described.points()], folder)
    _require_extra()
    from xgait_proc.learning.data.features import RunContext
    from xgait_proc.learning.evaluation.evaluate import evaluate as run_experiment
    from xgait_proc.learning.evaluation.output import evaluate_into_folder

    with _script_not_run_again(), tempfile.TemporaryDirectory(prefix="xgait-") as scratch:
        context = RunContext(folder or Path(scratch), jobs, scheduler, makers=makers)
        if not folder:
            return run_experiment(captures, described, context)
        return evaluate_into_folder(folders, described, context, figures=figures, captures=captures)


def train(
    data: Locations,
    task: str | None = None,
    *,
    out: Location,
    model: Any = None,
    adapt_from: Location | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> "ModelCard":
    """Train a model as `xgait train` does, save it in `out`, and return its `model.json`.

    :param model: one model, in any form that `evaluate` takes.
    :param adapt_from: a saved model to adapt to these captures.

    Example::

        card = train("study", "user", model=SVC(), out="model")
    """
    names, makers = _named_models(model)
    if len(names) > 1:
        raise XgaitError(f"train saves one model, and was given {len(names)}. Call it for each.")
    run = Experiment().changed(task=task, **settings).comparing(names, [])
    folders = _paths(data)
    check_exist(folders)
    captures = None if adapt_from else checked_captures(folders, [run], Path(out))
    _require_extra()
    from xgait_proc.learning import train as training
    from xgait_proc.learning.data.features import RunContext

    context = RunContext(Path(out), jobs, scheduler, makers=makers)
    with _script_not_run_again():
        if adapt_from:
            return training.adapt(Path(adapt_from), folders, run, context).card
        return training.train(folders, run, context, captures).card


def predict(
    saved: Location,
    data: Locations,
    *,
    model: Any = None,
    closed_set: bool = False,
    same_person: bool = False,
    min_confidence: float | None = None,
    jobs: int | None = None,
) -> "list[Prediction]":
    """Name the class of new captures as `xgait predict` does.

    :param saved: the folder of a trained model.
    :param data: recordings, or folders of them.
    :param model: the code of your own model, if the folder cannot name it.
    :param same_person: the captures are all of one person, so pool them into one answer.

    Example::

        for each in predict("model", "new/walk.dat"):
            print(each.capture, each.answer, each.confidence)
    """
    check_is_model(Path(saved))
    captures = captures_at(_paths(data))
    import_extra("safetensors", "learn")
    from xgait_proc.learning.model_files import load_saved
    from xgait_proc.learning.predict import predict as predict_captures

    maker: ModelMaker | None = None
    if model is not None:
        maker = NamedMaker(model) if isinstance(model, str) else GivenMaker(model)
    limit: dict[str, Any] = {} if min_confidence is None else {"min_confidence": min_confidence}
    with _script_not_run_again():
        opened = load_saved(Path(saved), maker=maker)
        return predict_captures(
            opened, captures, closed_set=closed_set, same_person=same_person, jobs=jobs, **limit
        )


def _paths(given: Any) -> list[Path]:
    """Return the paths of one or several locations. A session stands for its folder."""
    given = getattr(given, "folder", given)
    is_several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    locations = [getattr(each, "folder", each) for each in given] if is_several else [given]
    for location in locations:
        if not isinstance(location, str | PathLike):
            raise XgaitError(
                f"Expected the path of a folder or file, and got a {type(location).__name__}. "
                "xgait reads the recordings itself, so that it can keep each take on one side."
            )
    return [Path(location).expanduser() for location in locations]


def _named_models(given: Any) -> tuple[dict[str, str], dict[str, ModelMaker]]:
    """Return the name of each model by its title, and what makes those that are objects."""
    if isinstance(given, Mapping):
        titled = [(str(title), model) for title, model in given.items()]
    elif isinstance(given, list | tuple):
        titled = [("", model) for model in given]
    else:
        titled = [] if given is None else [("", given)]
    names: dict[str, str] = {}
    makers: dict[str, ModelMaker] = {}
    for title, model in titled:
        name = model
        if not isinstance(model, str):
            maker = GivenMaker(model, title)
            name = maker.name if maker.name not in makers else f"{maker.name}-{len(names) + 1}"
            makers[name] = maker
        names[title or name] = name
    return names, makers


def _require_extra() -> None:
    for module in ("safetensors", "sklearn"):
        import_extra(module, "learn")


@contextmanager
def _script_not_run_again() -> Iterator[None]:
    """Keep workers from importing the user's script, which may have no `__main__` guard.

    They do not need it, because a model reaches them with its code. `multiprocessing` leaves alone
    a main module whose spec is named `__main__`.
    """
    main = sys.modules["__main__"]
    spec = getattr(main, "__spec__", None)
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = spec
