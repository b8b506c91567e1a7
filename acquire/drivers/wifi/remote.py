"""Our end of the channel to the script on a mini-PC."""

import itertools
import json
import logging
import struct
import threading
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from acquire.device import DeviceError
from acquire.network.ssh import LINK_ERRORS, SshLink

SCRIPT = Path(__file__).with_name("node_script.py")

HEARTBEAT_S = 2.0
ANSWER_S = 8.0
"""A mini-PC that is silent for this long is given up, just before it gives us up."""

_FIND_PYTHON = (
    'for name in python3 python2.7 python; do command -v $name >/dev/null && exec $name "$@"; '
    "done; echo no Python on the PATH >&2"
)
_LOGGED_CALLS = ("claim", "start", "run", "halt")
"""Takes are logged by the coordinator, and the other calls come many times a second."""
_HEAD = struct.Struct(">II")

log = logging.getLogger(__name__)


class Remote:
    """Calls into the script from any thread, and renews its lease."""

    def __init__(self, link: SshLink, python: str | None) -> None:
        self._link = link
        self._numbers = itertools.count(1)
        self._waiting: dict[int, Future[tuple[Any, bytes]]] = {}
        self._sending = threading.Lock()
        self._failure: DeviceError | None = None

        source = SCRIPT.read_bytes()
        loader = f'import os; exec(os.fdopen(os.dup(0), "rb").read({len(source)}))'
        interpreter = [python] if python else ["sh", "-c", _FIND_PYTHON, "sh"]
        self._channel = link.start([*interpreter, "-ESc", loader])
        self._channel.settimeout(ANSWER_S)
        try:
            self._channel.sendall(source)
            self._await_greeting()
        except LINK_ERRORS as error:
            complaint = ""
            with suppress(*LINK_ERRORS):
                complaint = self._channel.recv_stderr(2000).decode(errors="replace").strip()
            raise DeviceError(
                f"Python did not start on {link.host}: {complaint or str(error) or 'no answer'}.",
                "It needs Python 2.7 or 3.4+; name the interpreter in 'wifi.tools.python'.",
            ) from error
        self._channel.settimeout(HEARTBEAT_S)
        self._listener = threading.Thread(target=self._listen, name=link.host, daemon=True)
        self._listener.start()

    @classmethod
    def start(cls, link: SshLink, python: str | None) -> Self:
        """Take the link over: it is closed with the script, or now if that does not start."""
        with ExitStack() as stack:
            remote = cls(stack.enter_context(link), python)
            stack.pop_all()
        return remote

    def call(self, name: str, *arguments: Any, seconds: float = ANSWER_S) -> Any:
        return self.exchange(name, *arguments, seconds=seconds)[0]

    def exchange(self, name: str, *arguments: Any, seconds: float = ANSWER_S) -> tuple[Any, bytes]:
        """Make a request, and return its value and its raw data."""
        level = logging.INFO if name in _LOGGED_CALLS else logging.DEBUG
        log.log(level, "%s: %s %.300s", self._link.host, name, arguments[0] if arguments else "")
        number = next(self._numbers)
        answer = self._waiting[number] = Future()
        try:
            if not self._failure:
                self._send(number, name, arguments)
            if self._failure:
                raise self._failure
            return answer.result(seconds)
        except LINK_ERRORS as error:
            raise self._lost(error) from error
        finally:
            del self._waiting[number]

    def close(self) -> None:
        self._link.close()
        self._listener.join()

    def _send(self, number: int, name: str, arguments: tuple[Any, ...] = ()) -> None:
        text = json.dumps({"id": number, "call": name, "with": arguments}).encode()
        with self._sending:
            self._channel.sendall(_HEAD.pack(len(text), 0) + text)

    def _await_greeting(self) -> None:
        """Skip whatever the login's start-up files print."""
        seen = b""
        while not (b'"ready"' in seen and seen.endswith(b"}")):
            if not (piece := self._channel.recv(4096)):
                raise EOFError
            seen = seen[-100:] + piece

    def _listen(self) -> None:
        try:
            while True:
                text_size, data_size = _HEAD.unpack(self._read(_HEAD.size))
                reply = json.loads(self._read(text_size))
                data = self._read(data_size)
                if not (answer := self._waiting.get(reply["id"])):
                    continue
                if "error" in reply:
                    problem = f"{self._link.host} reports: {reply['error']}."
                    answer.set_exception(DeviceError(problem, "Check 'wifi.tools' and its disk."))
                else:
                    answer.set_result((reply["value"], data))
        except (*LINK_ERRORS, ValueError) as error:
            self._failure = self._lost(error)
            for answer in list(self._waiting.values()):
                if not answer.done():
                    answer.set_exception(self._failure)

    def _read(self, size: int) -> bytes:
        data = bytearray()
        silent_s = 0.0
        while len(data) < size:
            try:
                if not (piece := self._channel.recv(size - len(data))):
                    raise EOFError
                data += piece
                silent_s = 0.0
            except TimeoutError:
                if (silent_s := silent_s + HEARTBEAT_S) >= ANSWER_S:
                    raise
                self._send(0, "clock")
        return bytes(data)

    def _lost(self, error: BaseException) -> DeviceError:
        return DeviceError(str(self._link.lost(error)))
