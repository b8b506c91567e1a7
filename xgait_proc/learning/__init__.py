"""Recognition of people and activities, scored so that no take is on both sides of a split.

    captures -> features on disk -> folds of whole takes -> windows -> model -> scores

Only `models.networks` imports torch, and only once a network is asked for.
"""
