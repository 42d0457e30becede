"""The servers of `.ci/servers`, and a web server for files. A test that needs an absent one is skipped."""

import os
import uuid
from hashlib import sha256
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import pytest
import sqlalchemy as sql
from loopback import LoopbackServer


def execute(url, *statements):
    """The last statement's rows."""
    with sql.create_engine(url, poolclass=sql.NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
        for statement in statements:
            result = connection.exec_driver_sql(statement)
        return [tuple(row) for row in result] if result.returns_rows else None


def make_postgres():
    """The URL of a new database."""
    if not (url := os.environ.get("TEST_POSTGRES_URL")):
        pytest.skip("there is no PostgreSQL server: run the tests through .ci/servers")
    execute(url, f"CREATE DATABASE {(name := f'test_{uuid.uuid4().hex}')}")
    return f"{url.rpartition('/')[0]}/{name}"


class Bucket:
    """A new one."""

    def __init__(self):
        if not (endpoint := os.environ.get("TEST_S3_ENDPOINT")):
            pytest.skip("there is no S3 server: run the tests through .ci/servers")
        from s3fs import S3FileSystem

        self.keys = {"endpoint_url": endpoint, "key": os.environ["TEST_S3_KEY"], "secret": os.environ["TEST_S3_SECRET"]}
        self.files, self.name = S3FileSystem(**self.keys, use_listings_cache=False), f"test-{uuid.uuid4().hex}"
        self.files.mkdir(self.name)

    def setting(self, path):
        return {"url": f"s3://{self.name}/{path}", **self.keys}

    def put(self, path, content):
        self.files.pipe_file(f"{self.name}/{path}", content)

    def read(self, path):
        return self.files.cat_file(f"{self.name}/{path}")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        content = site.files.get(urlsplit(self.path).path)
        headers = {"ETag": f'"{sha256(content or b"").hexdigest()}"'} if site.headers is None else site.headers
        asked = self.headers["If-None-Match"] or self.headers["If-Modified-Since"]
        status = site.status or (404 if content is None else 304 if asked in headers.values() else 200)
        site.answers.append(status)
        self.send_response(status)
        body = content if status == 200 else b""
        for name, value in {**headers, "Content-Length": len(body) + site.withheld}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class Site(LoopbackServer):
    def __init__(self):
        super().__init__(_Handler)
        self.files, self.answers, self.status, self.headers, self.withheld = {}, [], None, None, 0
        self.url = f"http://127.0.0.1:{self.server_port}"
