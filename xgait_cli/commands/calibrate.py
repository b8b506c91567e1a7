"""`xgait calibrate`: tags, the lens and the camera's place in the room."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from xgait_cli.progress import notice_if_slow, progress_bar, progress_if_slow, steps_then_notice

app = typer.Typer(
    name="calibrate", help="Calibrate the camera and survey the room.", no_args_is_help=True
)

TAG_SIZE_M = 0.16
TAG_COUNT = 12
_BOARD_HELP = (
    "KIND:COLUMNSxROWS:PITCH, as in chess:9x6:0.025, charuco:10x7:0.025, circles:8x11:0.02."
)


@app.command()
def tags(
    rig: Annotated[
        str | None, typer.Argument(metavar="[RIG]", help="Print this rig's tags, each labelled.")
    ] = None,
    out: Annotated[Path, typer.Option(help="The PDF to write.")] = Path("tags.pdf"),
    family: Annotated[
        str | None, typer.Option(help="Without RIG: tag36h11 (the default) or tagCustom48h12.")
    ] = None,
    size: Annotated[
        float | None, typer.Option(help=f"Without RIG: metres across. Default: {TAG_SIZE_M}.")
    ] = None,
    count: Annotated[
        int | None,
        typer.Option(min=0, max=587, help=f"Without RIG: tags from 0 up. Default: {TAG_COUNT}."),
    ] = None,
    board: Annotated[str | None, typer.Option(help=f"Add a board. {_BOARD_HELP}")] = None,
    paper: Annotated[
        str | None, typer.Option(help="A4 to A0, letter or tabloid. Default: the least that fits.")
    ] = None,
) -> None:
    """Make a PDF of tags at true scale, with a ruler on each page to check the print."""
    from rigs import XgaitError, load_rig
    from rigs.document import Document
    from rigs.sections.tags import TagSetup
    from sessions.storage.own_files import write_own_file

    if out.suffix.lower() != ".pdf":
        raise XgaitError(f"{out}: end the name with .pdf.")
    setup = None
    if rig:
        if (family, size, count) != (None, None, None):
            raise XgaitError(
                "RIG's 'tags' give the family, size and numbers, which the survey relies on. "
                "Change them there, and drop --family, --size and --count."
            )
        setup = load_rig(rig).tags
    elif count != 0:
        options = {
            "family": family or "tag36h11",
            "size": TAG_SIZE_M if size is None else size,
            "placed": {number: {} for number in range(count or TAG_COUNT)},
        }
        setup = Document(Path("The options"), options, {}).validate(TagSetup)
    if not setup and (rig or not board):
        raise XgaitError(
            "There are no tags to print. 'xgait rig new FILE --from RIG --camera' plans some."
        )
    with notice_if_slow("Drawing the pages"):
        from calibration.lens.boards import parse_board
        from calibration.sheets import printable

        pdf, chosen = printable(setup, parse_board(board) if board else None, paper)
    write_own_file(out, pdf)
    print(f"Wrote {out}. Print it on {chosen} at 100%, and measure the ruler.")


@app.command()
def intrinsics(
    images: Annotated[
        list[Path], typer.Argument(metavar="IMAGES", help="Photos, folders of them, or a clip.")
    ],
    board: Annotated[str, typer.Option(help=_BOARD_HELP)],
    out: Annotated[Path, typer.Option(help="The YAML file to write.")] = Path("camera.yaml"),
) -> None:
    """Measure the lens from pictures of a chessboard, a ChArUco board or a grid of circles."""
    from calibration.lens.boards import parse_board
    from calibration.lens.intrinsics import calibrate_lens
    from calibration.pictures import read_pictures
    from rigs import dump_model
    from sessions.formats.calibration import Intrinsics, check_replaceable, check_same_resolution
    from sessions.storage.atomic import write_atomically

    check_replaceable(out, Intrinsics)
    with progress_if_slow("Finding the board") as progress:
        fit = calibrate_lens(read_pictures(images, progress), parse_board(board))
    check_same_resolution(out, fit.intrinsics)
    write_atomically(out, dump_model(fit.intrinsics))
    print(f"{fit.summary()}\nWrote {out}.")


@app.command()
def room(
    rig: Annotated[str, typer.Argument(metavar="RIG", help="The rig file, with its tags.")],
    photos: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PHOTOS]", help="Photos or clips of the tags from other places."),
    ] = None,
    intrinsics: Annotated[
        list[Path], typer.Option(help="From 'calibrate intrinsics'; one for each resolution.")
    ] = [Path("camera.yaml")],  # noqa: B006
    view: Annotated[
        Path | None,
        typer.Option(help="The empty room from the fixed camera. Default: film it now."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="Default: beside RIG, where recording looks for it.")
    ] = None,
    sim: Annotated[bool, typer.Option("--sim", help="Film with the simulated camera.")] = False,
) -> None:
    """Solve the camera's pose from all tags, and survey the nodes into the rig file."""
    from tempfile import TemporaryDirectory

    from rigs import load_rig
    from rigs.loading import rig_file

    load_rig(rig)  # This refuses a mistake in it before the slow imports and the filming.

    from calibration.survey.room import calibrate_room

    with TemporaryDirectory() as scratch:
        if not view:
            with notice_if_slow("Filming the room"):
                view = _film(rig, Path(scratch), sim)
        with steps_then_notice("Finding tags", "Solving the room") as progress:
            found = calibrate_room(rig_file(rig), intrinsics, view, photos or (), out, progress)
    print(found)


@app.command()
def samples(
    rig: Annotated[str, typer.Argument(metavar="RIG", help="A rig with a camera and tags.")],
    out: Annotated[Path, typer.Option(help="A new folder for the pictures.")],
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives other pictures.")] = 0,
) -> None:
    """Render simulated board and survey photos, to try calibration without a camera."""
    from rigs import XgaitError, load_rig

    setup = load_rig(rig)
    if not setup.camera:
        raise XgaitError(
            f"Rig '{setup.name}' has no camera. Make one that has: "
            f"xgait rig new FILE --from {shlex.quote(rig)} --camera"
        )

    from sim.film.photos import BOARD, write_photos

    with progress_bar("Rendering") as progress:
        write_photos(setup, out, seed, progress)
    print(f"Wrote simulated pictures under {out}: board ({BOARD}), survey and view.jpg.")


def _film(source: str, folder: Path, sim: bool) -> Path:
    """Film the room briefly with the rig's camera, and return the clip."""
    from acquire.snapshot import film_briefly
    from rigs import XgaitError, load_rig
    from xgait_cli.wiring import open_devices

    rig = load_rig(source)
    if not rig.camera:
        raise XgaitError(f"Rig '{rig.name}' has no 'camera' to film with. Give a clip with --view.")
    # The other devices need not be up yet.
    alone = type(rig)(format=1, name=rig.name, camera=rig.camera)
    with open_devices(rig if sim else alone, folder, sim) as device_set:
        return film_briefly(
            next(d for spec, d in device_set.devices if spec.name == "video"), folder
        )
