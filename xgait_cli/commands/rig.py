"""`xgait rig`: write, check, draw and improve a rig file."""

import re
from pathlib import Path
from typing import Annotated

import typer

from xgait_cli.messages import print_message
from xgait_cli.progress import notice_if_slow

app = typer.Typer(
    name="rig", help="Add a room: write, check and draw its rig.", no_args_is_help=True
)

RigArgument = Annotated[str, typer.Argument(metavar="RIG", help="A rig file or a bundled name.")]


DEFAULT_RECEIVERS = 3
DEFAULT_RESOLUTION = "1920x1080"


def _pair(text: str, separator: str, example: str) -> tuple[float, float]:
    """Read two numbers from an option such as `8x5.5`."""
    try:
        first, second = map(float, text.lower().split(separator))
        if abs(first) + abs(second) < 1e5:
            return first, second
    except ValueError:
        pass
    raise typer.BadParameter(f"'{text}' is not two numbers such as {example}.")


def _corners(text: str) -> list[tuple[float, float]]:
    """Read corners such as `0,0 8,0 8,3`. Brackets and semicolons may stand between them."""
    pairs = re.sub(r"[\])]\s*,|[][();]", " ", text)
    return [_pair(pair, ",", "8,3 (metres)") for pair in re.sub(r"\s*,\s*", ",", pairs).split()]


@app.command()
def new(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The rig file to write.")],
    source: Annotated[
        str | None,
        typer.Option("--from", help="Copy a bundled rig, a rig file or a senario_cfg.json."),
    ] = None,
    size: Annotated[str | None, typer.Option(help="The room in metres, such as 8x5.5.")] = None,
    outline: Annotated[
        str | None,
        typer.Option(help="Or its corners in order, such as '0,0 8,0 8,3 5,3 5,6 0,6'."),
    ] = None,
    wifi: Annotated[
        int | None, typer.Option(min=0, max=12, help="Wi-Fi receivers.  [default: 3]")
    ] = None,
    microphones: Annotated[
        int | None, typer.Option(min=0, max=12, help="Microphones.  [default: 3]")
    ] = None,
    camera: Annotated[
        bool, typer.Option("--camera", help="Add a camera and its tags, for ground truth.")
    ] = False,
    resolution: Annotated[
        str | None, typer.Option(help=f"Of that camera's movies.  [default: {DEFAULT_RESOLUTION}]")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The room's name. Default: the file's.")] = None,
) -> None:
    """Write a commented, working rig. Without --size, --outline or --from, it asks."""
    from rigs import XgaitError, load_rig
    from rigs.design.filming import with_filming
    from rigs.design.starter import rectangular_outline, rig_from_options, starter_rig
    from rigs.design.writing import SCHEMA_FILE, rig_schema, rig_text
    from sessions.storage.atomic import write_atomically
    from sessions.storage.own_files import write_own_file

    file = _new_file(file)
    if size and outline:
        raise XgaitError("--size and --outline both give the room's shape. Drop one of them.")
    if source and (size, outline, wifi, microphones) != (None, None, None, None):
        raise XgaitError(
            "--from copies the room and its nodes. "
            "Drop --size, --outline, --wifi and --microphones."
        )
    if source:
        rig = rig_from_options(
            load_rig(source).model_dump(exclude_unset=True) | {"name": name or file.stem}
        )
    else:
        if size is None and outline is None:
            answer = typer.prompt("Room length x width in metres, or its corners as x,y", "8x5.5")
            if "x" in answer.lower():
                size = answer
            else:
                outline = answer
            wifi = typer.prompt("Wi-Fi receivers", DEFAULT_RECEIVERS) if wifi is None else wifi
            microphones = (
                typer.prompt("Microphones", DEFAULT_RECEIVERS)
                if microphones is None
                else microphones
            )
            camera = camera or typer.confirm("Film the walks for ground truth?")
        rig = starter_rig(
            name or file.stem,
            _corners(outline or "")
            if size is None
            else rectangular_outline(_pair(size, "x", "8x5.5 (metres)")),
            wifi=DEFAULT_RECEIVERS if wifi is None else wifi,
            microphones=DEFAULT_RECEIVERS if microphones is None else microphones,
            camera=camera,
        )
    if resolution and (rig.camera or not camera):
        raise XgaitError(
            "--resolution is for the camera that --camera adds to a rig without one. Drop it, and "
            "set camera.resolution in the file."
        )
    if camera:
        with notice_if_slow("Placing the camera and the tags"):
            rig = with_filming(
                rig, _pair(resolution or DEFAULT_RESOLUTION, "x", DEFAULT_RESOLUTION)
            )
    write_atomically(file, rig_text(rig))
    try:
        write_own_file(file.with_name(SCHEMA_FILE), rig_schema())
        written = f"{file}, and {SCHEMA_FILE} for your editor"
    except XgaitError:
        written = f"{file}, and kept the {SCHEMA_FILE} that was there"
    print(f"Wrote {written}. Edit it, then: xgait rig check {file}")


@app.command()
def check(rig: RigArgument) -> None:
    """List every problem with its line. Warnings alone leave the exit status 0."""
    from rigs.design.check import check_rig
    from rigs.loading import rig_file

    problems = check_rig(rig_file(rig))
    for message in problems.errors:
        print_message(f"error: {message}", err=True)
    for message in problems.warnings:
        print_message(f"warning: {message}")
    print(f"{rig}: errors {len(problems.errors)}, warnings {len(problems.warnings)}.")
    raise typer.Exit(1 if problems.errors else 0)


@app.command()
def show(
    rig: RigArgument,
    out: Annotated[
        Path | None, typer.Option(help="A .png, .svg or .pdf file. Default: RIG's name with .png.")
    ] = None,
) -> None:
    """Draw the floor plan, with the expected velocity error for each modality and fused."""
    from rigs import load_rig
    from sessions.storage.own_files import check_may_replace, write_own_file

    setup = load_rig(rig)
    out = out or Path(f"{Path(rig).stem}.png")
    check_may_replace(out)
    with notice_if_slow("Drawing"):
        from rigs.design.drawing import draw_rig

        write_own_file(out, draw_rig(setup, out))
    print(f"Wrote {out}.")


@app.command()
def suggest(
    rig: RigArgument,
    out: Annotated[
        Path | None,
        typer.Option(help="Write the rig with the new positions; it may be RIG itself."),
    ] = None,
    spot: Annotated[
        list[str] | None, typer.Option(metavar="X,Y", help="An allowed place. Repeat for each.")
    ] = None,
    within: Annotated[
        float | None,
        typer.Option(min=0.3, max=20, help="Allow stands this many metres outside the paths."),
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="NODE", help="A node that stays, such as wifi/tx.")
    ] = None,
) -> None:
    """Place the nodes, along the walls by default, for the least velocity error on the paths."""
    import numpy as np

    from rigs import XgaitError, load_rig
    from rigs.design.editing import is_editable, moved_rig, moved_text
    from rigs.design.placement import describe_moves, suggest_positions, usual_spots
    from rigs.design.writing import rig_text
    from rigs.loading import rig_file
    from sessions.storage.atomic import write_atomically

    if spot and within is not None:
        raise XgaitError("--spot and --within both say where nodes may go. Drop one of them.")
    file = rig_file(rig)
    before = load_rig(rig)
    if out and not (out.exists() and out.samefile(file) and is_editable(file)):
        out = _new_file(out)
    spots = [_pair(text, ",", "0.3,2.5") for text in spot or ()]
    allowed = np.array(spots) if spots else usual_spots(before, within)
    with notice_if_slow("Trying places"):
        moves = suggest_positions(before, allowed, keep=keep or (), may_stay=not spots)
    after = moved_rig(before, moves)
    print(describe_moves(before, after))
    if out:
        write_atomically(out, moved_text(file, moves) if is_editable(file) else rig_text(after))
    print(f"Wrote {out}." if out else "Nothing was written. Add --out FILE to keep these.")


