"""`xgait truth`: ground truth from video."""

from pathlib import Path
from typing import Annotated

import typer

from xgait_cli import options
from xgait_cli.progress import notice_if_slow, progress_bar

app = typer.Typer()


@app.command()
def truth(
    source: Annotated[Path, typer.Argument(metavar="DIR", help="A session, or a single clip.")],
    calibration: Annotated[
        Path | None, typer.Option(help="Use this calibration, not the one stored or beside RIG.")
    ] = None,
    pose_model: Annotated[
        Path | None, typer.Option(help="A YOLOv8-pose ONNX file: use ankles, not silhouettes.")
    ] = None,
    video: Annotated[
        bool, typer.Option("--video", help="Write each overlay as a clip too.")
    ] = False,
    again: Annotated[bool, typer.Option("--again", help="Redo trials that have truth.")] = False,
    user: options.Users = None,
    path: options.Paths = None,
    day: options.Days = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="Clips at once. Default: one a core.")
    ] = None,
    rig: Annotated[str | None, typer.Option(help="For a single clip: its calibrated rig.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="For a single clip: the results' folder.")
    ] = None,
) -> None:
    """Turn each trial's video into a trajectory on the floor. Running it again resumes."""
    from rigs import XgaitError, load_model, load_rig
    from rigs.loading import rig_file
    from sessions.formats.calibration import Calibration, calibration_beside
    from sessions.selection import Selection
    from sessions.session import open_session

    given = load_model(calibration, Calibration) if calibration else None
    trials = []
    if not source.is_file():
        if rig or out:
            raise XgaitError("A session has its rig and keeps its truth. Drop --rig and --out.")
        selection = Selection(user or (), path or (), day or ())
        trials = [trial for _, trial in selection.apply([open_session(source)])]
    elif user or path or day:
        raise XgaitError("--user, --path and --day choose among a session's trials. Drop them.")
    elif given and not rig:
        raise XgaitError("A single clip needs --rig too, which says where the walker may be.")

    from calibration.truth.batch import TruthOptions, make_truth
    from calibration.truth.keypoints import PoseNetwork
    from calibration.truth.loose import clip_feet, clip_truth

    network = PoseNetwork(pose_model) if pose_model else None
    how = TruthOptions(given, network, video, again, jobs)
    if source.is_file():
        with notice_if_slow("Following the walker"):
            if rig:
                given = given or load_model(calibration_beside(rig_file(rig)), Calibration)
                found = clip_truth(source, load_rig(rig), given, out or Path(), how)
            else:
                found = clip_feet(source, out or Path(), how)
        print(found)
        return
    with progress_bar("Truth") as progress:
        outcome = make_truth(source, trials, how, progress)
    print(f"{outcome.summary()}\nCheck the pictures in {source}/user*/track_overlay by eye.")
    if outcome.failures:
        raise XgaitError("\n".join(["These trials have no new truth:", *outcome.failures]))
