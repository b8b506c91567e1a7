"""The options and output that `evaluate`, `train` and `predict` share. It imports nothing heavy."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

from xgait_cli.messages import print_message
from xgait_cli.progress import progress_bar

if TYPE_CHECKING:
    from xgait_proc.learning.models.own.maker import ModelMaker


def option(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, show_default=False)


Text = str | None
Task = Annotated[Text, option("--task", "TASK", "user, activity, user+activity or another label.")]
MODEL_HELP = (
    "default, m1 to m5, logistic, nearest, a CNN from femto to kilo, or MODULE:NAME for a "
    "scikit-learn classifier or torch module of your own."
)
Model = Annotated[Text, option("--model", "NAME", MODEL_HELP)]
Input = Annotated[
    Text,
    option("--input", "NAME", "doppler, ppvp, gbvp, bvp, csi, fr3 and more. Default: what suits."),
]
Links = Annotated[
    Text, option("--links", "LINKS", "wifi, acoustic, fr3, or as in wifi/r1,wifi/r3.")
]
Band = Annotated[float | None, option("--band", "GHZ", "One FR3 band. Default: all.")]
Transform = Annotated[
    Text, option("--transform", "NAME", "A transform of CSI, such as amplitude or doppler.")
]
Method = Annotated[
    Text, option("--method", "NAME", "How spectra and tracks are made: default or paper.")
]
Bins = Annotated[int | None, option("--bins", "N", "Pool inputs to at most this many bins.")]
Windows = Annotated[int | None, option("--windows", "N", "Cut each capture into N windows.")]
Epochs = Annotated[int | None, option("--epochs", "N", "A network's most epochs.")]
Minutes = Annotated[float | None, option("--minutes", "M", "Stop each network after this long.")]
Seed = Annotated[int | None, option("--seed", "N", "The seed of splits and training. Default: 0.")]
Where = Annotated[
    list[str] | None, option("--where", "LABEL=VALUE", "Only these captures. Repeatable.")
]


def own_models(names: Iterable[str]) -> "dict[str, ModelMaker]":
    """Import the user's own models among these, so that a mistake in one shows at once."""
    from xgait_proc.learning.models.names import is_own
    from xgait_proc.learning.models.own.maker import NamedMaker

    return {name: NamedMaker(name) for name in dict.fromkeys(names) if is_own(name)}


def require_modules(*modules: str) -> None:
    """Import modules of the `learn` extra, or say how to install it."""
    from rigs import import_extra

    for module in modules:
        import_extra(module, "learn")


def require_for_training(models: Iterable[str]) -> None:
    """Import what these models need, or say how to install it before any features are made."""
    from rigs import import_extra
    from xgait_proc.learning.models.names import NETWORKS

    if not set(models).isdisjoint(NETWORKS):
        import_extra("torch", "train")
    require_modules("safetensors", "sklearn")


def filters(
    users: list[int] | None,
    paths: list[str] | None,
    days: list[str] | None,
    where: list[str] | None,
) -> dict[str, list[str]]:
    """Return the wanted values of each label."""
    pairs = [("user", str(user)) for user in users or ()] + [("day", day) for day in days or ()]
    # As in `process`, --path also takes activities, and a capture need match only one value.
    path_label = "path" if any(path.isdecimal() for path in paths or ()) else "activity"
    pairs += [(path_label, path) for path in paths or ()]
    for text in where or ():
        label, equals, value = text.partition("=")
        if not equals:
            raise typer.BadParameter(f"'{text}' is not LABEL=VALUE, such as room=home")
        pairs.append((label.strip().lower(), value.strip()))
    return {label: [value for key, value in pairs if key == label] for label, _ in pairs}


@contextmanager
def progress_by_stage() -> Iterator[Callable[[str, int, int], None]]:
    """Show a progress bar for whichever stage is running."""
    bars: dict[str, Callable[[int, int], None]] = {}
    with ExitStack() as stack:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                stack.close()
                bars.clear()
                bars[stage] = stack.enter_context(progress_bar(stage))
            bars[stage](done, total)

        yield show


def say(sentences: Iterable[str], *, err: bool = False) -> None:
    """Print each sentence, broken between words if a terminal is too narrow for it."""
    for sentence in sentences:
        print_message(sentence, err=err)


def warn(problems: Mapping[str, str], warnings: Sequence[str]) -> None:
    if problems:
        from xgait_proc.report.causes import by_cause

        say(map(str, by_cause(problems)), err=True)
    say((f"Warning: {warning}" for warning in warnings), err=True)
