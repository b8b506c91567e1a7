"""The node agent: serves the devices of one machine to a coordinator over ZeroMQ."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Self

import zmq
from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError
from zmq.auth.thread import ThreadAuthenticator

from acquire.clocks.clock import Clock
from acquire.device import Device, DeviceError, explain_failure
from acquire.kinds import DeviceSpec, build_device, find_kind
from acquire.network.keys import Keys
from acquire.network.messages import (
    MAX_REQUEST_BYTES,
    Envelope,
    Reply,
    Request,
    own_version,
    pack_signal,
)
from rigs import XgaitError
from sessions.live import Signal

LEASE_S = 10.0
"""A device whose coordinator has been silent this long is closed: transmitters go off, and a
take is ended and kept."""

_LANES = {"status": "live", "preview": "live", "cue": "live", "fetch": "fetch"}
"""Calls in one lane run in turn. All others share the life cycle's lane."""


@dataclass
class _Slot:
    """A device, and who is using it."""

    owner: str | None = None
    heard: float = 0.0
    spec: DeviceSpec | None = None
    device: Device | None = None
    is_open: bool = False
    lanes: dict[str | None, ThreadPoolExecutor] = field(default_factory=dict)

    def submit(self, call: str, work: Callable[[], None]) -> None:
        if (lane := _LANES.get(call)) not in self.lanes:
            self.lanes[lane] = ThreadPoolExecutor(1)
        self.lanes[lane].submit(work)

    def close(self) -> None:
        device, self.device, self.is_open = self.device, None, False
        if device:
            device.close()


