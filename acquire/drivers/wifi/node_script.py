# ruff: noqa: UP004, UP024, SIM115, PTH103, PTH104, PTH111, PTH112, PTH118, PTH119, PTH120
# ruff: noqa: PTH123, PTH202, PTH208
# mypy: ignore-errors
"""What runs on a mini-PC: Python 2.7 or 3.4+, standard library only. It is sent, not installed.

It answers requests on standard input and output. A frame is two big-endian 32-bit lengths, then
that much JSON and that much raw data. When the input ends or falls silent it stops its program,
syncs what it has spooled and exits, so nothing outlives the link.
"""

import collections
import fcntl
import hashlib
import json
import os
import shutil
import signal
import struct
import subprocess
import sys
import termios
import threading
import time

LEASE_S = 10.0
RECENT_S = 2.0
MAX_DRIFT = 1e-3
RESTART_US = 50000
"""A counter that steps back by this much has begun again, as when the firmware restarts."""
F_SETPIPE_SZ = 1031
PAIR_PERIOD_US = 15000
"""A take keeps the promptest arrival of each such period."""


def _monotonic():
    """Python 2.7's only clock steps whenever the date is set, so ask the C library."""
    import ctypes

    gettime = ctypes.CDLL("librt.so.1").clock_gettime

    def read():
        value = (ctypes.c_long * 2)()
        gettime(1, value)
        return value[0] + value[1] * 1e-9

    return read


now = getattr(time, "monotonic", None) or _monotonic()


def elapsed():
    """Return coarse seconds for deadlines, which stay real when a simulator speeds `now` up."""
    return os.times()[4]


def wait_for(condition, seconds):
    deadline = elapsed() + seconds
    while not condition():
        if elapsed() > deadline:
            return False
        time.sleep(0.005)
    return True


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.daemon = True
    thread.start()
    return thread


def native(text):
    return text if isinstance(text, str) else text.encode("utf-8")


def write_all(descriptor, data):
    while data:
        data = data[os.write(descriptor, data) :]


