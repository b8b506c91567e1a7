"""`xgait live`."""

import math
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from xgait_cli.options import hertz
from xgait_cli.progress import notice_if_slow

if TYPE_CHECKING:
    from acquire.spool import SpoolingDevice

app = typer.Typer()

TAKE = "live"
MAX_SAVED_S = 4 * 3600
"""A WAV file holds 4 GB, which is six hours at 96 kHz."""
UNATTENDED_S = 10


@app.command()
def live(
    esp32: Annotated[
        bool, typer.Option("--esp32", help="Use the ESP32 that is plugged in, not sound.")
    ] = False,
    port: Annotated[
        str | None, typer.Option(help="The ESP32's serial port, such as /dev/ttyUSB0 or COM5.")
    ] = None,
    baud: Annotated[int, typer.Option(min=9600, help="What the ESP32 prints at.")] = 921_600,
    speaker: Annotated[
        str | None, typer.Option(metavar="NAME", help="Words of its name. Default: the system's.")
    ] = None,
    microphone: Annotated[
        str | None, typer.Option(metavar="NAME", help="Words of its name. Default: the system's.")
    ] = None,
    tone: Annotated[
        str | None, typer.Option(metavar="HZ", help="Default: the highest that gets through.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep what it hears, for 'xgait show'.")
    ] = None,
    seconds: Annotated[
        float | None,
        typer.Option(min=0.1, help="Default: until Ctrl-C, or 10 if the output is no terminal."),
    ] = None,
) -> None:
    """Show live Doppler from this machine's speaker and microphone, or from an ESP32."""
    tone_hz = hertz(tone, "--tone", least=1e3)
    if (esp32 or port) and (speaker or microphone or tone):
        raise typer.BadParameter("--speaker, --microphone and --tone are not for an ESP32")
    if seconds is None:
        seconds = math.inf if sys.stdout.isatty() else UNATTENDED_S
    if save:
        _check_target(save, is_sound=not (esp32 or port))
        seconds = min(seconds, MAX_SAVED_S)
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        signal.signal(number, signal.default_int_handler)

    with ExitStack() as stack, suppress(KeyboardInterrupt):
        spool = stack.enter_context(_spool_beside(save))
        with notice_if_slow("Starting"):
            from rich.console import Console

            from acquire.standalone import own_esp32, own_sound
            from operator_tui.live_view import LiveView

            if esp32 or port:
                link = stack.enter_context(own_esp32(spool, port, baud))
            else:
                print("Playing tones near 19 kHz. Children and pets may hear them.", flush=True)
                link = stack.enter_context(own_sound(spool, speaker, microphone, tone_hz))
            view = LiveView(link, Console())
            view.wait_for_picture()
            if save:
                stack.enter_context(_saving(link.receiver, save))
        view.run(seconds)


def _check_target(file: Path, *, is_sound: bool) -> None:
    from rigs.errors import XgaitError

    if os.path.lexists(file):
        raise XgaitError(f"{file} exists, and a recording is never replaced. Give another name.")
    if not file.parent.is_dir():
        raise XgaitError(f"There is no folder {file.parent} to save {file.name} in. Make it first.")
    if is_sound and file.suffix.lower() != ".wav":
        raise XgaitError(f"Sound is saved as WAV. Give --save {file.stem}.wav.")


@contextmanager
def _spool_beside(file: Path | None) -> Iterator[Path]:
    """Yield a folder to record in, on the disk of the file. It stays if a recording is in it."""
    folder = Path(tempfile.mkdtemp(prefix="xgait-live-", dir=file.parent if file else None))
    try:
        yield folder
    finally:
        if not any(data.stat().st_size for data in folder.glob(f"*/{TAKE}/data.*")):
            shutil.rmtree(folder)


@contextmanager
def _saving(receiver: "SpoolingDevice", file: Path) -> Iterator[None]:
    from sessions.storage.privacy import make_private

    receiver.arm(TAKE)
    try:
        yield
    finally:
        capture = receiver.stop(TAKE)
        [recording] = (receiver.spool / TAKE).glob("data.*")
        # Something else may have taken the name meanwhile.
        saved = recording if os.path.lexists(file) else recording.rename(file)
        make_private(saved)  # A sound file holds whatever was said in the room.
        for finding in capture.findings:
            print(f"Warning: {finding}")
        print(f"Saved {saved}. To draw it again, give it to 'xgait show'.")
