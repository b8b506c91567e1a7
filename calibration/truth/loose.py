"""Truth for one clip that belongs to no session."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from calibration.pictures import median_image, read_frames, sample_frames, save_clip, save_picture
from calibration.truth.batch import Options
from calibration.truth.clips import SAMPLES, Calibrations, Finder, extract, finder, still_indices
from calibration.truth.review import (
    frame_table,
    marked_frames,
    marked_people,
    sheet,
    trajectory_sheet,
)
from rigs import Rig, XgaitError, dump_model
from sessions.formats.calibration import Calibration
from sessions.storage.atomic import write_atomically


def clip_truth(file: Path, rig: Rig, calibration: Calibration, out: Path, options: Options) -> str:
    """Write the table of frames and the overlay under `out`, and say what was found."""
    table, bumped = out / f"{file.stem}.csv", out / f"{file.stem}.calibration.yaml"

    def store(new: Calibration) -> int:
        write_atomically(bumped, dump_model(new))
        return 2

    calibrations = Calibrations({1: calibration}, store)
    try:
        found = extract(file, rig, calibrations, 1, options.network)
    except XgaitError as error:
        raise XgaitError(f"{file}: {str(error).removeprefix(f'{file}: ')}") from None
    trajectory = found.trajectory
    write_atomically(table, frame_table(trajectory, trajectory.times))
    save_picture(overlay := out / f"{file.stem}.overlay.jpg", trajectory_sheet(found, None))
    if options.video:
        save_clip(overlay.with_suffix(".mp4"), marked_frames(file, found, None))
    bump = f"The camera was bumped; see {bumped}.\n" * bool(calibrations.added)
    hidden = (~trajectory.seen).sum()
    return f"{bump}{len(trajectory.times)} frames, {hidden} hidden. Wrote {table} and {overlay}."


def clip_feet(file: Path, out: Path, options: Options) -> str:
    """With no calibration: mark everyone's foot point, to see whether the method suits a clip."""
    chosen, stills = still_indices(file), []
    people_in: Finder
    if options.network:
        people_in = options.network.find_people
    else:
        people_in = finder(median_image(sample_frames(file, SAMPLES)))

    def marked() -> Iterator[tuple[float, np.ndarray]]:
        for index, (time, frame) in enumerate(read_frames(file)):
            if options.video or index in chosen:
                yield time, (image := marked_people(frame, people_in(frame), time))
                stills.extend([image] * (index in chosen))

    overlay = out / f"{file.stem}.overlay.jpg"
    if options.video:
        save_clip(overlay.with_suffix(".mp4"), marked())
    save_picture(overlay, sheet(stills or [image for _, image in marked()]))
    return f"Wrote {overlay}. For positions in metres, add --rig."
