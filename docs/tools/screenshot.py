"""Regenerate the console's screenshots from a real run on the simulated rig.

python docs/tools/screenshot.py
"""

import asyncio
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont
from rich.segment import Segment
from rich.style import Style

from operator_tui.app import THEME, Console
from operator_tui.connection import Launch
from sessions.plan import Plan
from xgait_cli.console import build_console

IMAGES = Path(__file__).parents[1] / "images"
FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
WIDTH, HEIGHT, FONT_SIZE = 12, 24, 20
BLOCKS = {"█": (0, 1), "▀": (0, 0.5), "▄": (0.5, 1)}
BRAILLE_DOTS = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3)]


def paint(lines: list[Iterable[Segment]], columns: int) -> Image.Image:
    """Cells as a terminal shows them. Blocks and dots are drawn, since fonts leave seams."""
    image = Image.new("RGB", (columns * WIDTH, len(lines) * HEIGHT), THEME.background)
    draw = ImageDraw.Draw(image)
    regular, bold = (
        ImageFont.truetype(FONTS / f"DejaVuSansMono{weight}.ttf", FONT_SIZE)
        for weight in ("", "-Bold")
    )
    for row, line in enumerate(lines):
        cells = ((letter, part.style or Style()) for part in line for letter in part.text)
        for column, (letter, style) in enumerate(cells):
            x, y = column * WIDTH, row * HEIGHT
            ink = style.color.get_truecolor().hex if style.color else THEME.foreground
            ground = style.bgcolor.get_truecolor().hex if style.bgcolor else THEME.background
            ink, ground = (ground, ink) if style.reverse else (ink, ground)
            draw.rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), ground)
            if letter in BLOCKS:
                top, bottom = (y + HEIGHT * share for share in BLOCKS[letter])
                draw.rectangle((x, top, x + WIDTH - 1, bottom - 1), ink)
            elif 0 < (bits := ord(letter) - 0x2800) < 256:
                for bit, (across, down) in enumerate(BRAILLE_DOTS):
                    if bits >> bit & 1:
                        draw.circle((x + 3 + 6 * across, y + 3 + 6 * down), 2, ink)
            else:
                draw.text((x, y), letter, ink, bold if style.bold else regular)
    return image


def save(console: Console, name: str) -> None:
    width, _ = console.size
    strips = console.screen._compositor.render_strips()
    paint(list(strips), width).quantize(128).save(IMAGES / name, optimize=True)


async def until(condition: Callable[[], object]) -> None:
    async with asyncio.timeout(180):
        while not condition():
            await asyncio.sleep(0.05)


async def main() -> None:
    plan = Plan(users=(1, 2), paths=(6, 8, 2), repetitions=2, day="d1", labels={"shoes": "boots"})
    with tempfile.TemporaryDirectory() as folder:
        console = build_console(Launch(Path(folder, "tuesday"), "laboratory", plan, sim=True))
        async with console.run_test(size=(132, 42)) as pilot:
            await until(lambda: console.collect and console.collect.state.phase == "ready")
            screen, coordinator = console.collect, console.connection.coordinator
            await pilot.press("h")
            while not (screen.state.done >= 2 and screen.state.phase == "recording"):
                await asyncio.sleep(0.1)
                if screen.state.phase == "failed":  # a busy machine can spoil a take
                    await pilot.press("space")
            await until(lambda: coordinator.clock.now() > screen.state.cue + 4.5)
            save(console, "console.png")
            await pilot.press("h")
            await pilot.resize_terminal(80, 24)
            await until(lambda: coordinator.clock.now() > screen.state.cue + 8)
            await pilot.press("space")
            await until(lambda: screen.state.phase in ("ready", "failed"))
            await pilot.pause()
            save(console, "console-80x24.png")


if __name__ == "__main__":
    asyncio.run(main())
