"""A loopback server that collects alerts."""

import json
from http.server import BaseHTTPRequestHandler

from loopback import LoopbackServer

SECRET = "t0ken-in-the-url"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status == 200:
            self.server.received.append(message)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(b"ok")  # As Slack answers.

    def log_message(self, *args):
        pass


class Webhook(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.received, self.status = [], 200
        self.url = f"http://127.0.0.1:{self.server_port}/{SECRET}"

    @property
    def kinds(self):
        return [message["kind"] for message in self.received]
