"""Recognition of people and activities, scored so that no capture is on both sides of a split.

    captures -> features on disk -> folds of whole captures -> windows -> model -> scores

Only `models` and the modules that run them import torch, so workers that make features do not.
"""
