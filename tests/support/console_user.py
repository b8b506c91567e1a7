"""Someone at the console, who presses keys and reads the screen."""

import asyncio
import time


class User:
    def __init__(self, pilot):
        self.pilot, self.console = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.console.screen._compositor.render_strips())

    @property
    def state(self):
        return self.console.collect.state

    @property
    def coordinator(self):
        return self.console.connection.coordinator

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def until(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, self.screen
            await asyncio.sleep(0.03)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def reaches(self, *phases):
        await self.until(lambda: self.console.collect and self.state.phase in phases)

    async def answer(self, key, text):
        await self.press(key)
        await self.sees("esc cancel")
        await self.press(*text, "enter")

    async def record(self, seconds=0.1):
        """Start a take, stop it so long after its cue, and wait for its verdict."""
        verdict = self.console.collect.journal.verdict
        await self.press("space")
        await self.reaches("recording")
        await self.until(lambda: self.coordinator.clock.now() > self.state.cue + seconds)
        await self.press("space")
        await self.until(lambda: self.console.collect.journal.verdict is not verdict)
        await self.until(lambda: self.state.phase not in ("recording", "checking", "finishing"))

    def marks(self, letter):
        """Row and column of a letter on the floor plan of the next trial."""
        plan = self.console.collect.next_plan
        rows = [plan.render_line(y).text for y in range(plan.size.height)]
        return next((y, row.index(letter)) for y, row in enumerate(rows) if letter in row)
