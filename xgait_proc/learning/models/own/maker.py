"""Making a fresh, untrained copy of a user's model for each fold, in any process."""

import copy
import hashlib
import inspect
import math
import pickle
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from rigs import import_extra
from xgait_proc.learning.models.own.reference import (
    FROM_PYTHON,
    OwnModelError,
    Reference,
    explaining,
)
from xgait_proc.learning.models.own.sources import (
    is_installed,
    libraries_digest,
    local_sources,
    sources_digest,
)

Shape = tuple[int, ...]

CLASS_ARGUMENTS = ("classes", "n_classes", "num_classes")
SHAPE_ARGUMENTS: dict[str, Callable[[Shape], object]] = {
    "shape": tuple,
    "input_shape": tuple,
    "channels": lambda shape: shape[0],
    "in_channels": lambda shape: shape[0],
    "in_features": math.prod,
    "n_features": math.prod,
}

_ADDRESS = re.compile(r"0x[0-9a-f]+")
_CLASS_ID = re.compile(rb"\x8c\x20[0-9a-f]{32}")
"""The random name that cloudpickle gives a class in each process."""


class ModelMaker(ABC):
    """A class or function that makes the user's model, or a model to copy."""

    name: str
    """It holds no path, so a saved model may record it."""
    source_digest: str
    _target: Any

    def __getstate__(self) -> dict[str, Any]:
        # Each worker loads the target for itself.
        return vars(self) | {"_target": None}

    @abstractmethod
    def target(self) -> Any:
        """Return what the user named or gave."""

    @cached_property
    def is_network(self) -> bool:
        """Whether it makes a torch module, which decides its usual input."""
        target = self.target()
        if is_module(target) or _is_estimator(target):
            return is_module(target)
        # The shape is not known until the input is chosen, and only a network needs one.
        if not SHAPE_ARGUMENTS.keys().isdisjoint(_parameters(target)):
            return True
        return is_module(self.make(shape=(1,), classes=2))

    def make(self, *, shape: Shape, classes: int) -> Any:
        """Return an estimator or a torch module that shares nothing with any made before."""
        made = self.target()
        if inspect.isclass(made) or not (is_module(made) or _is_estimator(made)):
            made = self._call(made, shape, classes)
        if inspect.isclass(made) or not (is_module(made) or _is_estimator(made)):
            raise OwnModelError(
                f"{self.name} gives {made!r:.60}, which is neither a scikit-learn classifier "
                "(with fit and predict) nor a torch.nn.Module. Return one of those."
            )
        # A function may return one object again, which would carry a fold's test into the next.
        with explaining(f"The model of {self.name} could not be copied"):
            if is_module(made):
                return copy.deepcopy(made)
            return import_extra("sklearn", "learn").clone(made, safe=False)

    def digest(self, *, shape: Shape, classes: int) -> str:
        """Return a digest of its source, the libraries, and the settings that it comes with."""
        made = self.make(shape=shape, classes=classes)
        if is_module(made):
            settings = [(type(each), _plain_attributes(each)) for each in made.modules()]
        else:
            settings = [made.get_params() if hasattr(made, "get_params") else vars(made)]
        facts = self.source_digest, libraries_digest(), _ADDRESS.sub("", repr(settings))
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    def _call(self, function: Any, shape: Shape, classes: int) -> Any:
        if not callable(function):
            return function
        offered: dict[str, object] = dict.fromkeys(CLASS_ARGUMENTS, classes)
        offered |= {name: value_for(shape) for name, value_for in SHAPE_ARGUMENTS.items()}
        parameters = _parameters(function)
        for name, parameter in parameters.items():
            is_list = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if name not in offered and parameter.default is parameter.empty and not is_list:
                raise OwnModelError(
                    f"{self.name} needs the argument '{name}', which xgait does not know. Give it "
                    f"a default. xgait can fill in these: {', '.join(offered)}."
                )
        # With a default, `channels` more often means a layer's width than the input's.
        if (
            "channels" in parameters
            and parameters["channels"].default is not inspect.Parameter.empty
        ):
            del offered["channels"]
        with explaining(f"Making the model {self.name} failed"):
            return function(**{name: offered[name] for name in parameters if name in offered})


class NamedMaker(ModelMaker):
    """A model that is named as `module:name`. Each process imports it for itself."""

    def __init__(self, text: str) -> None:
        self.reference = Reference.parse(text)
        self.name = str(self.reference)
        self.source_digest = self.reference.digest()
        self._target = self.reference.load()

    def target(self) -> Any:
        if self._target is None:
            if self.reference.digest() != self.source_digest:
                raise OwnModelError(
                    f"A worker finds {self.name} changed or missing. Leave its files alone during "
                    "a run, and on a cluster keep them at the same path."
                )
            self._target = self.reference.load()
        return self._target


class GivenMaker(ModelMaker):
    """A model that is given as a Python object. It reaches workers together with its code.

    :param label: what to call it, if it cannot be imported by its own name.
    """

    def __init__(self, given: object, label: str | None = None) -> None:
        kind = given if inspect.isclass(given) or inspect.isfunction(given) else type(given)
        module = sys.modules.get(kind.__module__)
        can_import = kind.__module__ != "__main__" and getattr(module, kind.__name__, None) is given
        if can_import:
            self.name = f"{kind.__module__}:{kind.__name__}"
        else:
            self.name = f"{FROM_PYTHON}:{label or kind.__name__.strip('<>')}"
        file = Path(getattr(module, "__file__", None) or "")
        source = (
            file if file.suffix == ".py" and file.is_file() and not is_installed(file) else None
        )
        cloudpickle = import_extra("cloudpickle", "learn")
        advice = "Put it in a file of its own, and name it as 'module:name'."
        with ExitStack() as stack, explaining(f"{self.name} cannot be sent to workers", advice):
            for name in local_sources(kind.__module__, source).keys() & sys.modules.keys():
                cloudpickle.register_pickle_by_value(sys.modules[name])
                stack.callback(cloudpickle.unregister_pickle_by_value, sys.modules[name])
            self._pickled = cloudpickle.dumps(given)
        self._target = given
        # The pickle has the code as it was loaded. The files add what that imports later.
        content = (
            _CLASS_ID.sub(b"", self._pickled) + sources_digest(kind.__module__, source).encode()
        )
        self.source_digest = hashlib.sha256(content).hexdigest()

    def target(self) -> Any:
        if self._target is None:
            self._target = pickle.loads(self._pickled)
        return self._target


def is_module(model: object) -> bool:
    """Tell whether it is a torch module or a class of them, without importing torch."""
    torch = sys.modules.get("torch")
    kind = model if inspect.isclass(model) else type(model)
    return torch is not None and issubclass(kind, torch.nn.Module)


def _is_estimator(model: object) -> bool:
    ways_to_answer = ("predict_proba", "decision_function", "predict")
    return hasattr(model, "fit") and any(hasattr(model, name) for name in ways_to_answer)


def _parameters(function: Any) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        return {}


def _plain_attributes(layer: object) -> dict[str, object]:
    return {name: value for name, value in vars(layer).items() if not name.startswith("_")}
