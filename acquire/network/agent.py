"""The node agent: serves the devices of one machine to a coordinator over ZeroMQ."""

import logging
import threading
import time
import traceback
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
from zmq.utils import z85

from acquire.clocks.clock import Clock
from acquire.device import Device, DeviceError, explain_failure
from acquire.kinds import DeviceSpec, build_device, find_kind
from acquire.network.address import format_address, is_ipv6
from acquire.network.keys import NodeKeys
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

EXIT_WAIT_S = LEASE_S + 5
"""Long enough for the lease of a coordinator that has gone to lapse, and its devices to close."""
POLL_MS = 250
LINGER_MS = 500
"""How long the last replies may take to leave when the agent exits."""

_ZAP_ADDRESS = "inproc://zeromq.zap.01"
_LOCK_FILE = ".lock"
_EXIT_REQUEST_FILE = ".exit"
_QUEUES = {"status": "live", "preview": "live", "cue": "live", "fetch": "fetch"}
"""The calls in one queue run in turn. Those that are not listed share the life cycle's queue."""
_FREQUENT_CALLS = ("status", "fetch", "held", "retrieve")

log = logging.getLogger(__name__)


def wait_for_exit(spool: Path) -> bool:
    """Ask a spool's agent to exit once it is idle, and say whether none is running now.

    The request is a file, so it needs neither the agent's address nor a key.
    """
    if not spool.is_dir():
        return True
    request = spool / _EXIT_REQUEST_FILE
    request.touch()
    try:
        with FileLock(spool / _LOCK_FILE, EXIT_WAIT_S):
            return True
    except Timeout:
        return False
    finally:
        request.unlink(missing_ok=True)


@dataclass
class _HostedDevice:
    """A device, and who is using it."""

    owner: str | None = None
    heard: float = 0.0
    """When the owner last sent a request, on `time.monotonic`."""
    spec: DeviceSpec | None = None
    device: Device | None = None
    is_open: bool = False
    queues: dict[str | None, ThreadPoolExecutor] = field(default_factory=dict)

    def submit(self, call: str, work: Callable[[], None]) -> None:
        queue = _QUEUES.get(call)
        if queue not in self.queues:
            self.queues[queue] = ThreadPoolExecutor(1)
        self.queues[queue].submit(work)

    def close(self) -> None:
        device = self.device
        self.device = None
        self.is_open = False
        if device:
            device.close()


