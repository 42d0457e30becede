"""Files from the web and from buckets."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from pathlib import Path, PurePosixPath
from typing import Any

import httpx

from ...schemas.errors import InputError, UnreachableError
from ..files import digest_text
from .connect import CONNECT_SECONDS, SILENCE_SECONDS, explaining, open_bucket
from .mirror import Mirror

GLOB = re.compile(r"[*?[]")
BUSY = (httpx.codes.REQUEST_TIMEOUT, httpx.codes.TOO_MANY_REQUESTS)


def download_file(mirror: Mirror) -> None:
    """The server is asked whether it has changed. One that cannot tell sends it again."""
    source, timeout = mirror.source, httpx.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS)
    address = digest_text(source.parts["rest"])  # Other parameters may mean another file.
    known = json.loads(mirror.recall_version(mirror.path) or "{}").get(address, {})
    url = source.url.get_secret_value()
    mirror.keep_only([mirror.path])
    with (
        explaining(source, (httpx.TransportError,)),
        httpx.stream("GET", url, headers=known, timeout=timeout, follow_redirects=True) as response,
    ):
        if known and response.status_code == httpx.codes.NOT_MODIFIED:
            return
        answer = f"HTTP {response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}"
        if response.is_server_error or response.status_code in BUSY:
            raise UnreachableError(f"{source} cannot be reached: {answer}.")
        if response.status_code != httpx.codes.OK:
            raise InputError(f"{source}: {answer}. Check the URL, and that its login or signature still holds.")
        mirror.check_size(int(response.headers.get("Content-Length", 0)))
        version = json.dumps({address: _make_conditions(response.headers)})
        with mirror.receive(mirror.path, version) as draft, draft.open("wb") as file:
            for chunk in response.iter_bytes():
                mirror.count(file.write(chunk))
            file.flush()
            _refuse_web_page(mirror, draft)


def download_objects(mirror: Mirror, is_wanted: Callable[[PurePosixPath], bool]) -> None:
    """One object, all the tables under a prefix, or what a glob matches."""
    with open_bucket(mirror.source) as (files, path):
        objects = _list_objects(files, path, mirror.path, is_wanted)
        if not objects:
            raise InputError(f"{mirror.source}: there is no such object, and no table under that prefix.")
        mirror.check_size(sum(found["size"] for found in objects.values()), len(objects))
        mirror.keep_only(objects)
        for target, found in objects.items():
            version = f"{found.get('ETag') or found.get('LastModified')} {found['size']}"
            if mirror.recall_version(target) != version:
                with mirror.receive(target, version) as draft:
                    files.get_file(found["name"], str(draft), max_concurrency=1)  # One request, so one version.
                    mirror.count(found["size"])


def _list_objects(files: Any, path: str, root: Path, is_wanted: Callable[[PurePosixPath], bool]) -> dict[Path, Any]:
    """By where each is copied to."""
    from fsspec.utils import glob_translate

    if not GLOB.search(path):
        with suppress(FileNotFoundError):
            if (found := files.info(path))["type"] == "file":
                return {root: found}
        base, start, pattern = path, "", ""
    else:
        base, _, start = GLOB.split(path)[0].rpartition("/")
        if not base:
            raise ValueError("a bucket's name cannot be a glob")
        pattern = glob_translate(path.removeprefix(f"{base}/"))
    objects = {}
    for name, found in files.find(base, prefix=start, detail=True).items():
        inner = PurePosixPath(name.removeprefix(base).lstrip("/"))
        # As on a disk, a glob that matches a folder takes all its tables. No table is hidden, so none is in `..`.
        matches = any(re.match(pattern, str(part)) for part in (inner, *inner.parents[:-1]))
        if found["type"] == "file" and not name.endswith("/") and matches and is_wanted(inner):
            objects[root / inner] = found
    return objects


def _make_conditions(headers: Mapping[str, str]) -> dict[str, str]:
    """A time of change tells versions apart only if its second was over when the file was sent."""
    if "ETag" in headers:
        return {"If-None-Match": headers["ETag"]}
    with suppress(KeyError, TypeError, ValueError):
        if parsedate_to_datetime(headers["Last-Modified"]) < parsedate_to_datetime(headers["Date"]):
            return {"If-Modified-Since": headers["Last-Modified"]}
    return {}


def _refuse_web_page(mirror: Mirror, draft: Path) -> None:
    with draft.open("rb") as file:
        if re.match(rb"\W*<(!doctype html|html)\b", file.read(200), re.IGNORECASE):
            raise InputError(f"{mirror.source} is a web page, perhaps a login. Give the link that downloads the file.")
