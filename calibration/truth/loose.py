"""Truth for one clip that belongs to no session."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from calibration.pictures import median_image, save_clip, save_picture
from calibration.truth.batch import TruthOptions
from calibration.truth.clips import SAMPLES, Calibrations, Finder, extract, finder, still_indices
from calibration.truth.movie import Movie
from calibration.truth.review import (
    frame_table,
    marked_frames,
    marked_people,
    sheet,
    trajectory_sheet,
)
from rigs import Rig, XgaitError, dump_model
from sessions.formats.calibration import Calibration
from sessions.storage.own_files import check_may_replace, note_as_ours, write_own_file


def clip_truth(
    file: Path, rig: Rig, calibration: Calibration, out: Path, options: TruthOptions
) -> str:
    """Write the table of frames and the overlay under `out`, and say what was found."""
    table = out / f"{file.stem}.csv"
    bumped = out / f"{file.stem}.calibration.yaml"
    check_may_replace(table)
    overlay = _overlay_file(file, out, options)

    def store(new: Calibration) -> int:
        write_own_file(bumped, dump_model(new))
        return 2

    calibrations = Calibrations({1: calibration}, store)
    movie = Movie.starting_with(file)
    try:
        found = extract(movie, rig, calibrations, 1, options.network)
    except XgaitError as error:
        raise XgaitError(f"{file}: {str(error).removeprefix(f'{file}: ')}") from None
    trajectory = found.trajectory
    write_own_file(table, frame_table(trajectory, trajectory.times))
    _save_sheet(overlay, trajectory_sheet(found, None))
    if options.video:
        _save_marked_clip(overlay, marked_frames(movie, found, None))

    hidden = np.count_nonzero(~trajectory.seen)
    summary = f"{len(trajectory.times)} frames, {hidden} hidden. Wrote {table} and {overlay}."
    if calibrations.added:
        return f"The camera was bumped; see {bumped}.\n{summary}"
    return summary


def clip_feet(file: Path, out: Path, options: TruthOptions) -> str:
    """Mark everyone's foot point without a calibration, to see whether the method suits a clip."""
    overlay = _overlay_file(file, out, options)
    movie = Movie.starting_with(file)
    chosen = still_indices(movie)
    people_in: Finder
    if options.network:
        people_in = options.network.find_people
    else:
        people_in = finder(median_image(movie.sample_frames(SAMPLES)))
    stills = []

    def marked() -> Iterator[tuple[float, np.ndarray]]:
        """Yield the frames that are wanted, with their marks, and keep the stills among them."""
        for index, (time, frame) in enumerate(movie.frames()):
            if options.video or index in chosen:
                image = marked_people(frame, people_in(frame), time)
                if index in chosen:
                    stills.append(image)
                yield time, image

    if options.video:
        _save_marked_clip(overlay, marked())
    else:
        stills = [image for _, image in marked()]
    _save_sheet(overlay, sheet(stills))
    return f"Wrote {overlay}. For positions in metres, add --rig."


def _overlay_file(clip: Path, out: Path, options: TruthOptions) -> Path:
    """Return where the sheet of stills goes, refusing if a user's file is in the overlays' way."""
    overlay = out / f"{clip.stem}.overlay.jpg"
    check_may_replace(overlay)
    if options.video:
        check_may_replace(overlay.with_suffix(".mp4"))
    return overlay


def _save_sheet(overlay: Path, image: np.ndarray) -> None:
    save_picture(overlay, image)
    note_as_ours(overlay)


def _save_marked_clip(overlay: Path, frames: Iterable[tuple[float, np.ndarray]]) -> None:
    clip = overlay.with_suffix(".mp4")
    save_clip(clip, frames)
    note_as_ours(clip)