def sync(path):
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Program(object):
    """The logger or the injector, on a terminal of its own.

    It runs as root, so we cannot signal it, but its terminal can: Ctrl-C makes the logger flush,
    and if this script is killed the hang-up ends it.
    """

    def __init__(self, command, stdin, is_chatty):
        self.keyboard, self.terminal = os.openpty()
        self.terminal_name = os.ttyname(self.terminal)
        self.complaints = b""
        with open(os.devnull, "r+b") as nowhere:
            self.process = subprocess.Popen(
                [native(word) for word in command],
                stdin=stdin or nowhere,
                stdout=nowhere if is_chatty else subprocess.PIPE,
                stderr=subprocess.PIPE if is_chatty else subprocess.STDOUT,
                close_fds=True,
                preexec_fn=self._take_terminal,
            )
        self.watcher = in_background(self._watch)

    def _take_terminal(self):
        os.setsid()
        # Python 2.7.3 has closed the inherited descriptor by now.
        terminal = os.open(self.terminal_name, os.O_RDWR)
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
        os.close(terminal)
        for number in (signal.SIGINT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    def _watch(self):
        output = self.process.stderr or self.process.stdout
        for text in iter(lambda: os.read(output.fileno(), 4096), b""):
            self.complaints = (self.complaints + text)[-1000:]
        self.process.wait()

    def ending(self):
        """Return its exit status and last output, or None while it runs."""
        if self.watcher.is_alive():
            return None
        return [self.process.returncode, self.complaints.decode("utf-8", "replace")]

    def stop(self):
        os.write(self.keyboard, b"\x03")
        wait_for(self.ending, 3)
        os.close(self.keyboard)
        wait_for(self.ending, 2)
        os.close(self.terminal)


class Intel5300Records(object):
    """The CSI Tool's records: a big-endian length, a code and a body.

    `log_to_file` writes 4096 bytes at a time, at the moment that a record overflows its buffer.
    So the record that a block ends in has only just been received, however old the others are.
    """

    IS_CHATTY = True
    """Its logger prints a line for each packet, which must not bury its last words."""
    HEADER_BYTES = 23
    STAMP_AT = 3
    RSSI_TO_DBM = -44

    def size(self, data, at):
        """Return the size of the record here, or None if too little of it has come."""
        return 2 + struct.unpack_from(">H", data, at)[0] if at + 3 <= len(data) else None

    def is_csi(self, data, at):
        return data[at + 2 : at + 3] == b"\xbb" and self.size(data, at) > self.HEADER_BYTES

    def dbm(self, header):
        levels = struct.unpack_from("<3BxB", header, 13)
        return [level - levels[3] + self.RSSI_TO_DBM for level in levels[:3]]


class FeitCsiRecords(object):
    """FeitCSI's records: a header that begins with the size of the values. Each comes at once."""

    IS_CHATTY = False
    HEADER_BYTES = 272
    STAMP_AT = 88
    NO_SIGNAL = 127

    def size(self, data, at):
        if at + 4 > len(data):
            return None
        return self.HEADER_BYTES + struct.unpack_from("<I", data, at)[0]

    def is_csi(self, data, at):
        return True

    def dbm(self, header):
        return [-(level or self.NO_SIGNAL) for level in struct.unpack_from("<B3xB", header, 60)]


RECORD_FORMATS = {"intel5300": Intel5300Records(), "feitcsi": FeitCsiRecords()}

Block = collections.namedtuple("Block", "host_s first_us card_us count header records")


class Feed(object):
    """Splits the logger's output into whole records and notes when they arrived."""

    def __init__(self, record_format="intel5300"):
        self.format = RECORD_FORMATS[record_format]
        self.rest = b""
        self.stamp = self.card_us = self.offset = None
        self.recent = collections.deque()
        self.records = 0
        self.unseen = 0
        self.pair = None
        self.heard = elapsed()

    def add(self, data, host_s):
        """Return the block of records that these bytes complete, if it holds any."""
        data = self.rest + data
        at = 0
        starts = []
        size = self.format.size(data, at)
        while size is not None and at + size <= len(data):
            if self.format.is_csi(data, at):
                starts.append(at)
            at += size
            size = self.format.size(data, at)
        self.rest = data[at:]
        if not starts:
            return Block(host_s, None, None, 0, None, data[:at])

        self.records += len(starts)
        first_us = self._unwrap(data, starts[0])
        newest_us = whole_us = self._unwrap(data, starts[-1])
        if len(self.rest) >= self.format.STAMP_AT + 4 and self.format.is_csi(self.rest, 0):
            newest_us = self._unwrap(self.rest, 0)
        offset = host_s - newest_us * 1e-6
        if self.pair and newest_us < self.pair[0] - RESTART_US:
            self.recent.clear()
            self.unseen = 0
        elif self.pair:  # the quickest delivery so far, forgotten as fast as clocks can drift
            offset = min(offset, self.offset + MAX_DRIFT * (host_s - self.pair[1]))
        self.offset = offset
        self.pair = (newest_us, host_s)
        self.heard = elapsed()

        header = data[starts[-1] : starts[-1] + self.format.HEADER_BYTES]
        block = Block(host_s, first_us, whole_us, len(starts), header, data[:at])
        self.recent.append(block)
        self.unseen += 1
        while len(self.recent) > 2 and host_s - self.recent[0].host_s > RECENT_S:
            self.recent.popleft()
        return block

    def _unwrap(self, data, at):
        """Count on past 32 bits; the low 32 stay those of the record."""
        stamp = struct.unpack_from("<I", data, at + self.format.STAMP_AT)[0]
        if self.stamp is None:
            self.stamp = self.card_us = stamp
        self.card_us += (stamp - self.stamp + 2**31) % 2**32 - 2**31
        self.stamp = stamp
        return self.card_us

    def reached(self):
        """Return when the newest whole record was received, on the host's clock."""
        return self.recent[-1].card_us * 1e-6 + self.offset


class Take(object):
    """A spool file. It is written unbuffered, so whatever ends this script loses none of it."""

    def __init__(self, folder):
        self.folder = folder
        os.makedirs(folder)
        self.file = os.open(os.path.join(folder, "data.dat"), os.O_WRONLY | os.O_CREAT, 0o600)
        self.size = 0
        self.notes = {"first_us": None, "pairs": [], "write_error": None}

    def add(self, block, pair):
        if self.notes["write_error"]:
            return
        try:
            write_all(self.file, block.records)
        except OSError as error:
            self.notes["write_error"] = error.strerror
            os.ftruncate(self.file, self.size)
            return
        self.size += len(block.records)
        if not block.count:
            return
        pairs = self.notes["pairs"]
        if not pairs:
            self.notes["first_us"] = block.first_us
        if not pairs or pair[0] // PAIR_PERIOD_US != pairs[-1][0] // PAIR_PERIOD_US:
            pairs.append(pair)
        elif pair[1] - pairs[-1][1] < (pair[0] - pairs[-1][0]) * 1e-6:
            pairs[-1] = pair


def seal(folder, notes):
    """Sync a take, and store its checksum with what is known about it."""
    data = os.path.join(folder, "data.dat")
    manifest = os.path.join(folder, "take.json")
    digest = hashlib.sha256()
    with open(data, "a+b") as stream:
        os.fsync(stream.fileno())
        stream.seek(0)
        for piece in iter(lambda: stream.read(1 << 20), b""):
            digest.update(piece)
    notes = dict(notes, format=1, size=os.path.getsize(data), sha256=digest.hexdigest())
    try:
        with open(manifest + ".new", "w") as stream:
            stream.write(json.dumps(notes))
        sync(manifest + ".new")
        os.rename(manifest + ".new", manifest)
        sync(folder)
        sync(os.path.dirname(folder))
    except EnvironmentError:
        pass  # a full disk must not keep the data from being fetched
    return notes


class Node(object):
    """The requests. Each returns a value for JSON, or a pair of one and raw data."""

    QUICK = ("clock", "status", "preview")
    SLOW = ("claim", "run", "start", "halt", "arm", "stop", "held", "fetch", "release")

    def __init__(self):
        self.lock = threading.Lock()
        self.feed = Feed()
        self.spool = self.claimed = self.program = self.reader = self.take = None
        self.settings = {}

    def clock(self):
        return now()

    def claim(self, spool, name):
        """Become the card's only user. One whose link has dropped leaves within its lease."""
        root = os.path.expanduser(native(spool))
        self.spool = os.path.join(root, native(name))
        if not os.path.isdir(self.spool):
            os.makedirs(self.spool, 0o700)
        self.claimed = open(os.path.join(root, "card.lock"), "a")

        def lock():
            try:
                return fcntl.flock(self.claimed, fcntl.LOCK_EX | fcntl.LOCK_NB) is None
            except EnvironmentError:
                return False

        return {
            "claimed": wait_for(lock, 1.3 * LEASE_S),
            "python": sys.version.split()[0],
            "kernel": os.uname()[2],
            "connection": os.environ.get("SSH_CONNECTION", ""),
        }

    def run(self, command, stdin):
        try:
            process = subprocess.Popen(
                [native(word) for word in command],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                close_fds=True,
            )
        except OSError as error:
            return [127, "command not found: " + error.strerror]
        output = process.communicate(stdin.encode("utf-8"))[0]
        return [process.returncode, output[-4000:].decode("utf-8", "replace")]

    def start(self, command, settings, record_format, logs, patience_s):
        """Start the program. A logger writes to /dev/stdin, the only pipe that sudo passes on."""
        self.feed = Feed(record_format)
        self.settings = settings
        is_chatty = self.feed.format.IS_CHATTY
        if not logs:
            self.program = Program(command, None, is_chatty)
            return
        source, sink = os.pipe()
        if sys.platform.startswith("linux"):  # slack for a slow disk: the logger dies if held up
            fcntl.fcntl(source, F_SETPIPE_SZ, 1 << 20)
        try:
            self.program = Program(command, sink, is_chatty)
        finally:
            os.close(sink)
        self.reader = in_background(self._read, source)
        wait_for(lambda: self.feed.recent or self._ending(), patience_s)

    def _read(self, source):
        for data in iter(lambda: os.read(source, 1 << 16), b""):
            host_s = now()
            with self.lock:
                block = self.feed.add(data, host_s)
                if self.take:
                    self.take.add(block, self.feed.pair)
        os.close(source)

    def _ending(self):
        program = self.program
        return program and program.ending()

    def status(self):
        disk = os.statvfs(self.spool)
        with self.lock:
            blocks = list(self.feed.recent)
            write_error = self.take and self.take.notes["write_error"]
        span_us = blocks[-1].card_us - blocks[0].card_us if blocks else 0
        count = sum(block.count for block in blocks[1:])
        return {
            "ending": self._ending(),
            "quiet_s": elapsed() - self.feed.heard if blocks else None,
            "packet_rate": count * 1e6 / span_us if span_us > 0 else None,
            "levels": [self.feed.format.dbm(block.header) for block in blocks[-16:]],
            "records": self.feed.records,
            "is_armed": self.take is not None,
            "free_bytes": disk.f_bavail * disk.f_frsize,
            "write_error": write_error,
        }

    def preview(self):
        with self.lock:
            blocks = list(self.feed.recent)[-self.feed.unseen :] if self.feed.unseen else []
            self.feed.unseen = 0
            reached = self.feed.reached() if blocks else None
        return reached, b"".join(block.records for block in blocks)

    def _folder(self, take):
        return os.path.join(self.spool, os.path.basename(native(take)))

    def arm(self, take, patience_s):
        """Start a take, and say whether it is receiving CSI."""
        folder = self._folder(take)
        if not self.take or self.take.folder != folder:
            self._end_take(interrupted=True)
            self.take = Take(folder)
        notes = self.take.notes
        wait_for(lambda: notes["pairs"] or notes["write_error"] or self._ending(), patience_s)
        return bool(notes["pairs"]) and not self._ending()

    def stop(self, take, until, patience_s):
        folder = self._folder(take)
        if self.take and self.take.folder == folder:
            until = now() if until is None else until

            def done():
                with self.lock:
                    if self._ending() or (self.feed.recent and self.feed.reached() >= until):
                        return True
                return now() > until and elapsed() - self.feed.heard > patience_s

            wait_for(done, max(until - now(), 0) + patience_s + 5)
            return self._end_take(interrupted=False)
        if not os.path.isdir(folder):
            return None
        try:
            with open(os.path.join(folder, "take.json")) as stream:
                return json.load(stream)
        except (EnvironmentError, ValueError):
            return seal(folder, {"interrupted": True})

    def _end_take(self, interrupted):
        with self.lock:
            take = self.take
            self.take = None
        if not take:
            return None
        os.close(take.file)
        ending = None if interrupted else self._ending()
        notes = dict(take.notes, interrupted=interrupted, ending=ending, settings=self.settings)
        return seal(take.folder, notes)

    def held(self):
        return sorted(os.listdir(self.spool))

    def fetch(self, take, offset, size):
        with open(os.path.join(self._folder(take), "data.dat"), "rb") as stream:
            stream.seek(offset)
            return None, stream.read(size)

    def release(self, take):
        folder = self._folder(take)
        if os.path.isdir(folder) and not (self.take and self.take.folder == folder):
            shutil.rmtree(folder)

    def halt(self):
        """Stop the program, and keep the records that it flushes as it goes."""
        with self.lock:
            program = self.program
            self.program = None
        if program:
            program.stop()
        if self.reader:
            self.reader.join(2)
        self._end_take(interrupted=True)


class Server(object):
    """Quick requests are answered in line and slow ones in threads, so probes never wait."""

    def __init__(self):
        self.node = Node()
        self.sending = threading.Lock()
        self.heard = elapsed()
        self.over = False

    def serve(self):
        try:
            self.send({"id": 0, "value": "ready"}, b"")
            stream = os.fdopen(0, "rb")
            for head in iter(lambda: stream.read(8), b""):
                request = json.loads(stream.read(struct.unpack(">II", head)[0]).decode("ascii"))
                self.heard = elapsed()
                if request["call"] in Node.QUICK:
                    self.answer(request)
                elif request["call"] in Node.SLOW:
                    in_background(self.answer, request)
        finally:
            self.over = True

    def answer(self, request):
        try:
            value = getattr(self.node, request["call"])(*request["with"])
            data = b""
            if isinstance(value, tuple):
                value, data = value
            reply = {"id": request["id"], "value": value}
        except Exception as error:
            reply = {"id": request["id"], "error": str(error)}
            data = b""
        self.send(reply, data)

    def send(self, reply, data):
        text = json.dumps(reply).encode("ascii")
        with self.sending:
            write_all(1, struct.pack(">II", len(text), len(data)) + text + data)


def main():
    os.environ["PATH"] += ":/usr/local/sbin:/usr/sbin:/sbin"
    os.environ["LC_ALL"] = "C"  # messages are matched against their English text
    server = Server()
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "over", True))
    reader = in_background(server.serve)
    while not server.over and elapsed() - server.heard < LEASE_S:
        reader.join(0.5)
    try:
        server.node.halt()
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
