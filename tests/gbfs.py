"""Made-up GBFS documents in any version, and a loopback server that publishes them."""

import json
import time
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler

from loopback import LoopbackServer

KEY = "k3y-in-the-url"


def make_document(data, updated, version="2.3", ttl=0):
    body = {"last_updated": write_time(updated, version), "ttl": ttl, "version": version, "data": data}
    return json.dumps(body).encode()


def write_time(seconds, version):
    return datetime.fromtimestamp(int(seconds), UTC).isoformat() if version == "3.0" else int(seconds)


def make_status(stock, updated, version="2.3", ttl=0, changes=None):
    """`stock` has each id's bikes and docks, and `changes` the other fields of some ids."""
    yes, bikes = 1 if version < "2" else True, "num_vehicles_available" if version == "3.0" else "num_bikes_available"
    common = dict.fromkeys(("is_installed", "is_renting", "is_returning"), yes)
    common["last_reported"] = write_time(updated - 30, version)
    rows = [
        {"station_id": station, bikes: own[0], "num_docks_available": own[1]}
        | common
        | (changes or {}).get(station, {})
        for station, own in stock.items()
    ]
    return make_document({"stations": rows}, updated, version, ttl)


def make_information(stations, version="2.3"):
    def translate(key, value):
        return [{"text": value, "language": "en"}] if version == "3.0" and key.endswith("name") else value

    rows = [{"station_id": own} | {k: translate(k, v) for k, v in row.items()} for own, row in stations.items()]
    return make_document({"stations": rows}, time.time(), version)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.partition(".json")[0].strip("/")
        self.server.asked.append(name)
        answer = self.server.documents.get(name, 404)
        answer = answer() if callable(answer) else answer
        self.send_response(answer if isinstance(answer, int) else 200)
        self.end_headers()
        for chunk in () if isinstance(answer, int) else [answer] if isinstance(answer, bytes) else answer:
            self.wfile.write(chunk)

    def log_message(self, *args):
        pass


class Feed(LoopbackServer):
    """Each of `documents` is bytes, chunks or an HTTP status, or a function that gives one."""

    def __init__(self, stations, stock, version="2.3", zone="UTC"):
        super().__init__(_Handler)
        self.asked, self.url = [], self.locate("gbfs")
        self.documents = {
            "station_status": lambda: make_status(stock, time.time(), version),
            "station_information": make_information(stations, version),
            "system_information": make_document({"timezone": zone}, time.time(), version),
        }
        feeds = {"feeds": [{"name": name, "url": self.locate(name)} for name in self.documents]}
        self.documents["gbfs"] = make_document(feeds if version == "3.0" else {"nb": feeds}, time.time(), version)

    def locate(self, name):
        return f"http://127.0.0.1:{self.server_port}/{name}.json?key={KEY}"

    def handle_error(self, *args):
        """A client that gives up closes the connection."""
