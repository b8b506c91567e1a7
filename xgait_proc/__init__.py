"""Signals to quality verdicts, tracks, features and scores.

`__init__.pyi` lists the documented API. Names load on first use, so that importing one part of
the package does not load the rest.
"""

import lazy_loader

from xgait_proc._shadowing import report_shadowing

report_shadowing()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
