"""Regenerate the manual's pictures of `show`, `live` and a rig, from simulated recordings.

python docs/tools/pictures.py
"""

import io
import os
import subprocess
import sys
import tempfile
import threading
import time
import tty
from pathlib import Path

from PIL import Image
from rich.console import Console
from screenshot import IMAGES, paint

from acquire.standalone import own_esp32
from operator_tui.live_view import LiveView
from rigs import load_rig
from sessions.plan import Plan
from sim.offline import simulate_session

MAX_WIDTH = 1100
COLUMNS, ROWS = 90, 27
ESP32_BAUD = 921_600
ESP32_PACKET_RATE = 100


def save(image: Image.Image, name: str) -> None:
    """Keep the file small: no wider than a page, and with a palette."""
    image = image.convert("RGB")
    image.thumbnail((MAX_WIDTH, 2 * MAX_WIDTH), Image.Resampling.LANCZOS)
    image = image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=1, dither=Image.Dither.NONE)
    image.save(IMAGES / name, optimize=True)


def draw(name: str, *arguments: object) -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, name)
        command = [sys.executable, "-m", "xgait_cli", *map(str, arguments), "--out", str(file)]
        subprocess.run(command, check=True)
        save(Image.open(file), name)


def draw_live(log: Path, spool: Path) -> None:
    """Print the log into a pseudo-terminal as its board would, and paint what `live` shows."""
    lines = log.read_bytes().splitlines(keepends=True)
    near, far = os.openpty()
    tty.setraw(far)

    def board() -> None:
        began = time.monotonic()
        for number, line in enumerate(lines):
            time.sleep(max(began + number / ESP32_PACKET_RATE - time.monotonic(), 0))
            os.write(near, line)

    threading.Thread(target=board, daemon=True).start()
    end = time.monotonic() + len(lines) / ESP32_PACKET_RATE - 2
    with own_esp32(spool, os.ttyname(far), ESP32_BAUD) as link:
        console = Console(
            file=io.StringIO(),
            width=COLUMNS,
            height=ROWS,
            force_terminal=True,
            color_system="truecolor",
            no_color=False,
        )
        view = LiveView(link, console)
        view.run(end - time.monotonic())
        save(paint(view._lines(), COLUMNS), "live.png")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rig, paths in {"laboratory": (6,), "esp32-lab": (1, 5)}.items():
            plan = Plan(users=(1,), paths=paths, repetitions=1)
            simulate_session(load_rig(rig), plan, folder / rig, jobs=1)
        logs = folder / "esp32-lab/user1/wifi"
        loose = (logs / "user1-1-1-r1.csv").rename(folder / "walk_1.csv")
        draw("rig.png", "rig", "show", "laboratory")
        draw("trial.png", "show", folder / "laboratory/user1-6-1")
        draw("show.png", "show", loose)
        draw_live(logs / "user1-5-1-r1.csv", folder / "spool")


if __name__ == "__main__":
    main()