class Agent:
    """Listens from `__enter__` on, and answers while `serve` runs.

    :param address: The interface to listen on.
    :param port: 0 takes a free one.
    :param edge: Gives a device's vendor edge. Default: the real one.
    """

    def __init__(
        self,
        keys: Keys,
        spool: Path,
        address: str,
        port: int,
        *,
        clock: Clock | None = None,
        edge: Callable[[DeviceSpec], Any] | None = None,
        lease_s: float = LEASE_S,
    ) -> None:
        self.port = port
        self._keys, self._spool, self._address, self._lease_s = keys, spool, address, lease_s
        self._clock = clock or Clock()
        self._edge = edge or (lambda spec: find_kind(spec.kind).edge(spec))
        self._slots: dict[str, _Slot] = {}
        self._under_way: dict[str, bytes] = {}
        self._serving, self._posting = True, threading.Lock()

    def __enter__(self) -> Self:
        self._spool.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self._spool / ".lock", 0, thread_local=False))
            except Timeout:
                raise XgaitError(f"Another agent is using {self._spool}. Stop it first.") from None
            context = stack.enter_context(zmq.Context())
            context.setsockopt(zmq.LINGER, 0)
            guard = ThreadAuthenticator(context)
            guard.start()
            stack.callback(guard.stop)
            guard.configure_curve_callback(credentials_provider=self)
            self._socket = stack.enter_context(context.socket(zmq.ROUTER))
            self._socket.curve_secretkey = self._keys.secret.encode()
            self._socket.curve_server = True
            self._socket.maxmsgsize, self._socket.linger = MAX_REQUEST_BYTES, 500
            try:
                self._socket.bind(f"tcp://{self._address}:{self.port or '*'}")
            except zmq.ZMQError as error:
                raise XgaitError(
                    f"Cannot listen on {self._address}:{self.port}: {error.strerror}. "
                    "Choose another --port or --bind."
                ) from None
            self.port = int(self._socket.get_string(zmq.LAST_ENDPOINT).rpartition(":")[2])
            self._finished = stack.enter_context(context.socket(zmq.PULL))
            self._finished.bind("inproc://finished")
            self._outbox = stack.enter_context(context.socket(zmq.PUSH))
            self._outbox.connect("inproc://finished")
            stack.callback(self._close_devices)
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def callback(self, domain: str, key: bytes) -> bool:
        """ZeroMQ asks whether a client's public key may connect."""
        return key == self._keys.peer.encode()

    def shut_down(self) -> None:
        """Make `serve` return. Any thread or signal handler may call it."""
        self._serving = False

    def serve(self) -> None:
        poller = zmq.Poller()
        poller.register(self._socket, zmq.POLLIN)
        poller.register(self._finished, zmq.POLLIN)
        while self._serving:
            for socket, _ in poller.poll(250):
                first, *frames = socket.recv_multipart()
                if socket is self._finished:
                    self._socket.send_multipart([self._under_way.pop(first.decode()), *frames])
                elif reply := self._receive(first, frames[0]):
                    self._socket.send_multipart([first, reply.model_dump_json().encode()])
            for slot in self._slots.values():
                if slot.owner and time.monotonic() > slot.heard + self._lease_s:
                    slot.owner = None
                    slot.submit("close", slot.close)

    def _receive(self, sender: bytes, message: bytes) -> Reply | None:
        """Answer at once, or hand the request to its device's thread."""
        reading, envelope = self._clock.now(), Envelope(version="", id="", call="")
        try:
            envelope = Envelope.model_validate_json(message)
            if envelope.call == "shut_down":  # from any release, so that one can replace another
                if any(slot.owner for slot in self._slots.values()):
                    raise DeviceError("The agent is recording.", "Try again when that has ended.")
                self.shut_down()
                return Reply(id=envelope.id)
            if envelope.version != own_version():
                raise DeviceError(
                    f"The node runs {own_version()} and the coordinator {envelope.version}.",
                    "Run 'xgait node deploy' again, or install the same release on both.",
                )
            request = Request.model_validate_json(message)
            slot = self._slot(request)
        except ValidationError as error:
            wrong = error.errors()[0]
            return Reply(id=envelope.id, problem=f"Bad request: {wrong['loc']}: {wrong['msg']}.")
        except DeviceError as error:
            return Reply(id=envelope.id, problem=error.problem, remedy=error.remedy)
        if request.call == "read_clock":
            return Reply(id=request.id, value=reading)
        is_repeat, self._under_way[request.id] = request.id in self._under_way, sender
        if is_repeat:
            return Reply(id=request.id, working=True)
        slot.submit(request.call, partial(self._work, slot, request))
        return None

    def _slot(self, request: Request) -> _Slot:
        slot = self._slots.get(request.device) or _Slot()
        if slot.owner not in (None, request.owner):
            raise DeviceError("Another session is recording with it.", "End that one first.")
        if request.call == "open" and request.spec and request.spec.name == request.device:
            self._slots[request.device], slot.owner = slot, request.owner
        elif slot.owner is None:
            raise DeviceError("Its agent was restarted, or lost touch with the coordinator.")
        slot.heard = time.monotonic()
        if request.call == "close":
            slot.owner = None
        return slot

    def _work(self, slot: _Slot, request: Request) -> None:
        frames: list[bytes] = []
        try:
            value: Any = self._call(slot, request)
            if isinstance(value, Signal):
                value, frames = pack_signal(value)
            elif isinstance(value, bytes):
                frames.append(value)
                value = None
            elif isinstance(value, BaseModel):
                value = value.model_dump(mode="json")
            reply = Reply(id=request.id, value=value)
        except Exception as error:
            problem, remedy = explain_failure(error)
            reply = Reply(id=request.id, problem=problem, remedy=remedy)
        with self._posting:
            header = reply.model_dump_json().encode()
            self._outbox.send_multipart([request.id.encode(), header, *frames])

    def _call(self, slot: _Slot, request: Request) -> Any:
        if request.call == "close":
            return slot.close()
        if request.call == "open" and request.spec:
            return self._open(slot, request.spec)
        if not (device := slot.device) or not slot.is_open:
            raise DeviceError("It is not open.", "Re-initialise it.")
        arguments: dict[str, tuple] = {
            "status": (),
            "preview": (),
            "held": (),
            "arm": (request.take,),
            "cue": (request.cue, request.time),
            "stop": (request.take, request.time),
            "retrieve": (request.take,),
            "release": (request.take,),
            "fetch": (request.take, request.suffix, request.offset, request.size),
        }
        return getattr(device, request.call)(*arguments[request.call])

    def _open(self, slot: _Slot, spec: DeviceSpec) -> None:
        if slot.is_open and spec == slot.spec:
            return
        slot.close()
        if not find_kind(spec.kind).on_agent:
            raise DeviceError(f"An agent does not run devices of kind '{spec.kind}'.")
        slot.spec, slot.device = (
            spec,
            build_device(spec, self._edge(spec), self._clock, self._spool),
        )
        slot.device.open()
        slot.is_open = True

    def _close_devices(self) -> None:
        for slot in self._slots.values():
            for lane in slot.lanes.values():
                lane.shutdown(cancel_futures=True)
            with suppress(Exception):  # the others must still be switched off
                slot.close()
