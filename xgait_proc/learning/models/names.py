"""The names of the models, which a command checks before it imports any of them."""

from rigs import XgaitError, suggest

DEFAULT = "default"
NEAREST = "nearest"
LOGISTIC = "logistic"
PUBLISHED = ("m1", "m2", "m3", "m4", "m5")
CNN_SIZES = ("femto", "pico", "nano", "micro", "milli", "centi", "deci", "unit", "kilo")
NETWORKS = (*PUBLISHED, LOGISTIC, *CNN_SIZES)
MODELS = (DEFAULT, NEAREST, *NETWORKS)


def check_model_name(name: str) -> None:
    if name not in MODELS:
        raise XgaitError(f"There is no model '{name}'. {suggest(name, MODELS)}")
