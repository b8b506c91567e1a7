"""A device on another machine: the same protocol, carried to its agent over ZeroMQ."""

import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import zmq

from acquire.device import Capture, Cue, Device, DeviceError, Status
from acquire.kinds import DeviceSpec
from acquire.network.keys import Keys
from acquire.network.messages import Call, Reply, Request, own_version, unpack_signal
from sessions.live import Signal

Address = tuple[str, int]

REPEAT_S = 0.5
"""An unanswered request is sent again this often, which is also the heartbeat."""
SILENCE_S = 5.0
DEADLINE_S = 120.0
"""For a call that the agent keeps saying it is working on."""


def agent_listens(address: Address, timeout_s: float = 1.0) -> bool | None:
    """Whether ZeroMQ greets us there. None if nothing comes back either way."""
    try:
        with socket.create_connection(address, timeout_s) as connection:
            return connection.recv(1) == b"\xff"
    except TimeoutError:
        return None
    except OSError:
        return False


class AgentLink:
    """Requests to one agent, from any number of threads.

    :param reach: Starts the agent if that is possible and needed, and gives its address.
    """

    def __init__(
        self, reach: Callable[[], Address], keys: Keys, owner: str, silence_s: float = SILENCE_S
    ) -> None:
        self._reach, self._keys, self._owner, self._silence_s = reach, keys, owner, silence_s
        self._address: Address | None = None
        self._context = zmq.Context()
        self._idle: list[zmq.Socket] = []
        self._reaching, self._lock = threading.Lock(), threading.Lock()

    def connect(self) -> None:
        with self._reaching:
            if not (self._address and agent_listens(self._address)):
                self._address = self._reach()
                self._drop_idle()

    def close(self) -> None:
        self._drop_idle()
        self._context.term()

    def call(self, call: Call, **arguments: Any) -> tuple[Any, list[bytes]]:
        """The value and raw frames of the reply."""
        if not (address := self._address):
            raise DeviceError("Its agent has not been reached yet.")
        request = Request(
            version=own_version(), id=uuid.uuid4().hex, call=call, owner=self._owner, **arguments
        )
        with self._socket(address) as link:
            reply, frames = self._exchange(link, address, request)
        if reply.problem is not None:
            raise DeviceError(reply.problem, reply.remedy)
        return reply.value, frames

    def _exchange(
        self, link: zmq.Socket, address: Address, request: Request
    ) -> tuple[Reply, list[bytes]]:
        message = request.model_dump_json(exclude_defaults=True).encode()
        began = heard = time.monotonic()
        # The answer to a fetch can be on its way for long, and a repeat would be sent in full.
        patience = self._silence_s * (4 if request.call == "fetch" else 1)
        period = self._silence_s if request.call == "fetch" else REPEAT_S
        while True:
            with suppress(zmq.Again):
                link.send(message, zmq.NOBLOCK)
            while link.poll(round(1000 * period)):
                header, *frames = link.recv_multipart()
                if (reply := Reply.model_validate_json(header)).id == request.id:
                    if not reply.working:
                        return reply, frames
                    heard = time.monotonic()
            if time.monotonic() > began + DEADLINE_S:
                raise DeviceError(
                    f"It has hung in '{request.call}'.", "Replug it and restart its agent."
                )
            if time.monotonic() - heard > 1.5 * REPEAT_S:
                listens = agent_listens(address)
                if (listens is False or time.monotonic() > heard + patience) and not link.poll(0):
                    raise _unanswered(address, listens)

    @contextmanager
    def _socket(self, address: Address) -> Iterator[zmq.Socket]:
        with self._lock:
            link = self._idle.pop() if self._idle else None
        if link is None:
            link = self._context.socket(zmq.DEALER)
            link.linger = 0
            link.curve_publickey = self._keys.public.encode()
            link.curve_secretkey = self._keys.secret.encode()
            link.curve_serverkey = self._keys.peer.encode()
            link.connect(f"tcp://{address[0]}:{address[1]}")
        try:
            yield link
        except BaseException:
            link.close()  # what it still holds must never arrive
            self._drop_idle()
            raise
        with self._lock:
            self._idle.append(link)

    def _drop_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()


def _unanswered(address: Address, listens: bool | None) -> DeviceError:
    where = f"{address[0]}:{address[1]}"
    if listens:
        return DeviceError(
            f"The agent at {where} is running but does not answer; it may hold other keys.",
            "Deploy it again, or start it with the file from 'xgait node key'.",
        )
    return DeviceError(
        f"No agent answers at {where}.",
        "Check that machine's power, network and firewall, and that 'xgait node' is running.",
    )


class RemoteDevice(Device):
    """Stands for a device that an agent runs."""

    def __init__(self, spec: DeviceSpec, link: AgentLink) -> None:
        self._spec, self._link = spec, link

    def open(self) -> None:
        self._link.connect()
        self._call("open", spec=self._spec)

    def close(self) -> None:
        with suppress(DeviceError):  # an agent that is out of reach closes it by itself
            self._call("close")

    def read_clock(self) -> float:
        return self._call("read_clock")

    def status(self) -> Status:
        return Status.model_validate(self._call("status"))

    def preview(self) -> Signal | None:
        header, frames = self._link.call("preview", device=self._spec.name)
        return unpack_signal(header, frames) if frames else None

    def arm(self, take: str) -> None:
        self._call("arm", take=take)

    def cue(self, cue: Cue, at: float) -> None:
        self._call("cue", cue=cue, time=at)

    def stop(self, take: str, until: float | None = None) -> Capture:
        return Capture.model_validate(self._call("stop", take=take, time=until))

    def retrieve(self, take: str) -> Capture:
        return Capture.model_validate(self._call("retrieve", take=take))

    def held(self) -> list[str]:
        return self._call("held")

    def fetch(self, take: str, suffix: str, offset: int, size: int) -> bytes:
        where = {"take": take, "suffix": suffix, "offset": offset, "size": size}
        return self._link.call("fetch", device=self._spec.name, **where)[1][0]

    def release(self, take: str) -> None:
        self._call("release", take=take)

    def _call(self, call: Call, **arguments: Any) -> Any:
        return self._link.call(call, device=self._spec.name, **arguments)[0]
