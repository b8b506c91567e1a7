import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from acquire.device import DeviceError
from acquire.drivers.fr3.switching import http_get


def test_front_ends_are_asked_directly_and_their_refusals_reported(monkeypatch):
    asked = []

    class FrontEnd(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if self.path.endswith("000") else 400)
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setattr("acquire.drivers.fr3.switching.HTTP_TIMEOUT_S", 60)
    with HTTPServer(("127.0.0.1", 0), FrontEnd) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        host = f"127.0.0.1:{server.server_port}"
        try:
            http_get(host, "/high_lo?freq=7000000000")
            with pytest.raises(DeviceError, match="answers 400 to /high_lo"):
                http_get(host, "/high_lo?freq=7")
        finally:
            server.shutdown()
        assert asked == ["/high_lo?freq=7000000000", "/high_lo?freq=7"]
    with pytest.raises(DeviceError, match="does not answer"):
        http_get(host, "/high_lo?freq=7000000000")
