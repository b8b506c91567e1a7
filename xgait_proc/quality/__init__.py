"""Whether a trial is good and its track can be trusted: live, when it stops, and in processing.

Names load on first use, since `analysis` imports the checks and `judge` imports `analysis`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
