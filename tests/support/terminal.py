"""The real `xgait` command on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import struct
import subprocess
import sys
import termios
import threading
import time

ESCAPES = re.compile(r"\x1b\[[0-9;?<>=$ ]*[A-Za-z]")


class Terminal:
    """Types keys, and waits for text to be drawn after them."""

    def __init__(self, *arguments, size=(80, 24), **options):
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        env = {key: value for key, value in os.environ.items() if key not in ("COLUMNS", "LINES")}
        self.typed = time.perf_counter()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "xgait_cli", *map(str, arguments)],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=env | {"TERM": "xterm-256color", "COLORTERM": "truecolor", "PYTHONUTF8": "1"},
            **options,
        )
        os.close(theirs)
        self._chunks, self._drawn, self._ended = [], threading.Condition(), False
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._reader.join()
        os.close(self._ours)

    def press(self, keys):
        with self._drawn:
            self._chunks, self.typed = [], time.perf_counter()
            os.write(self._ours, keys.encode())

    def sees(self, pattern, seconds=90):
        """Seconds from the last key until the pattern was drawn, and what matched."""
        seen, text, deadline = 0, "", time.monotonic() + seconds
        with self._drawn:
            while True:
                for when, chunk in self._chunks[seen:]:
                    seen, text = seen + 1, text[-4000:] + ESCAPES.sub("", chunk)
                    if match := re.search(pattern, text):
                        return when - self.typed, match[0]
                assert not self._ended and time.monotonic() < deadline, f"no {pattern}: {text}"
                self._drawn.wait(1)

    def _read(self):
        with open(self._ours, "rb", buffering=0, closefd=False) as stream:
            while not self._ended:
                try:
                    chunk = stream.read(1 << 16)
                except OSError:
                    chunk = b""
                with self._drawn:
                    self._chunks.append((time.perf_counter(), chunk.decode(errors="ignore")))
                    self._ended = not chunk
                    self._drawn.notify_all()
