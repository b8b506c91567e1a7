"""The names of the models, which a command checks before it imports any of them."""

from rigs import XgaitError, suggest

DEFAULT = "default"
NEAREST = "nearest"
LOGISTIC = "logistic"
PUBLISHED = ("m1", "m2", "m3", "m4", "m5")
CNN_SIZES = ("femto", "pico", "nano", "micro", "milli", "centi", "deci", "unit", "kilo")
NETWORKS = (*PUBLISHED, LOGISTIC, *CNN_SIZES)
MODELS = (DEFAULT, NEAREST, *NETWORKS)


def is_own(name: str) -> bool:
    """Tell whether a name is the `module:name` of a user's own model."""
    return ":" in name


def check_model_name(name: str) -> None:
    if name not in MODELS and not is_own(name):
        raise XgaitError(
            f"There is no model '{name}'. {suggest(name, MODELS)} "
            "Name your own as MODULE:NAME, such as mine:Net for Net in mine.py."
        )


def check_reads(name: str, input_name: str, *, is_image: bool) -> None:
    """Refuse one of our models that cannot read this input."""
    needs_images = name != DEFAULT
    if name != LOGISTIC and is_image != needs_images:
        raise XgaitError(
            f"Model '{name}' cannot read the input '{input_name}'. Leave --input out, or use "
            f"--model {'m1' if is_image else DEFAULT}."
        )
