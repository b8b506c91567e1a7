"""A device on another machine: the same protocol, carried to its agent over ZeroMQ."""

import logging
import socket
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import zmq
from zmq.utils.monitor import recv_monitor_message

from acquire.device import Capture, Cue, Device, DeviceError, Status, crash_remedy
from acquire.kinds import DeviceSpec
from acquire.network.address import Address, Endpoint, format_address, is_ipv6
from acquire.network.keys import KeyPair
from acquire.network.messages import Call, Reply, Request, own_version, unpack_signal
from sessions.live import Signal

REPEAT_S = 0.5
"""An unanswered request is sent again this often, which is also the heartbeat."""
SILENCE_S = 5.0
DEADLINE_S = 120.0
"""The limit for a call that the agent keeps saying it is working on."""
FETCH_PATIENCE = 4
"""How many times longer a fetch may stay silent, since its large answer can be slow to arrive."""

_GREETING = b"\xff"
"""The first byte that any ZeroMQ socket sends."""

log = logging.getLogger(__name__)


def agent_listens(address: Address, timeout_s: float = 1.0) -> bool | None:
    """Say whether ZeroMQ answers at an address, or return None if the attempt times out."""
    try:
        with socket.create_connection(address, timeout_s) as connection:
            return connection.recv(1) == _GREETING
    except TimeoutError:
        return None
    except OSError:
        return False


def proves_key(endpoint: Endpoint, keys: KeyPair) -> bool:
    """Say whether an agent answers at an endpoint, holds its key, and lets us in."""
    if not agent_listens(endpoint.address):
        return False
    with zmq.Context() as context, context.socket(zmq.DEALER) as link:
        events = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
        with link.get_monitor_socket(events) as monitor:
            _connect(link, endpoint, keys)
            event = recv_monitor_message(monitor) if monitor.poll(round(1000 * SILENCE_S)) else None
            link.disable_monitor()
    return event is not None and event["event"] == zmq.EVENT_HANDSHAKE_SUCCEEDED


def _connect(link: zmq.Socket, endpoint: Endpoint, keys: KeyPair) -> None:
    link.linger = 0
    link.ipv6 = is_ipv6(endpoint.address[0])
    link.curve_publickey = keys.public.encode()
    link.curve_secretkey = keys.secret.encode()
    link.curve_serverkey = endpoint.key.encode()
    link.connect(f"tcp://{format_address(endpoint.address)}")


class AgentLink:
    """Requests to one agent, from any number of threads.

    :param reach: Starts the agent if that is possible and needed, and returns its endpoint.
    """

    def __init__(
        self, reach: Callable[[], Endpoint], keys: KeyPair, owner: str, silence_s: float = SILENCE_S
    ) -> None:
        self._reach = reach
        self._keys = keys
        self._owner = owner
        self._silence_s = silence_s
        self._endpoint: Endpoint | None = None
        self._context = zmq.Context()
        self._idle: list[zmq.Socket] = []
        self._connect_lock = threading.Lock()
        self._idle_lock = threading.Lock()

    def connect(self) -> None:
        """Find the agent again unless it still answers. Deploying it again changes its key."""
        with self._connect_lock:
            if not (self._endpoint and proves_key(self._endpoint, self._keys)):
                self._endpoint = self._reach()
                self._drop_idle()

    def close(self) -> None:
        self._drop_idle()
        self._context.term()

    def call(self, call: Call, **arguments: Any) -> tuple[Any, list[bytes]]:
        """Return the value and the raw frames of the reply."""
        endpoint = self._endpoint
        if endpoint is None:
            raise DeviceError("Its agent has not been reached yet.")
        request = Request(
            version=own_version(), id=uuid.uuid4().hex, call=call, owner=self._owner, **arguments
        )
        with self._socket(endpoint) as link:
            reply, frames = self._exchange(link, endpoint.address, request)
        if reply.problem is not None and reply.traceback:
            log.error("%s has failed on its node.\n%s", request.device, reply.traceback.rstrip())
            raise DeviceError(reply.problem, crash_remedy())
        if reply.problem is not None:
            raise DeviceError(reply.problem, reply.remedy)
        return reply.value, frames

    def _exchange(
        self, link: zmq.Socket, address: Address, request: Request
    ) -> tuple[Reply, list[bytes]]:
        message = request.model_dump_json(exclude_defaults=True).encode()
        began = heard = time.monotonic()
        patience = self._silence_s
        period = REPEAT_S
        if request.call == "fetch":  # Each repeat would be answered in full, so repeat seldom.
            patience = FETCH_PATIENCE * self._silence_s
            period = self._silence_s
        while True:
            with suppress(zmq.Again):
                link.send(message, zmq.NOBLOCK)
            while link.poll(round(1000 * period)):
                header, *frames = link.recv_multipart()
                reply = Reply.model_validate_json(header)
                if reply.id == request.id:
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
                    raise unanswered_error(address, listens)

    @contextmanager
    def _socket(self, endpoint: Endpoint) -> Iterator[zmq.Socket]:
        with self._idle_lock:
            link = self._idle.pop() if self._idle else None
        if link is None:
            link = self._context.socket(zmq.DEALER)
            _connect(link, endpoint, self._keys)
        try:
            yield link
        except BaseException:
            link.close()  # A request that is still queued must not arrive later.
            self._drop_idle()
            raise
        with self._idle_lock:
            self._idle.append(link)

    def _drop_idle(self) -> None:
        with self._idle_lock:
            while self._idle:
                self._idle.pop().close()


def unanswered_error(address: Address, listens: bool | None) -> DeviceError:
    """Return the error for an agent that is absent, or that listens and does not answer."""
    where = format_address(address)
    if listens:
        return DeviceError(
            f"The agent at {where} is running but does not answer; it may hold other keys.",
            "Deploy it again. If it is started by hand, give it a key of its own from "
            "'xgait node key FILE --host HOST', where HOST is its host in the rig.",
        )
    return DeviceError(
        f"No agent answers at {where}.",
        "Check that machine's power, network and firewall, and that 'xgait node run' was given "
        "--bind and its address on this network.",
    )


class RemoteDevice(Device):
    """Stands for a device that an agent runs."""

    def __init__(self, spec: DeviceSpec, link: AgentLink) -> None:
        self._spec = spec
        self._link = link

    def open(self) -> None:
        self._link.connect()
        self._call("open", spec=self._spec)

    def close(self) -> None:
        with suppress(DeviceError):  # An agent that is out of reach closes it by itself.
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