@app.command()
def replan(
    rig: RigArgument,
    out: Annotated[
        Path | None, typer.Option(help="Write the rig with the new plan; it may be RIG itself.")
    ] = None,
    keep_camera: Annotated[
        bool, typer.Option("--keep-camera", help="Leave the camera where it is.")
    ] = False,
) -> None:
    """Plan the camera and the tags again, after the room, the paths or the nodes have changed."""
    from rigs import load_rig
    from rigs.design.editing import filming_text, is_editable
    from rigs.design.filming import replanned
    from rigs.design.writing import rig_text
    from rigs.loading import rig_file
    from sessions.storage.atomic import write_atomically

    file = rig_file(rig)
    before = load_rig(rig)
    if out and not (out.exists() and out.samefile(file) and is_editable(file)):
        out = _new_file(out)
    with notice_if_slow("Placing the camera and the tags"):
        after = replanned(before, keep_camera=keep_camera)
    if after.camera and after.camera != before.camera:
        print(f"Camera: at {list(after.camera.position)}, facing {list(after.camera.facing or ())}")
    old_tags = before.tags.placed if before.tags else {}
    new_tags = after.tags.placed if after.tags else {}
    for number in sorted(old_tags | new_tags):
        tag = new_tags.get(number)
        if tag is None:
            print(f"Tag {number}: no longer needed")
        elif tag != old_tags.get(number):
            print(f"Tag {number}: {f'near {list(tag.near)}' if tag.near else ', '.join(tag.marks)}")
    if after == before:
        print("The camera and the tags suit the room as they are.")
    if not out:
        print("Nothing was written. Add --out FILE to keep this plan.")
        return
    write_atomically(out, filming_text(file, after) if is_editable(file) else rig_text(after))
    print(f"Wrote {out}. Calibrate the room again if anything has moved.")


@app.command()
def schema() -> None:
    """Print the JSON Schema of rig files, for editors."""
    from rigs.design.writing import rig_schema

    print(rig_schema(), end="")


def _new_file(file: Path) -> Path:
    """Return the file, having checked that a rig may be written there."""
    from rigs import XgaitError

    if file.suffix.lower() not in (".yaml", ".yml"):
        raise XgaitError(f"{file}: a rig is a YAML file. End the name with .yaml.")
    if file.exists():
        raise XgaitError(f"{file} exists already. Choose another name, or delete it first.")
    return file
