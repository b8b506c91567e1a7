"""Where the participant stood in a recorded trial, and which way they faced."""

from rigs import XgaitError
from sessions import layout
from sessions.factors import LOCATION, NO_STANCE, ORIENTATION, Stance, stance_of
from sessions.labelled import number_in
from sessions.session import Trial
from sessions.storage.resuming import stored_factors


def trial_stance(trial: Trial) -> Stance:
    """Return what the session's plan says, or else the rig's `stances` or the activity's spot.

    :raises XgaitError: if the trial has an orientation and nothing gives its angle.
    """
    labels = trial.record.labels if trial.record else trial.labels
    planned = _planned_stance(trial, labels)
    position = planned.position
    heading = planned.heading_degrees
    if stances := trial.rig.stances:
        position = position or stances.locations.get(_number(labels, LOCATION))
        if heading is None:
            heading = stances.orientations.get(_number(labels, ORIENTATION))
    if heading is None and ORIENTATION in labels:
        raise XgaitError(
            f"{trial.id} has orientation {labels[ORIENTATION]}, and nothing gives its angle. Add "
            "it to the rig, as in 'stances: {orientations: {1: 90}}', or use the rig widar3."
        )
    if position is None and LOCATION not in labels and trial.id.activity:
        position = trial.rig.activity(trial.id.activity).position
    return Stance(position=position, heading_degrees=heading)


def _number(labels: dict[str, str], name: str) -> int:
    number = number_in(labels.get(name))
    return -1 if number is None else number


def _planned_stance(trial: Trial, labels: dict[str, str]) -> Stance:
    if not trial.record_file:
        return NO_STANCE
    folder = trial.record_file.parents[len(layout.record_file(trial.id).parts) - 1]
    return stance_of(stored_factors(folder), labels)
