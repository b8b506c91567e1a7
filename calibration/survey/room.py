"""Calibrates a room: runs the survey, and writes its results."""

from collections.abc import Callable, Sequence
from math import dist
from pathlib import Path

import numpy as np

from calibration.camera import Camera
from calibration.overlay import calibration_overlay
from calibration.pictures import list_files, read_pictures, read_view, save_picture
from calibration.survey.survey import Survey, survey_room
from rigs import Rig, XgaitError, dump_model, in_space, load_model, load_rig, suggest
from rigs.design.editing import is_editable, moved_rig, moved_text
from rigs.geometry.links import at_height
from rigs.geometry.spots import Spot, marker_spots, node_spots, walking_area
from sessions.formats.calibration import (
    Calibration,
    Intrinsics,
    calibration_beside,
    check_replaceable,
)
from sessions.storage.atomic import write_atomically
from sessions.storage.own_files import check_may_replace, note_as_ours

CAMERA_SLACK_M = 0.03
"""The calibration holds the camera's exact place, so the rig's is left alone if it is this good."""


def calibrate_room(
    rig_file: Path,
    lens_files: Sequence[Path],
    view_file: Path,
    photo_sources: Sequence[Path] = (),
    out: Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> str:
    """Write the calibration and its overlay, and the surveyed positions into the rig.

    Nothing is written if anything is refused.

    :returns: what was found, for the user.
    """
    rig = load_rig(rig_file)
    out = out or calibration_beside(rig_file)
    if not is_editable(rig_file):
        raise XgaitError(
            f"{rig_file} is not yours to change. Copy it with 'xgait rig new FILE --from RIG'."
        )
    picture = out.with_suffix(".png")
    if picture == out:
        raise XgaitError(f"{out}: a calibration is a YAML file. End the name with .yaml.")
    check_replaceable(out, Calibration)
    check_may_replace(picture)
    view = read_view(view_file)
    if rig.camera and rig.camera.resolution not in (view.size, view.upright().size):
        width, height = view.size
        rig_width, rig_height = rig.camera.resolution
        raise XgaitError(
            f"{view_file} is {width}x{height}, but camera.resolution is {rig_width}x{rig_height}. "
            "Give a clip filmed as the trials will be, or correct the rig."
        )
    photos = [file for file in list_files(photo_sources) if not file.samefile(view_file)]
    lenses = [load_model(file, Intrinsics) for file in lens_files]
    survey = survey_room(rig, lenses, view, read_pictures(photos, progress))
    moves, notes = surveyed_spots(rig, survey)
    if (
        rig.camera
        and dist(moves["camera"].position, in_space(rig.camera.position)) < CAMERA_SLACK_M
    ):
        del moves["camera"]
    text = moved_text(rig_file, list(moves.values()))
    surveyed = moved_rig(rig, moves.values())

    calibration = survey.calibration
    save_picture(picture, calibration_overlay(surveyed, calibration, view.upright().image))
    note_as_ours(picture)
    write_atomically(out, dump_model(calibration))
    write_atomically(rig_file.resolve(), text)

    seen = Camera.from_calibration(calibration).sees(at_height(walking_area(surveyed)))
    if not seen.all():
        notes.append("Parts of the paths are outside the picture, and will have no truth.")
    before = node_spots(rig) | marker_spots(rig)
    lines = [
        f"{name:16} {list(before[name].position)!s:22} -> {list(spot.position)}"
        for name, spot in moves.items()
    ]
    return "\n".join(
        [
            *lines,
            *survey.notes,
            *notes,
            f"Solved {len(survey.tags)} tags from {survey.pictures} pictures. Reprojection error "
            f"{calibration.reprojection_px:.2f} px; the camera's pose adds about "
            f"{100 * calibration.floor_error_m:.1f} cm to positions on the paths.",
            f"Wrote {out} and updated {rig_file}. Check {picture} by eye.",
        ]
    )


def surveyed_spots(rig: Rig, survey: Survey) -> tuple[dict[str, Spot], list[str]]:
    """Return new positions by name, to the millimetre, and a note on each doubtful one."""
    known = node_spots(rig) | marker_spots(rig)
    found = {"camera": np.array(survey.calibration.position)} if rig.camera else {}
    notes = []
    placed = rig.tags.placed if rig.tags else {}
    for number, tag in placed.items():
        for name in tag.marks:
            if name not in known:
                raise XgaitError(
                    f"tags.placed.{number}.marks: there is no '{name}'. {suggest(name, known)}"
                )
        if tag.marks and number not in survey.tags:
            notes.append(f"Tag {number} was not seen, so {', '.join(tag.marks)} did not move.")
        elif tag.marks:
            found |= dict.fromkeys(tag.marks, survey.tags[number].apply(np.array(tag.offset)))
            if survey.viewpoints[number] < 2:
                notes.append(f"Tag {number} is in one picture only, so its distance is less sure.")
    moves = {}
    for name, point in found.items():
        x, y, z = point.round(3).tolist()
        flat = name.startswith("paths/")
        moves[name] = Spot(known[name].key, (x, y) if flat else (x, y, max(z, 0.0)))
    return moves, notes