class Agent:
    """Listens from `__enter__` on, and answers while `serve` runs.

    :param address: The interface to listen on.
    :param port: 0 takes a free one.
    :param edge: Returns a device's vendor edge. Default: the real one.
    """

    def __init__(
        self,
        keys: NodeKeys,
        spool: Path,
        address: str,
        port: int,
        *,
        clock: Clock | None = None,
        edge: Callable[[DeviceSpec], Any] | None = None,
        lease_s: float = LEASE_S,
    ) -> None:
        self.port = port
        self._keys = keys
        self._spool = spool
        self._address = address.strip("[]")
        self._lease_s = lease_s
        self._clock = clock or Clock()
        self._edge = edge or (lambda spec: find_kind(spec.kind).edge(spec))
        self._hosted: dict[str, _HostedDevice] = {}
        self._under_way: dict[str, bytes] = {}
        """The sender of each request that is being worked on, by its id."""
        self._serving = True
        self._outbox_lock = threading.Lock()

    def __enter__(self) -> Self:
        self._spool.mkdir(parents=True, exist_ok=True, mode=0o700)
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self._spool / _LOCK_FILE, 0, thread_local=False))
            except Timeout:
                raise XgaitError(f"Another agent is using {self._spool}. Stop it first.") from None
            context = stack.enter_context(zmq.Context())
            context.setsockopt(zmq.LINGER, 0)
            # pyzmq's own authenticator needs an event loop that Windows lacks without tornado.
            self._authentication = stack.enter_context(context.socket(zmq.REP))
            self._authentication.bind(_ZAP_ADDRESS)
            self._socket = stack.enter_context(context.socket(zmq.ROUTER))
            self._socket.curve_secretkey = self._keys.secret.encode()
            self._socket.curve_server = True
            self._socket.maxmsgsize = MAX_REQUEST_BYTES
            self._socket.linger = LINGER_MS
            self._socket.ipv6 = is_ipv6(self._address)
            where = format_address((self._address, self.port))
            try:
                self._socket.bind(f"tcp://{where}")
            except zmq.ZMQError as error:
                raise XgaitError(
                    f"Cannot listen on {where}: {error.strerror}. Choose another --port or --bind."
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

    def shut_down(self) -> None:
        """Make `serve` return. Any thread or signal handler may call it."""
        self._serving = False

    def serve(self) -> None:
        poller = zmq.Poller()
        poller.register(self._socket, zmq.POLLIN)
        poller.register(self._finished, zmq.POLLIN)
        poller.register(self._authentication, zmq.POLLIN)
        while self._serving:
            for socket, _ in poller.poll(POLL_MS):
                if socket is self._authentication:
                    self._authenticate()
                    continue
                first, *frames = socket.recv_multipart()
                if socket is self._finished:
                    self._socket.send_multipart([self._under_way.pop(first.decode()), *frames])
                elif reply := self._receive(first, frames[0]):
                    self._socket.send_multipart([first, reply.model_dump_json().encode()])
            for hosted in self._hosted.values():
                if hosted.owner and time.monotonic() > hosted.heard + self._lease_s:
                    log.warning("A coordinator has fallen silent, so its device is closed.")
                    hosted.owner = None
                    hosted.submit("close", hosted.close)
            if not self._is_in_use and (self._spool / _EXIT_REQUEST_FILE).exists():
                self.shut_down()

    def _authenticate(self) -> None:
        """Answer one request of ZeroMQ's authentication protocol: only our peer's key passes."""
        version, number, _domain, _address, _identity, *credentials = (
            self._authentication.recv_multipart()
        )
        is_peer = credentials == [b"CURVE", z85.decode(self._keys.peer.encode())]
        status = b"200" if is_peer else b"400"
        self._authentication.send_multipart([version, number, status, b"", b"", b""])

    @property
    def _is_in_use(self) -> bool:
        return any(hosted.owner for hosted in self._hosted.values())

    def _receive(self, sender: bytes, message: bytes) -> Reply | None:
        """Answer at once, or hand the request to its device's thread."""
        received_at = self._clock.now()
        envelope = Envelope(version="", id="", call="")
        try:
            envelope = Envelope.model_validate_json(message)
            # Any release may ask for this, so that one can replace another.
            if envelope.call == "shut_down":
                if self._is_in_use:
                    raise DeviceError("The agent is recording.", "Try again when that has ended.")
                self.shut_down()
                return Reply(id=envelope.id)
            if envelope.version != own_version():
                raise DeviceError(
                    f"The node runs {own_version()} and the coordinator {envelope.version}.",
                    "Run 'xgait node deploy' again, or install the same release on both.",
                )
            request = Request.model_validate_json(message)
            hosted = self._claim(request)
        except ValidationError as error:
            first_error = error.errors()[0]
            return Reply(
                id=envelope.id, problem=f"Bad request: {first_error['loc']}: {first_error['msg']}."
            )
        except DeviceError as error:
            return Reply(id=envelope.id, problem=error.problem, remedy=error.remedy)
        if request.call == "read_clock":
            return Reply(id=request.id, value=received_at)
        is_repeat = request.id in self._under_way
        self._under_way[request.id] = sender
        if is_repeat:
            return Reply(id=request.id, working=True)
        hosted.submit(request.call, partial(self._work, hosted, request))
        return None

    def _claim(self, request: Request) -> _HostedDevice:
        """Return the device that a request is for, and renew its owner's lease."""
        hosted = self._hosted.get(request.device) or _HostedDevice()
        if hosted.owner not in (None, request.owner):
            raise DeviceError("Another session is recording with it.", "End that one first.")
        if request.call == "open" and request.spec and request.spec.name == request.device:
            self._hosted[request.device] = hosted
            hosted.owner = request.owner
        elif hosted.owner is None:
            raise DeviceError("Its agent was restarted, or lost touch with the coordinator.")
        hosted.heard = time.monotonic()
        if request.call == "close":
            hosted.owner = None
        return hosted

    def _work(self, hosted: _HostedDevice, request: Request) -> None:
        level = logging.DEBUG if request.call in _FREQUENT_CALLS else logging.INFO
        if request.call != "preview":
            take = request.take if "take" in request.model_fields_set else ""
            log.log(level, "%s: %s %s", request.device, request.call, take)
        frames: list[bytes] = []
        try:
            value: Any = self._call(hosted, request)
            if isinstance(value, Signal):
                value, frames = pack_signal(value)
            elif isinstance(value, bytes):
                frames.append(value)
                value = None
            elif isinstance(value, BaseModel):
                value = value.model_dump(mode="json")
            reply = Reply(id=request.id, value=value)
        except Exception as error:
            problem, remedy = explain_failure(error, request.device)
            reply = Reply(id=request.id, problem=problem, remedy=remedy)
            if not isinstance(error, XgaitError | OSError):
                reply.traceback = traceback.format_exc()
        with self._outbox_lock:
            header = reply.model_dump_json().encode()
            self._outbox.send_multipart([request.id.encode(), header, *frames])

    def _call(self, hosted: _HostedDevice, request: Request) -> Any:
        if request.call == "close":
            return hosted.close()
        if request.call == "open" and request.spec:
            return self._open(hosted, request.spec)
        device = hosted.device
        if device is None or not hosted.is_open:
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

    def _open(self, hosted: _HostedDevice, spec: DeviceSpec) -> None:
        if hosted.is_open and spec == hosted.spec:
            return
        hosted.close()
        if not find_kind(spec.kind).on_agent:
            raise DeviceError(f"An agent does not run devices of kind '{spec.kind}'.")
        hosted.device = build_device(spec, self._edge(spec), self._clock, self._spool)
        hosted.spec = spec
        hosted.device.open()
        hosted.is_open = True

    def _close_devices(self) -> None:
        for hosted in self._hosted.values():
            for queue in hosted.queues.values():
                queue.shutdown(cancel_futures=True)
            with suppress(Exception):  # The others must still be switched off.
                hosted.close()
